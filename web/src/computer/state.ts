// What the computer surface knows, what can happen to it, and what it can ask for.
// Times are milliseconds on a monotonic clock.

import type {
  Answer,
  Channel,
  Clock,
  CloseReason,
  ControlView,
  FromPage,
  FromViewer,
  Ice,
  Input,
  Notice,
  Problem,
  Prompt,
  Quality,
  SessionTicket,
  Toolbar,
  ToPage,
  ToViewer,
  View,
} from "../protocol.ts";

export const TIMING = {
  /** Before the first picture. */
  slow: 20_000,
  abandon: 40_000,
  /** Since the last frame. */
  stall: 6_000,
  autoRefresh: 20_000,
  giveUp: 45_000,
  /** For one step of connecting. */
  step: 12_000,
  /** For ICE to find a path, or the socket to prove alive, on top of a few round trips. */
  path: 3_000,
  firstRetry: 250,
  longestRetry: 3_000,
  staleClock: 10_000,
  note: 6_000,
  /** For the server's answer to Take over or Give back. */
  grant: 15_000,
  /** For the node to confirm the last input before a give-back. */
  drain: 300,
  /** Input that has waited this long would surprise the person by arriving. */
  staleInput: 5_000,
  /** A longer gap between events means that the page was frozen, not that the stream was. */
  asleep: 5_000,
} as const;

/**
 * The way to the picture, in the order of its steps. WebRTC goes from `offering` to `securing`, and
 * from `restarting` when its path is lost. `piping` asks for the picture on the socket instead.
 * `resting` is the pause before a retry.
 */
export type Link =
  | { step: "joining" | "offering" | "checking" | "securing"; since: number }
  | { step: "restarting" | "piping" | "connected"; since: number }
  | { step: "resting"; until: number }
  | { step: "stopped"; why: Stop };

export type Stop =
  | { kind: "ended"; reason: CloseReason }
  | { kind: "refused"; problem: Problem }
  | { kind: "unreachable" | "undecodable" | "no-socket" }
  // Known before any session is asked for.
  | { kind: "no-computer" }
  | { kind: "asleep" };

/** Why the picture comes over the socket. */
export type Detour = "blocked" | "loopback" | "no-webrtc" | "no-h264";

export type Picture =
  | { kind: "none" | "undecoded" }
  /** `cutBy` is what has been lost since that frame: the whole connection, or only its path. */
  | { kind: "seen"; at: number; autoRefreshed: boolean; cutBy?: "connection" | "path" };

/** What the person asked for and has not yet got. `draining` comes just before `leaving`. */
export type Intent = { type: "none" } | { type: "taking" | "draining" | "leaving"; until: number };

/** Stays until it is closed. `cut-off` is a socket lost while in control. */
export type Card = Notice | { type: "held" } | { type: "cut-off" };

export interface Control {
  /** From the present socket, or null. Its times count from `viewAt`. */
  view: ControlView | null;
  viewAt: number;
  /** How long this grant was given for. */
  stretchMs: number;
  intent: Intent;
  card: Card | null;
  /** For the agent, at the give-back. */
  note: string;
  channelOpen: boolean;
  waiting: readonly { input: Input; at: number }[];
  lastId: number;
  cursor: string;
  toolbar: Toolbar | null;
  prompt: Prompt | null;
}

export const noControl: Control = {
  view: null,
  viewAt: 0,
  stretchMs: 0,
  intent: { type: "none" },
  card: null,
  note: "",
  channelOpen: false,
  waiting: [],
  lastId: 0,
  cursor: "default",
  toolbar: null,
  prompt: null,
};

export interface State {
  now: number;
  link: Link;
  /** The channel that this page wants. The view says which it has. */
  channel: Channel;
  /** The server has been asked for `channel`, and has yet to answer. */
  switching: boolean;
  picture: Picture;
  /** Start of the present wait for a frame, leaving out time spent hidden or asleep. */
  waitingSince: number;
  hidden: boolean;
  /** Failed attempts since the last frame. */
  retries: number;
  /** Tickets that the server gave since a socket last opened. */
  unopened: number;
  /** Null while the picture comes, or is sought, by WebRTC. */
  detour: Detour | null;
  /** WebRTC has connected on this page, so a detour lasts only as long as its socket. */
  directWorked: boolean;
  /** How long the last offer took to be answered. */
  answerMs: number;
  /** The last answer gave only addresses that lead nowhere from another machine. */
  loopbackOnly: boolean;
  session: { id: string; nodeId: string } | null;
  view: View | null;
  /** A quality that the person picked and the server has not yet confirmed. */
  wish: Quality | null;
  /** This page's own quality, which outlasts a reconnection and other pages' choices. */
  own: Quality | null;
  clock: (Clock & { at: number }) | null;
  bytes: number;
  note: { text: string; until: number } | null;
  control: Control;
}

export type ControlEvent =
  // From the person. `tell` is for the server alone to judge.
  | { type: "take" | "give-back" | "close-card" }
  | { type: "write-note"; text: string }
  | { type: "tell"; message: FromPage }
  | { type: "input"; input: Input }
  | { type: "answer"; id: number; answer: Answer }
  // From the data channel.
  | { type: "channel-up" }
  | { type: "from-node"; message: ToViewer };

export type Event =
  | ControlEvent
  // From the person.
  | { type: "start" }
  | { type: "refresh" | "end" | "try-direct" }
  | { type: "choose"; quality: Quality }
  | { type: "channel"; channel: Channel }
  | { type: "note"; text: string }
  // From the browser.
  | { type: "online" }
  | { type: "tick" | "no-webrtc" | "no-player" }
  | { type: "visibility"; hidden: boolean }
  // From the server. `lost` is a request with no answer, or a socket that closed.
  | { type: "joined"; session: SessionTicket }
  | { type: "refused"; problem: Problem }
  | { type: "message"; message: ToPage }
  | { type: "ticketed" }
  | { type: "lost" }
  // From the route. `packets` means that video arrives and none has been decoded.
  | { type: "media-up" | "media-down" | "packets" | "frame" }
  | { type: "path-sought" | "path-found" | "path-lost" };

export type Effect =
  /** Opens a socket, to `session` or else to a new one. */
  | { type: "join"; session: string | null }
  /** Replaces the route with a peer connection, or with the socket. */
  | { type: "offer" | "pipe"; quality: Quality | null }
  | { type: "restart-ice" }
  | { type: "accept"; answer: string | Ice }
  | { type: "open-pipe" }
  /** Tells later pages whether to skip WebRTC. */
  | { type: "remember"; blocked: boolean }
  | { type: "send"; message: FromPage }
  /** To the node, over the route. */
  | { type: "relay"; message: FromViewer }
  /** Asks for a tick. */
  | { type: "alarm"; ms: number }
  | { type: "end"; session: string }
  /** Closes the socket and the route. */
  | { type: "leave" };

export const initial = (now: number, own: Quality | null = null, blocked = false): State => ({
  now,
  link: { step: "resting", until: now },
  channel: "screen",
  switching: false,
  picture: { kind: "none" },
  waitingSince: now,
  hidden: false,
  retries: 0,
  unopened: 0,
  detour: blocked ? "blocked" : null,
  directWorked: false,
  answerMs: 0,
  loopbackOnly: false,
  session: null,
  view: null,
  wish: null,
  own,
  clock: null,
  bytes: 0,
  note: null,
  control: noControl,
});
