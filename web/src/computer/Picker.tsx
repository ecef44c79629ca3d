import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Node } from "../protocol.ts";
import { useModal } from "../ui/Dialog.tsx";
import { Icon } from "../ui/Icon.tsx";
import type { Surface } from "./surface.ts";

const CHANNELS = ["screen", "terminal"] as const;
const words = text.picker;

/** Every computer, with what it can show or why it cannot. It hangs from the strip. */
export function Picker(surface: Surface): VNode {
  const { agent, nodes, show } = surface;
  const modal = useModal(() => show(null));
  const list = useRef<HTMLUListElement>(null);
  const rows = () => [...(list.current?.querySelectorAll("a") ?? [])];

  useLayoutEffect(() => {
    const anchor = document.querySelector(".node-name")?.getBoundingClientRect();
    modal.ref.current?.style.setProperty("--x", `${anchor?.left ?? 0}px`);
    modal.ref.current?.style.setProperty("--y", `${anchor?.bottom ?? 0}px`);
    (rows().find((row) => row.hasAttribute("aria-current")) ?? rows()[0])?.focus();
  }, []);

  const move = (event: KeyboardEvent) => {
    const all = rows();
    const at = all.indexOf(document.activeElement as HTMLAnchorElement);
    const to = { ArrowDown: at + 1, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    all.at(to % all.length)?.focus();
  };
  const pinned = nodes.find(({ id }) => id === agent.node_id);
  const [before, link, after] = words.change(agent.name);
  return (
    <dialog
      {...modal}
      class="picker"
      aria-label={words.title}
      onKeyDown={move}
      onClick={({ target, currentTarget }) => target === currentTarget && show(null)}
    >
      <div class="picker-note">
        <p class="eyebrow">{words.note(agent.name)}</p>
        <p class="muted">
          {pinned && `${words.pinned(agent.name, pinned.name)} `}
          {!agent.node_id && `${words.unpinned(agent.name)} `}
          {before}
          <a href={paths.agentTab(agent.id, "capabilities")}>{link}</a>
          {after}
        </p>
      </div>
      {nodes.length === 0 && <p class="picker-note">{words.none}</p>}
      <ul ref={list}>
        {nodes.map((node) => (
          <Row key={node.id} surface={surface} node={node} />
        ))}
      </ul>
    </dialog>
  );
}

function Row({ surface, node }: { surface: Surface; node: Node }): VNode {
  const { agent, channel, show } = surface;
  const current = node.id === surface.node?.id;
  const external = node.external_agent_id !== null;
  const watchable = node.may_watch && !(node.screen && node.terminal);
  const dot = watchable ? "ready" : node.screen === "draining" ? "draining" : "";
  const system = external ? text.external.kind : (node.capabilities?.system ?? node.platform);
  const heard = node.last_seen_at && format.ago(node.last_seen_at, Date.now(), "narrow");
  const stay = (event: Event) => {
    event.preventDefault();
    show(null);
  };
  return (
    <li>
      <a
        href={paths.screen(agent.id, node.id, external ? "screen" : channel)}
        aria-current={current ? "true" : undefined}
        onClick={current ? stay : undefined}
      >
        <span class={`dot ${dot}`} />
        <span class="picker-name">
          <bdi class="clip">{node.name}</bdi>
          <small class="muted clip">{[system, heard].filter(Boolean).join(" · ")}</small>
        </span>
        <span class="picker-state">
          <span class={watchable ? undefined : "muted"}>{standing(node)}</span>
          {node.id === agent.node_id && <small class="clip">{words.pinnedTo(agent.name)}</small>}
        </span>
        {current && <Icon name="check" />}
      </a>
    </li>
  );
}

/** The channels that it serves, and beside them the reason for one that it does not. */
function standing(node: Node): string {
  if (!node.may_watch) return words.notYours;
  const served = CHANNELS.filter((channel) => !node[channel]);
  const reason = node.screen ?? (node.external_agent_id ? null : node.terminal);
  return [
    served.map((name) => text.strip.channels[name]).join(", "),
    reason && words.reasons[reason],
  ]
    .filter(Boolean)
    .join(" · ");
}
