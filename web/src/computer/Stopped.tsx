// Why there is no session, and the ways on from there.

import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { explainProblem } from "../api.ts";
import * as format from "../format.ts";
import { type Explanation, text } from "../messages.ts";
import type { CloseReason, Problem, Unwatchable } from "../protocol.ts";
import { CopyBox } from "../ui/CopyBox.tsx";
import type { IconName } from "../ui/Icon.tsx";
import { Notice } from "../ui/Notice.tsx";
import { switchChannel } from "./ChannelSwitch.tsx";
import { NoComputer } from "./NoComputer.tsx";
import { isLack, otherChannel, refusedFor } from "./obstacles.ts";
import type { Stop } from "./state.ts";
import type { Surface } from "./surface.ts";
import { Go, PickAnother, Restart } from "./ways.tsx";

const ATTEND = "deskside node start --attend";
const ICONS: Partial<Record<Unwatchable, IconName>> = {
  offline: "circle",
  "not-attended": "hourglass",
  draining: "hourglass",
};
const { stopped, unwatchable } = text;

export function Stopped({ why, ...surface }: Surface & { why: Stop }): VNode {
  const { state, agent, stop, screen } = surface;
  if (why.kind === "no-computer") return <NoComputer {...surface} />;
  if (stop) return <Notice icon="blocked" {...unwatchable.fleetStopped} />;
  const reason = refusedFor(why);
  if (reason) return <CannotWatch {...surface} reason={reason} />;
  if (why.kind === "refused") return <Refused {...surface} problem={why.problem} />;
  if (why.kind === "ended") return <Ended {...surface} reason={why.reason} />;
  if (why.kind === "asleep") {
    const wake = <Restart {...surface} label={unwatchable.wake} />;
    const { asleep, detached } = text.screens;
    const usual = unwatchable.asleep(agent.name);
    const words =
      screen === "browser"
        ? usual
        : screen === "desktop"
          ? { ...usual, title: asleep(agent.name) }
          : { title: detached(agent.name) };
    return <Notice icon="moon" {...words} actions={wake} />;
  }
  const words = {
    unreachable: state.picture.kind === "seen" ? stopped.cutOff : text.unreachable,
    undecodable: stopped.noH264,
    "no-socket": unwatchable.noSocket,
  }[why.kind];
  const label = why.kind === "unreachable" ? stopped.reconnect : text.tryAgain;
  return (
    <Notice alert icon="warning" {...words} actions={<Restart {...surface} label={label} />} />
  );
}

function CannotWatch({ reason, ...surface }: Surface & { reason: Unwatchable }): VNode {
  const { agent, node, nodeName, channel } = surface;
  const silent = reason === "offline" && node?.external_agent_id;
  const words = silent
    ? text.external.offline(nodeName)
    : unwatchable.inFull(agent.name, nodeName)[reason];
  const seen = reason === "offline" && !silent && node?.last_seen_at;
  const other = otherChannel(channel);
  const setAside = reason === "paused" || reason === "disabled" || reason === "draining";
  const actions = (
    <>
      {isLack(reason) && node && !node[other] ? (
        <button type="button" class="button primary" onClick={() => switchChannel(surface, other)}>
          {unwatchable.watchInstead[other]}
        </button>
      ) : (
        reason !== "cluster-node" && <Restart {...surface} label={text.tryAgain} />
      )}
      <PickAnother {...surface} />
      {setAside && node?.may_manage && (
        <a class="button" href={paths.settings("nodes")}>
          {unwatchable.manage}
        </a>
      )}
    </>
  );
  return (
    <Notice alert icon={ICONS[reason] ?? "blocked"} title={words.title} actions={actions}>
      {seen && (
        // It counts seconds, which a screen reader should not read out each time.
        <p aria-live="off" title={format.dateTime(seen)}>
          {unwatchable.lastHeard(format.ago(seen), format.dateTime(seen))}
        </p>
      )}
      <p class="muted">{words.body}</p>
      {reason === "not-attended" && (
        <CopyBox unlabelled label={unwatchable.command} value={ATTEND} />
      )}
    </Notice>
  );
}

function Ended({ reason, ...surface }: Surface & { reason: CloseReason }): VNode {
  const { node, nodeName, channel } = surface;
  const gone = reason === "node-unavailable" || reason === "abandoned";
  const cause = gone && node?.[channel];
  if (cause) return <CannotWatch {...surface} reason={cause} />;
  if (reason === "access-revoked") {
    const leave = <Go to={paths.agents} label={text.allAgents} />;
    return <Notice alert icon="blocked" {...stopped.ended(nodeName)[reason]} actions={leave} />;
  }
  const external = Boolean(node?.external_agent_id);
  const ended = stopped.ended(nodeName);
  if (external) {
    ended["node-unavailable"] = text.external.offline(nodeName);
    ended.abandoned = text.external.noPicture(nodeName);
    ended.stalled = ended.abandoned;
  }
  const unclaimed = reason === "abandoned";
  const actions = (
    <>
      <Restart {...surface} label={unclaimed ? text.tryAgain : stopped.reconnect} />
      {gone && <PickAnother {...surface} />}
    </>
  );
  return (
    <Notice alert icon={unclaimed ? "hourglass" : "screen"} {...ended[reason]} actions={actions}>
      {unclaimed && !external && (
        <>
          <p class="muted">{unwatchable.perhapsUnattended}</p>
          <CopyBox unlabelled label={unwatchable.command} value={ATTEND} />
        </>
      )}
    </Notice>
  );
}

function Refused({ problem, ...surface }: Surface & { problem: Problem }): VNode {
  const { agent, node, nodeName } = surface;
  const sessions = problem.sessions ?? [];
  const again = <Restart {...surface} label={text.tryAgain} />;
  const another = <PickAnother {...surface} />;
  let words: Explanation = { title: stopped.refused, body: explainProblem(problem) };
  let actions = [again];

  switch (problem.code) {
    case "unauthenticated":
      words = stopped.signedOut;
      actions = [
        <Go
          key="in"
          to={paths.signIn(location.pathname + location.search)}
          label={stopped.signIn}
        />,
      ];
      break;
    case "forbidden":
      words = unwatchable.forbidden;
      actions = [again, another];
      break;
    case "screen-unavailable":
      words = { ...words, title: text.screens.unavailable(nodeName) };
      if (!surface.manages) break;
      actions = [
        again,
        <a key="change" class="button" href={paths.agentTab(agent.id, "capabilities")}>
          {text.screens.change}
        </a>,
      ];
      break;
    case "fleet-stopped":
      words = unwatchable.fleetStopped;
      break;
    case "bad-request":
    case "not-found":
      if (node) break;
      words = stopped.badLink;
      actions = [<Go key="own" to={paths.computer(agent.id)} label={stopped.watchOwn} />];
      break;
    case "node-session-limit":
      words = { title: stopped.nodeFull(nodeName, sessions.length), body: stopped.closeOne };
      actions = [again, another];
      break;
    case "org-session-limit":
      words = { title: stopped.organizationFull, body: stopped.closeOne };
      break;
  }
  const holders = sessions.map(({ user, opened_at, spans }) => {
    const open = spans.find((span) => !span.ended_at);
    return open
      ? stopped.controller(user.name, format.time(open.started_at))
      : stopped.holder(user.name, format.time(opened_at));
  });
  return <Notice alert icon="warning" {...words} items={holders} actions={actions} />;
}
