// What the surface shows, worked out from its state.

import type { Ask, Mode, Quality } from "../protocol.ts";
import { type State, TIMING } from "./state.ts";

/** From the most bytes to the fewest. */
export const QUALITIES: readonly Quality[] = ["sharp", "smooth", "steady"];

export type Phase = "connecting" | "live" | "reconnecting" | "stalled" | "stopped";

export function phase({ link, picture, now, waitingSince }: State): Phase {
  if (link.step === "stopped") return "stopped";
  if (picture.kind !== "seen") return "connecting";
  if (now - waitingSince >= TIMING.stall) return "stalled";
  return link.step === "connected" && !picture.cutBy ? "live" : "reconnecting";
}

export const frameAgeSeconds = ({ picture, now }: State): number =>
  picture.kind === "seen" ? Math.floor((now - picture.at) / 1000) : 0;

export const isSlowToStart = (state: State): boolean =>
  state.now - state.waitingSince >= TIMING.slow;

/** Those that there is to choose from. A terminal has none. */
export const qualities = ({ channel, view }: State): readonly Quality[] =>
  channel === "terminal" ? [] : (view?.qualities ?? QUALITIES);

export function quality(state: State): { chosen: Quality; active: Quality; lowered: boolean } {
  const { view, wish, own } = state;
  const offered = qualities(state);
  const wanted = wish ?? own ?? "sharp";
  const chosen = offered.includes(wanted) ? wanted : "sharp";
  const lowered =
    offered.length > 1 &&
    view?.chosen === chosen &&
    phase(state) !== "stopped" &&
    QUALITIES.indexOf(view.active) > QUALITIES.indexOf(chosen);
  return { chosen, active: lowered ? view.active : chosen, lowered };
}

export function nextQuality(state: State): Quality | undefined {
  const offered = qualities(state);
  if (offered.length < 2) return undefined;
  return offered[(offered.indexOf(quality(state).chosen) + 1) % offered.length];
}

/** This page's grant, if it has one. */
export function yours({ control }: State): Extract<Mode, { type: "yours" }> | null {
  return control.view?.mode.type === "yours" ? control.view.mode : null;
}

/** The agent's request for a person, while nobody has come. */
export const openAsk = ({ control: { view } }: State): Ask | null =>
  view?.mode.type === "free" ? view.ask : null;

/** Nobody should pause an agent whose screen they cannot see. */
export const canTake = (state: State): boolean =>
  state.control.view !== null && phase(state) !== "connecting";

/** What remains of a time that the last view gave. */
export const left = ({ control, now }: State, ms: number): number =>
  Math.max(0, ms - (now - control.viewAt));

/** The node's wall clock. It runs on between reports, and stops once it is stale. */
export function nodeClock({ clock, now }: State): { time: string; stale: boolean } | null {
  if (!clock) return null;
  const age = now - clock.at;
  const local = clock.unix_ms + clock.utc_offset_seconds * 1000 + Math.min(age, TIMING.staleClock);
  return { time: new Date(local).toISOString().slice(11, 19), stale: age > TIMING.staleClock };
}
