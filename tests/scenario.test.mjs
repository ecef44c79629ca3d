// deskside-load's scenario files, against one server.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { runScenario } from "../bench/rig/scenario.mjs";
import { addPerson, serve } from "./support/fleet.mjs";
import { BINARY, launch, until } from "./support/index.mjs";

const TESTER = join(BINARY, "../deskside-load");
const stage = (shape, seconds, more) =>
  `[[stage]]\nshape = "${shape}"\nseconds = ${seconds}\n${more}\n`;
const EVERYONE = "viewers = 3\ntake_overs = 1\nterminals = 1\nagent_clients = 1";
const VISITS = `[visits]
  quality = ["steady", "smooth", "sharp"]
  stay_seconds = 1
  turn_seconds = 1
  timeout_seconds = 60\n`;

test("scenarios run against a server, and leave nothing on it", async (t) => {
  const server = await serve(t, { settings: { control_requests_per_minute: 1000 } });
  const run = (t, text, ...args) => runScenario(t, TESTER, server, text, args);
  const items = async (path) => (await server.api(path)).items;
  const rows = async (kind) => (await items(`audit?kind=${kind}&limit=1000`)).length;
  async function assertClean() {
    assert.deepEqual([await items("nodes"), await items("agents")], [[], []]);
    assert.ok((await items("sessions")).every(({ state }) => state === "ended"));
    assert.equal(await rows("control.granted"), await rows("control.released"));
  }
  /** They queue for one seat, so of four turns the take-over and the terminal have each had some. */
  async function untilBothHadTurns(load) {
    const before = await rows("control.released");
    const done = async () => load.process.ended || (await rows("control.released")) >= before + 4;
    await until("four turns at control", done, 90_000);
  }
  const MEASURED = ["first_frame", "take_over", "input", "terminal_open", "echo", "agent_call"];

  await t.test("simulated nodes serve every kind of visitor, and reconnect at once", async (t) => {
    const fleet = "[fleet]\nsimulated_nodes = 20\nagents = 1\n";
    const stages = stage("hold", 1, "reconnect = true") + stage("ramp", 1, EVERYONE);
    const load = await run(t, fleet + VISITS + stages + stage("soak", 600, ""));
    await untilBothHadTurns(load);
    assert.equal((await items("nodes")).filter(({ online }) => online).length, 20);
    const [agent] = await items("agents");
    const few = await items(`agents/${agent.id}/nodes?newest=2`);
    assert.deepEqual([few[0].id, few.length], [agent.node_id, 3]);
    const { times_ms, decoded_frames, counts, stages: each } = await load.interrupt();
    for (const time of [...MEASURED, "delay"]) assert.ok(times_ms[time]?.samples > 0, time);
    assert.deepEqual([times_ms.node_return.samples, counts.node_drops], [20, 0]);
    assert.ok(decoded_frames > 0 && each[2].visits > 0);
    await assertClean();
  });

  await t.test("Ctrl+C stops a real node, and deletes its folder", async (t) => {
    const fleet = "[fleet]\nreal_nodes = 1\ntime_code = false\n";
    const visitors = EVERYONE.replace("3", "1");
    const load = await run(t, fleet + VISITS + stage("hold", 600, visitors));
    await untilBothHadTurns(load);
    const { pid } = load.process;
    const node = (await readFile(`/proc/${pid}/task/${pid}/children`, "utf8")).trim();
    const folder = (await readFile(`/proc/${node}/cmdline`, "utf8")).split("\0").at(-2);
    assert.ok(existsSync(folder));
    const { times_ms } = await load.interrupt();
    for (const time of MEASURED) assert.ok(times_ms[time]?.samples > 0, time);
    assert.deepEqual([existsSync(`/proc/${node}`), existsSync(folder)], [false, false]);
    await assertClean();
  });

  await t.test("a missed threshold fails the run, and a starved tester says so", async (t) => {
    const limits = "[thresholds]\nfirst_frame_max_ms = 0\necho_p95_ms = 100\nlowered = 1000";
    const text = `[fleet]\nsimulated_nodes = 1\n${VISITS}${stage("spike", 2, "viewers = 2")}`;
    const load = await run(t, text + limits);
    await load.says(/stage 1/);
    process.kill(load.process.pid, "SIGSTOP");
    await sleep(1200); // The fault itself.
    process.kill(load.process.pid, "SIGCONT");
    const { thresholds, tester } = await load.report(1);
    const missed = thresholds.filter(({ met }) => !met).map(({ name }) => name);
    assert.deepEqual([missed, tester.bottleneck], [["echo_p95_ms", "first_frame_max_ms"], true]);
    assert.match(load.process.stderr, /itself the bottleneck.*nothing in this run measured it/s);
    await assertClean();
  });

  await t.test("a run that cannot be set up says why", async (t) => {
    const text = `[fleet]\nsimulated_nodes = 1\n${stage("hold", 1, "")}`;
    const refused = await runScenario(t, TESTER, (await addPerson(server, "Member")).desk, text);
    const absent = await run(t, text.replace("simulated", "real"), "--deskside", "/no/such/file");
    for (const [{ process }, cause] of [
      [refused, /making nodes takes an admin's/],
      [absent, /cannot run \/no\/such\/file/],
    ]) {
      assert.equal((await process.exit()).code, 2);
      assert.match(process.stderr, cause);
    }
    await assertClean();
  });
});

test("the example scenarios are valid", async (t) => {
  const folder = fileURLToPath(new URL("../loadtest/scenarios", import.meta.url));
  for (const name of await readdir(folder)) {
    const check = launch(t, ["run", join(folder, name), "--check"], { binary: TESTER });
    assert.equal((await check.exit()).code, 0, check.stderr);
    assert.match(check.stdout, /^1\. \w+ for \d+ s: viewers \d+/m);
  }
});
