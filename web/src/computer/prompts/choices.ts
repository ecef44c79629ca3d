// Moving through a list by keyboard, as in a native select. Disabled choices are passed over.

import type { Choice } from "../../protocol.ts";

const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

const enabled = (choices: Choice[]): number[] =>
  choices.flatMap(({ disabled }, index) => (disabled ? [] : [index]));

/** Where `key` leads from `from`, or null if it is not a key that moves. */
export function moveIn(choices: Choice[], from: number, key: string): number | null {
  const step = STEPS[key];
  if (step === undefined) return null;
  const ahead = enabled(choices).filter((index) => (step > 0 ? index > from : index < from));
  if (step < 0) ahead.reverse();
  return ahead[Math.min(Math.abs(step), ahead.length) - 1] ?? from;
}

/** The next choice that starts with `letters`. One letter, repeated, goes through its choices. */
export function seek(choices: Choice[], from: number, letters: string): number {
  const cycling = new Set(letters).size === 1;
  const start = (cycling ? letters.charAt(0) : letters).toLowerCase();
  const found = enabled(choices).filter((at) => choices[at]?.label.toLowerCase().startsWith(start));
  return found.find((at) => (cycling ? at > from : at >= from)) ?? found[0] ?? from;
}
