import type { Agent, Channel, Node, Person } from "../protocol.ts";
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
  me: Person;
  /** Control needs a pointer and a keyboard, which this device seems not to have. */
  touchOnly: boolean;
}
