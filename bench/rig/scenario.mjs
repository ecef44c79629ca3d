import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { defer, launch, temporaryFolder, until } from "../../tests/support/index.mjs";

const PATIENCE_MS = 240_000;

/** Has `tester` run the scenario `text` against `server`, which is the result of `up` or `serve`. */
export async function runScenario(scope, tester, server, text, args = []) {
  const file = join(await temporaryFolder(scope), "scenario.toml");
  await writeFile(file, text);
  const env = { DESKSIDE_LOAD_TOKEN: server.token };
  // Its own scope, whose log would otherwise replace the server's.
  const own = { after: (hook) => defer(scope, hook) };
  const run = launch(own, ["run", file, server.url, "--json", ...args], { binary: tester, env });
  const failed = () => `deskside-load: ${run.stderr.slice(-1500)}\n${run.stdout}`;
  return {
    process: run,

    /** Waits for `pattern` in what it prints from now on. */
    async says(pattern) {
      const from = run.stderr.length;
      await until(pattern, () => run.ended || pattern.test(run.stderr.slice(from)), PATIENCE_MS);
      assert.ok(!run.ended, failed());
    },

    async report(code = 0) {
      await until("the load tester to end", () => run.ended, PATIENCE_MS);
      assert.equal(run.ended.code, code, failed());
      return JSON.parse(run.stdout);
    },

    interrupt() {
      process.kill(run.pid, "SIGINT");
      return this.report(130);
    },
  };
}
