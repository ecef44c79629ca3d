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
