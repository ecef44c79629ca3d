// What keeps a view from opening, and when that has passed.

import type { Channel, ProblemCode, Unwatchable } from "../protocol.ts";
import { offers, screenOn } from "../screens.ts";
import type { Roster } from "./roster.ts";
import type { Stop } from "./state.ts";

const REFUSALS: Partial<Record<ProblemCode, Unwatchable>> = {
  "node-offline": "offline",
  "node-paused": "paused",
  "node-disabled": "disabled",
  "node-draining": "draining",
  "not-attended": "not-attended",
  "cluster-node": "cluster-node",
  "no-browser": "no-browser",
  "no-display": "no-display",
  "no-terminal": "no-terminal",
};

/** Whether a reason bars one channel alone. */
export const isLack = (reason: Unwatchable): boolean =>
  reason === "no-browser" || reason === "no-display" || reason === "no-terminal";

export const otherChannel = (channel: Channel): Channel =>
  channel === "screen" ? "terminal" : "screen";

/** The computer's reason, if that is what the server refused for. */
export const refusedFor = (why: Stop): Unwatchable | undefined =>
  why.kind === "refused" ? REFUSALS[why.problem.code] : undefined;

/** Why the page should not even ask for a session. Asking would wake a sleeping browser. */
export function holdBack(
  { agent, nodes, stop }: Roster,
  nodeId: string | null,
  channel: Channel,
): Stop | null {
  if (!nodeId) return { kind: "no-computer" };
  const node = nodes.find(({ id }) => id === nodeId);
  const ready = !stop && node?.may_watch && !node.screen;
  const asleep = agent.browser_state === "asleep" && nodeId === agent.node_id;
  return ready && asleep && channel === "screen" ? { kind: "asleep" } : null;
}

/** Whether a stopped view should open again unasked. One that a person or a limit ended never does. */
export function hasPassed(
  why: Stop,
  roster: Roster,
  nodeId: string | null,
  channel: Channel,
): boolean {
  const unoffered = why.kind === "refused" && why.problem.code === "screen-unavailable";
  const passes =
    why.kind === "no-computer" ||
    why.kind === "asleep" ||
    refusedFor(why) !== undefined ||
    (why.kind === "refused" && why.problem.code === "fleet-stopped") ||
    unoffered ||
    (why.kind === "ended" && ["node-unavailable", "screen-changed"].includes(why.reason));
  if (!passes || roster.stop) return false;
  if (why.kind === "asleep" && holdBack(roster, nodeId, channel)) return false;
  const node = roster.nodes.find(({ id }) => id === nodeId);
  if (unoffered && !offers(node, screenOn(roster.agent, nodeId))) return false;
  return node?.may_watch === true && !node[channel];
}
