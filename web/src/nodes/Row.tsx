import type { VNode } from "preact";
import { ago } from "../format.ts";
import { text } from "../messages.ts";
import type { Me, Node, NodeState } from "../protocol.ts";
import { MenuItem, RowMenu } from "../ui/Menu.tsx";

export type Task = "edit" | "recording" | "switches" | "enrol" | "revoke" | "remove";

const STATES = ["active", "paused", "draining", "disabled"] as const;
const POLICIES = ["owner", "admins", "members"] as const;
const MINUTE_MS = 60_000;
const words = text.nodes;

interface Props {
  me: Me;
  node: Node;
  onTask(task: Task): void;
  onState(state: NodeState): void;
}

export function Row({ me, node, onTask, onState }: Props): VNode {
  const mayEnrol = me.role === "owner" || (me.role === "admin" && node.owner_id === me.user.id);
  // Whoever may take over may watch.
  const watchers = POLICIES.findLast((one) =>
    [node.watch_policy, node.control_policy].includes(one),
  );
  const cautions = warnings(node);
  return (
    <li>
      <div class="grow">
        <b>
          <bdi>{node.name}</bdi>
        </b>
        <p class="muted">{facts(node).join(" · ")}</p>
        <p class="muted">
          {words.who(words.policies[watchers ?? "owner"], words.policies[node.control_policy])}
        </p>
        {node.record_watching && <p class="muted">{text.recordings.settings.watchingIs(true)}</p>}
        {cautions.length > 0 && <p class="warning">{cautions.join(" · ")}</p>}
      </div>
      {node.state !== "active" && <span class="badge stalled">{words.states[node.state]}</span>}
      <span class={node.online ? "badge live" : "badge"}>
        {node.online ? words.online : node.enrolled ? words.offline : words.revoked}
      </span>
      {node.may_manage && (
        <RowMenu name={words.actions(node.name)}>
          <MenuItem label={words.edit.label} onPick={() => onTask("edit")} />
          <MenuItem label={text.recordings.settings.label} onPick={() => onTask("recording")} />
          <MenuItem label={text.tools.switches.label} onPick={() => onTask("switches")} />
          {STATES.filter((state) => state !== node.state).map((state) => (
            <MenuItem key={state} {...words.become[state]} onPick={() => onState(state)} />
          ))}
          {mayEnrol && !node.online && (
            <MenuItem label={words.add.again} onPick={() => onTask("enrol")} />
          )}
          {node.enrolled && (
            <MenuItem danger label={words.revoke.label} onPick={() => onTask("revoke")} />
          )}
          <MenuItem danger label={words.remove.label} onPick={() => onTask("remove")} />
        </RowMenu>
      )}
    </li>
  );
}

function facts(node: Node): string[] {
  const { capabilities: can, last_seen_at: seen } = node;
  if (!seen) return [words.neverStarted];
  const served = (["screen", "terminal"] as const).filter((channel) => !node[channel]);
  return [
    can?.system ?? node.platform,
    can && words.version(can.version),
    node.online
      ? served.map((name) => text.strip.channels[name]).join(", ")
      : words.heard(ago(seen)),
    can?.cluster && text.picker.reasons["cluster-node"],
  ].filter((fact): fact is string => Boolean(fact));
}

/** What somebody at the machine could mend. */
function warnings({ online, capabilities: can, clock }: Node): string[] {
  if (!online || !can) return [];
  const { reasons } = text.picker;
  const minutesOff = clock ? Math.floor(Math.abs(clock.unix_ms - Date.now()) / MINUTE_MS) : 0;
  return [
    !can.attended && !can.cluster && reasons["not-attended"],
    !can.browser && reasons["no-browser"],
    !can.terminal && reasons["no-terminal"],
    can.isolation !== "full" && words.isolation[can.isolation],
    minutesOff > 1 && words.clockOff(minutesOff),
  ].filter((warning): warning is string => Boolean(warning));
}
