// What the computer surface knows, what can happen to it, and what it can ask for.
// Times are milliseconds on a monotonic clock.

import type {
  Clock,
  CloseReason,
  FromPage,
  Problem,
  Quality,
  SessionTicket,
  ToPage,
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
  firstRetry: 250,
  longestRetry: 3_000,
  staleClock: 10_000,
  note: 6_000,
  /** A longer gap between events means that the page was frozen, not that the stream was. */
  asleep: 5_000,
} as const;

/** The way to the picture, in the order of its steps. `resting` is the pause before a retry. */
export type Link =
  | { step: "joining" | "offering" | "checking" | "connected"; since: number }
  | { step: "resting"; until: number }
  | { step: "stopped"; why: Stop };

export type Stop =
  | { kind: "ended"; reason: CloseReason }
  | { kind: "refused"; problem: Problem }
  | { kind: "unreachable" | "blocked" | "loopback" | "undecodable" | "no-webrtc" };

export type Picture =
  { kind: "none" | "undecoded" } | { kind: "seen"; at: number; autoRefreshed: boolean };

export interface State {
  now: number;
  link: Link;
  picture: Picture;
  /** Start of the present wait for a frame, leaving out time spent hidden or asleep. */
  waitingSince: number;
  hidden: boolean;
  /** Failed attempts since the last frame. */
  retries: number;
  /** Since the last frame, the server has answered and the video found no path to it. */
  noPath: boolean;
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
}

export type Event =
  // From the person.
  | { type: "start" | "refresh" | "end" }
  | { type: "choose"; quality: Quality }
  | { type: "note"; text: string }
  // From the browser.
  | { type: "tick" | "online" | "no-webrtc" }
  | { type: "visibility"; hidden: boolean }
  // From the server. `lost` is a request with no answer, or a socket that closed.
  | { type: "joined"; session: SessionTicket }
  | { type: "refused"; problem: Problem }
  | { type: "message"; message: ToPage }
  | { type: "lost" }
  // From the peer connection. `packets` means that video arrives and none has been decoded.
  | { type: "media-up" | "media-down" | "packets" | "frame" };

export type Effect =
  /** Opens a socket, to `session` or else to a new one. */
  | { type: "join"; session: string | null }
  /** Replaces the peer connection. */
  | { type: "offer"; quality: Quality | null }
  | { type: "accept"; sdp: string }
  | { type: "send"; message: FromPage }
  | { type: "end"; session: string }
  /** Closes the socket and the peer connection. */
  | { type: "leave" };

export const initial = (now: number, own: Quality | null = null): State => ({
  now,
  link: { step: "resting", until: now },
  picture: { kind: "none" },
  waitingSince: now,
  hidden: false,
  retries: 0,
  noPath: false,
  loopbackOnly: false,
  session: null,
  view: null,
  wish: null,
  own,
  clock: null,
  bytes: 0,
  note: null,
});
