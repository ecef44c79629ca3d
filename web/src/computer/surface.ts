import type { Agent, Channel, Node } from "../protocol.ts";
import type { Event, State } from "./state.ts";

/** What every part of the computer surface is given. */
export interface Surface {
  state: State;
  dispatch(event: Event): void;
  agent: Agent;
  node: Node | undefined;
  nodeName: string;
  channel: Channel;
  brand: string;
}
