// What is done to a server. Each trial runs in a network namespace of its own, and returns named
// numbers.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { defer, launch, temporaryFolder, until } from "../../tests/support/index.mjs";
import { Tab } from "../rig/cdp.mjs";
import { serveSite } from "../rig/site.mjs";
import { SERVERS, startDesk } from "./servers.mjs";
import { cores, meterCpu, residentMb } from "./usage.mjs";

/** A whole number of the recording's 2 s groups, so that it does not matter where it starts. */
const WINDOW_SECONDS = 6;
const PATIENCE_MS = 90_000;

function pinned(index) {
  assert.ok(cores().length >= 2, "The fan-out benchmarks need two cores");
  return ["taskset", "--cpu-list", String(cores()[index])];
}

/** Runs the load tester. */
function tester(scope, { tester: binary }, args, prefix) {
  const run = launch(scope, args.map(String), { binary, prefix });
  const failed = () => `deskside-load failed:\n${run.stderr.slice(-2000)}`;
  return {
    pid: run.pid,
    async says(words) {
      await until(`"${words}"`, () => run.ended || run.stderr.includes(words), PATIENCE_MS);
      assert.ok(!run.ended, failed());
    },
    /** With `now`, the run is cut short. */
    async report({ now = false } = {}) {
      if (now) await run.stop("SIGINT");
      await until("the load tester to end", () => run.ended, PATIENCE_MS);
      assert.ok(run.ended.code === (now ? 130 : 0), failed());
      return JSON.parse(run.stdout);
    },
  };
}

/** A server on one core, with the recording published to it from another. */
async function playing(scope, options) {
  const server = await SERVERS[options.server](scope, { ...options, prefix: pinned(0) });
  const publish = ["publish", options.recording, ...server.publish];
  await tester(scope, options, publish, pinned(1)).says("Publishing");
  // Until a server has seen a keyframe, it may have nothing to offer.
  await sleep(1000);
  const watch = (viewers, joinRate, ...more) => {
    const args = ["-n", viewers, "--join-rate", joinRate, "--decoders", 0, "--json", ...more];
    return tester(scope, options, [...server.play, ...args], pinned(1));
  };
  return { pid: server.pid, watch };
}

async function steady(scope, options) {
  const { viewers, joinRate, profile } = options;
  const { pid, watch } = await playing(scope, options);
  const idleMb = residentMb(pid);
  const load = watch(viewers, joinRate, "-d", WINDOW_SECONDS, "--margin", 1);
  await load.says("Measuring");
  const meters = [pid, load.pid].map(meterCpu);
  const record = ["record", "-e", "cpu-clock", "-p", String(pid), "-o", profile];
  const perf = profile && launch(scope, record, { binary: "perf", prefix: pinned(1) });
  await sleep(WINDOW_SECONDS * 1000);
  const [cpu, testerCpu] = meters.map((meter) => meter());
  const busyMb = residentMb(pid);
  await perf?.stop("SIGINT");
  const { steady, all } = await load.report();
  const { seconds, packets, frames } = steady;
  assert.ok(packets.received > 0, "No packets flowed while the server was measured");
  return {
    cpuUsPerPacket: (cpu * 1e6 * seconds) / packets.received,
    cpuMsPerViewer: (cpu * 1e3) / viewers,
    mbPerViewer: (busyMb - idleMb) / viewers,
    delayP50Ms: steady.delay_ms?.p50,
    delayP95Ms: steady.delay_ms?.p95,
    lossPercent: steady.loss_percent,
    joinP50Ms: all.first_frame_ms.p50,
    joinP95Ms: all.first_frame_ms.p95,
    fps: frames / seconds / viewers,
    kbps: (packets.bytes * 8) / 1e3 / seconds / viewers,
    packetsPerSecond: packets.received / seconds,
    serverPercent: cpu * 100,
    testerPercent: testerCpu * 100,
  };
}

async function crowd(scope, options) {
  const { watch } = await playing(scope, options);
  const watchers = watch(options.watching, 100, "-d", 600, "--margin", 1);
  await watchers.says("Measuring");
  const { all } = await watch(options.joining, 10_000, "-d", 1).report();
  const { steady } = await watchers.report({ now: true });
  return {
    longestGapMs: steady.longest_gap_ms,
    lossPercent: steady.loss_percent,
    joinP50Ms: all.first_frame_ms.p50,
    joinP95Ms: all.first_frame_ms.p95,
  };
}

async function showStillPage(scope, desk) {
  const [site, tab] = [await serveSite(scope), await Tab.attach(desk.agent.cdp_url)];
  defer(scope, () => tab.close());
  await tab.goto(site.book());
}

/** On a real page, so nothing is pinned: the browser and the encoder need the cores too. */
async function lateJoin(scope, options) {
  const desk = await startDesk(scope, options);
  const line = join(await temporaryFolder(scope), "up.json");
  await writeFile(line, desk.process.stdout);
  const watch = (...args) =>
    tester(scope, options, ["--up", line, "--via", "whep", "--decoders", 0, "--json", ...args]);
  if (!options.moving) await showStillPage(scope, desk);
  const page = options.moving ? ["--scroll", 480] : ["--no-time-code"];
  const first = watch("-n", 1, "-d", 600, "--margin", 1, ...page);
  await first.says("Measuring");
  const { all } = await watch("-n", 40, "--join-rate", 7, "-d", 1, "--no-time-code").report();
  await first.report({ now: true });
  const { p50, p95, max } = all.first_frame_ms;
  return { joinP50Ms: p50, joinP95Ms: p95, joinMaxMs: max };
}

export const TRIALS = { steady, crowd, lateJoin };
