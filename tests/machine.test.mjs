// What Deskside does about the machine that it finds: its packages and its limits.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder, up } from "./support/index.mjs";

/** Runs `scripts/setup run` with no browser, and an apt whose chromium is at `version`. */
async function setup(t, version, more = {}) {
  const bin = await temporaryFolder(t);
  for (const name of ["bash", "dirname", "env", "grep", "id", "uname"]) {
    const path = execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" });
    await symlink(path.trim(), join(bin, name));
  }
  const programs = {
    ...Object.fromEntries(["cargo", "node", "npm", "c++", "nasm"].map((name) => [name, ""])),
    sudo: 'exec "$@"',
    "apt-get": 'echo "apt-get $*"',
    "apt-cache": `echo "  Candidate: ${version}"`,
    ...more,
  };
  for (const [name, body] of Object.entries(programs)) {
    await writeFile(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  }
  const script = new URL("../scripts/setup", import.meta.url);
  return spawnSync(script.pathname, ["run"], { env: { PATH: bin }, encoding: "utf8" });
}

test("set-up installs Chromium where apt has it, and says what to do where it is a snap", async (t) => {
  assert.match((await setup(t, "140.0-1")).stderr, /apt-get install .* chromium/);
  const lacking = await setup(t, "(none)");
  assert.equal(lacking.status, 1);
  assert.match(lacking.stderr, /apt has no chromium.*Google Chrome/);
  assert.doesNotMatch(lacking.stderr, /apt-get install/);
  const snap = await setup(t, "(none)", { "chromium-browser": "exec /snap/bin/chromium" });
  assert.match(snap.stderr, /is a snap.*DESKSIDE_BROWSER/);
});

test("the soft limit on open files is raised to the hard one", async (t) => {
  const prefix = ["sh", "-c", 'ulimit -Sn 256 && ulimit -Hn 1000 && exec "$@"', "sh"];
  const desk = await up(t, { prefix });
  const limits = await readFile(`/proc/${desk.process.pid}/limits`, "utf8");
  assert.match(limits, /Max open files +1000 +1000 /);
});
