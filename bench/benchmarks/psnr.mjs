import assert from "node:assert/strict";
import { sum } from "../rig/numbers.mjs";

function meanSquareError(a, b) {
  assert.equal(a.length, b.length, "A picture is not the size of its screenshot");
  let total = 0;
  for (let n = 0; n < a.length; n++) total += (a[n] - b[n]) * (a[n] - b[n]);
  return total / a.length;
}

/**
 * Finds the step that each of the viewer's `frames` shows: the nearest screenshot, among the steps
 * taken by then and not yet passed. Returns, for each step that was shown, its closest frame.
 */
export function matchFrames(frames, screenshots, stepTimes) {
  const shown = new Map();
  let current = 0;
  frames.forEach(({ luma, at }, frame) => {
    let best = { error: Number.POSITIVE_INFINITY };
    for (let step = current; step === current || stepTimes[step] <= at; step++) {
      const error = meanSquareError(luma, screenshots[step]);
      if (error < best.error) best = { step, frame, error };
    }
    current = best.step;
    if (!(shown.get(current)?.error <= best.error)) shown.set(current, best);
  });
  return [...shown.values()];
}

/** From the mean error, so that one bad frame is not averaged away as it would be in decibels. */
export function psnr(matches) {
  return 10 * Math.log10((255 ** 2 * matches.length) / sum(matches.map(({ error }) => error)));
}
