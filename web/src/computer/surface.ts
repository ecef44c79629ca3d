import type { Agent, Channel, FleetStop, Node, Person, ScreenKind } from "../protocol.ts";
import type { Event, State } from "./state.ts";
import type { Vitals } from "./Vitals.tsx";

/** What can lie over the surface, one at a time. */
export type Panel = "picker" | "shortcuts" | "profile" | "how" | "teach" | "files";

/** What every part of the computer surface is given. */
export interface Surface {
  state: State;
  dispatch(event: Event): void;
  show(panel: Panel | null): void;
  agent: Agent;
  node: Node | undefined;
  nodeName: string;
  /** Those that the picker lists. */
  nodes: Node[];
  stop: FleetStop | null;
  channel: Channel;
  /** What the screen channel captures. */
  screen: ScreenKind;
  vitals: Vitals | null;
  brand: string;
  /** The model that words drafts, if one is set up. */
  model: string | null;
  me: Person;
  /** May add computers and pin agents. */
  manages: boolean;
  /** Control needs a pointer and a keyboard, which this device seems not to have. */
  touchOnly: boolean;
}
