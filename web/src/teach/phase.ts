import type { Demonstration } from "../protocol.ts";

/** What a person is told of a demonstration. `choosing` waits for Use what I have or Discard. */
export type Phase = "recording" | "choosing" | "studying" | "failed" | "drafted" | "lost" | "over";

export function phaseOf({ state, cut_short }: Pick<Demonstration, "state" | "cut_short">): Phase {
  if (cut_short === "lost") return "lost";
  switch (state) {
    case "recording":
    case "drafted":
      return state;
    case "captured":
      return cut_short ? "choosing" : "studying";
    case "synthesising":
      return "studying";
    case "synthesis-failed":
      return "failed";
    default:
      return "over";
  }
}
