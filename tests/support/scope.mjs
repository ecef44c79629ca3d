import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const stacks = new WeakMap();

/**
 * Runs `cleanUp` when `scope` ends, newest first, so that a folder outlives the process that uses
 * it. A scope is a test's context, or anything else with an `after` method.
 */
export function defer(scope, cleanUp) {
  if (!stacks.has(scope)) {
    stacks.set(scope, []);
    scope.after(async () => {
      const errors = [];
      for (const step of stacks.get(scope).reverse()) {
        try {
          await step();
        } catch (error) {
          errors.push(error);
        }
      }
      if (errors.length > 0) throw errors[0];
    });
  }
  stacks.get(scope).push(cleanUp);
}

/** Runs `work` with a scope of its own, for code outside a test. */
export async function scoped(work) {
  let end;
  try {
    return await work({
      after(hook) {
        end = hook;
      },
    });
  } finally {
    await end?.();
  }
}

export async function temporaryFolder(scope) {
  const folder = await mkdtemp(join(tmpdir(), "deskside-test-"));
  defer(scope, () => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}
