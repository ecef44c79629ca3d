import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

/** Generous on purpose: it only bounds a failure, and no test passes or fails on speed. */
export const PATIENCE_MS = Number(process.env.DESKSIDE_TEST_PATIENCE_MS ?? 30_000);

/**
 * Polls `probe` until it returns something truthy, and returns that. A throw counts as "not yet",
 * so a probe can be a list of assertions; the last one that failed is reported.
 */
export async function until(what, probe, timeoutMs = PATIENCE_MS) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    let last;
    try {
      last = await probe();
      if (last) return last;
    } catch (error) {
      last = error.message;
    }
    if (performance.now() > deadline) {
      throw new Error(`Gave up waiting for ${what}. Last seen: ${inspect(last)}`);
    }
    await sleep(50);
  }
}
