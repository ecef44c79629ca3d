// Asciicast version 2: a line of header, then a line of JSON for each event.

import type { FromTerminal } from "../protocol.ts";

const MAX_SIDE = 1000;
/** Output is handed to xterm.js in pieces of about this much, since it drops a backlog. */
const PIECE_CHARS = 1 << 18;

export interface Cast {
  title: string;
  /** The first one clears the screen and sets its size. */
  events: { ms: number; frame: FromTerminal }[];
}

const isSide = (side: unknown): side is number =>
  Number.isInteger(side) && (side as number) > 0 && (side as number) <= MAX_SIDE;

function json(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}

/** Null without a header. A line that is no event, such as a last one cut short, is passed over. */
export function parseCast(file: string): Cast | null {
  const [first = "", ...lines] = file.split("\n");
  const { width: cols, height: rows, title } = (json(first) ?? {}) as Record<string, unknown>;
  if (!isSide(cols) || !isSide(rows)) return null;
  const events: Cast["events"] = [{ ms: 0, frame: { type: "screen", seq: 0, cols, rows } }];
  for (const line of lines) {
    const event = json(line);
    if (!Array.isArray(event)) continue;
    const [seconds, code, data] = event;
    if (typeof seconds !== "number" || typeof data !== "string") continue;
    const ms = Math.round(seconds * 1000);
    if (code === "o") events.push({ ms, frame: { type: "stdout", seq: 0, data } });
    if (code !== "r") continue;
    const [cols, rows] = data.split("x").map(Number);
    if (isSide(cols) && isSide(rows)) {
      events.push({ ms, frame: { type: "resize", seq: 0, cols, rows } });
    }
  }
  return { title: typeof title === "string" ? title : "", events };
}

/**
 * What to draw next so as to show the moment `ms`, when `drawn` events are on the screen, and how
 * many are after that. A terminal cannot be wound back, so an earlier moment starts again.
 */
export function nextPiece(
  { events }: Cast,
  drawn: number,
  ms: number,
): [FromTerminal, number] | null {
  let next = (events[drawn - 1]?.ms ?? 0) > ms ? 0 : drawn;
  let data = "";
  for (let event = events[next]; event && event.ms <= ms; event = events[++next]) {
    if (event.frame.type !== "stdout") {
      if (data) break;
      return [event.frame, next + 1];
    }
    if (data.length >= PIECE_CHARS) break;
    data += event.frame.data;
  }
  return data ? [{ type: "stdout", seq: 0, data }, next] : null;
}
