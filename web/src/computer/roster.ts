// What the surface knows besides its session: the agent, the computers and the stop switch.

import { api } from "../api.ts";
import { readStop } from "../home/stop.ts";
import type { Agent, FleetStop, Node } from "../protocol.ts";

export interface Roster {
  agent: Agent;
  /** In the picker's order. */
  nodes: Node[];
  stop: FleetStop | null;
}

/** So that a large fleet does not delay the picture. The picker reads the rest when it opens. */
const FIRST_NODES = 20;

export async function readRoster(id: string, newest?: number): Promise<Roster> {
  const reading = api.nodesFor(id, newest);
  const [agent, nodes, stop] = await Promise.all([api.agent(id), reading, readStop()]);
  return { agent, nodes, stop };
}

/** An address that names a node may name any. */
export const readFirstRoster = (id: string): Promise<Roster> =>
  readRoster(id, new URLSearchParams(location.search).has("node") ? undefined : FIRST_NODES);

/** `fresh` in the order of `shown`, and newcomers last. */
export function keepOrder(shown: Node[], fresh: Node[]): Node[] {
  const places = new Map(shown.map(({ id }, place) => [id, place]));
  const place = ({ id }: Node) => places.get(id) ?? shown.length;
  return fresh.toSorted((a, b) => place(a) - place(b));
}
