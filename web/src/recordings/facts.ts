import { text } from "../messages.ts";
import type { ControlSpan, Recording } from "../protocol.ts";

export const fileOf = ({ id }: Recording): string => `/api/v1/recordings/${id}/file`;

export const isPlayable = ({ state, bytes }: Recording): boolean =>
  state === "saved" || (state === "recording" && bytes > 0);

export function takeOvers(spans: ControlSpan[]): string | null {
  const people = new Set(spans.map(({ person }) => person.name));
  return spans.length > 0 ? text.runs.takeOvers(spans.length, [...people].join(", ")) : null;
}

/** A span of control, in milliseconds of a recording. */
export interface Mark {
  person: string;
  from: number;
  to: number;
}

/** The spans are the whole session's, so some may lie outside this recording. */
export function marksOf({ spans, started_at, duration_ms: length }: Recording): Mark[] {
  const start = Date.parse(started_at);
  const at = (instant: string) => Math.min(Math.max(Date.parse(instant) - start, 0), length);
  return spans
    .map(({ person, started_at, ended_at }) => ({
      person: person.name,
      from: at(started_at),
      to: ended_at ? at(ended_at) : length,
    }))
    .filter(({ from, to }) => to > from);
}

/** Such as 01:12, or 1:01:12. */
export function stamp(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const two = (count: number) => `${Math.floor(count) % 60}`.padStart(2, "0");
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
  return `${hours}${two(seconds / 60)}:${two(seconds)}`;
}
