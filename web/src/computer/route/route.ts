// What the driver needs of a way to the picture, whether WebRTC or the page's own socket.

import type { FromViewer, ViewerRoute } from "../../protocol.ts";

/** With this much unsent, moves are left out, so that they do not hold up a click. */
const BUSY_BYTES = 4096;

/** Counts are totals since the connection began. */
export interface Totals {
  route: ViewerRoute;
  at: number;
  roundTripMs: number | null;
  bytes: number;
  /** Null where loss cannot be seen, because TCP hides it. */
  packets: { received: number; lost: number } | null;
}

/** Silent once closed. */
export interface Route {
  relay(message: FromViewer): void;
  /** Reports the decoder's progress. */
  sample(): unknown;
  totals(): Promise<Totals | null>;
  close(): void;
}

/** Where the picture goes. `hold` is called while the last frame can still be read. */
export interface Screen {
  video: HTMLVideoElement;
  hold(): void;
}

export const canWait = (message: FromViewer, unsentBytes: number): boolean =>
  message.type === "input" && message.input.type === "move" && unsentBytes > BUSY_BYTES;

export interface Rates {
  bitsPerSecond: number;
  /** From 0 to 1. */
  loss: number | null;
}

/** What happened between two readings, if both are of one connection. */
export function rates(from: Totals, to: Totals): Rates | null {
  if (to.at <= from.at || to.bytes < from.bytes || to.route !== from.route) return null;
  const bitsPerSecond = ((to.bytes - from.bytes) * 8000) / (to.at - from.at);
  if (!from.packets || !to.packets) return { bitsPerSecond, loss: null };
  // A resend that arrives takes a packet off the count of those lost.
  const lost = Math.max(0, to.packets.lost - from.packets.lost);
  const sent = lost + to.packets.received - from.packets.received;
  return { bitsPerSecond, loss: sent > 0 ? lost / sent : 0 };
}
