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

export async function readRoster(id: string): Promise<Roster> {
  const [agent, nodes, stop] = await Promise.all([api.agent(id), api.nodesFor(id), readStop()]);
  return { agent, nodes, stop };
}

/** `fresh` in the order of `shown`, and newcomers last. */
export function keepOrder(shown: Node[], fresh: Node[]): Node[] {
  const places = new Map(shown.map(({ id }, place) => [id, place]));
  const place = ({ id }: Node) => places.get(id) ?? shown.length;
  return fresh.toSorted((a, b) => place(a) - place(b));
}
