// The benchmarks' own arithmetic and their slow link. The benchmarks themselves are not tests.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { matchFrames, psnr } from "../bench/benchmarks/psnr.mjs";
import fanOut from "../bench/fan-out/index.mjs";
import { plot } from "../bench/report/plot.mjs";
import { fillIn } from "../bench/report/tables.mjs";
import { relayUdp } from "../bench/rig/link.mjs";
import { measure } from "../bench/rig/rounds.mjs";
import { startDeskside } from "../bench/routes/deskside.mjs";
import { judge } from "../bench/soak/flat.mjs";

test("each step is scored by its closest frame, and a skipped step by none", () => {
  const flat = (value) => new Uint8Array(4).fill(value);
  const frame = (value, at) => ({ luma: flat(value), at });
  const frames = [frame(54, 15), frame(51, 18), frame(152, 35)];
  const matches = matchFrames(frames, [0, 50, 100, 150].map(flat), [0, 10, 20, 30]);
  assert.deepEqual(matches, [
    { step: 1, frame: 1, error: 1 },
    { step: 3, frame: 2, error: 4 },
  ]);
  assert.equal(psnr(matches).toFixed(2), "44.15");
});

test("routes take turns at going first, and are compared round by round", async () => {
  const rig = { routes: { jpeg: { ms: [10, 20, 40] }, deskside: { ms: [30, 10, 40] } }, rest() {} };
  const benchmark = {
    trial: ({ route, round }) => ({ ms: route.ms[round] }),
    compare: (ours, theirs) => ({ time: ours.ms / theirs.ms }),
  };
  const order = [];
  const progress = (_, route) => order.push(route[0]);
  const { compared } = await measure(rig, benchmark, { rounds: 3, progress });
  assert.equal(order.join(""), "jddjjd");
  assert.deepEqual(compared.time, { median: 1, min: 0.5, max: 3, rounds: [3, 0.5, 1] });
});

test("fan-out is compared with whichever peer is better at each figure", async () => {
  const costs = { deskside: [2, 0.1], segmented: [4, 0.1], janus: [20, 0.5], mediamtx: [16, 4] };
  const trial = ({ route }) => ({ cpuUsPerPacket: costs[route][0], mbPerViewer: costs[route][1] });
  const run = (only) =>
    measure(undefined, { ...fanOut[0], trial }, { rounds: 1, only, progress() {} });
  const result = await run();
  const { cpu, segmentedCpu, memory } = result.compared;
  assert.deepEqual([cpu.median, segmentedCpu.median, memory.median], [0.125, 0.25, 0.2]);
  assert.deepEqual(Object.keys(await run("janus")), ["janus"]);

  const bars = [...plot(result).matchAll(/class="(?:ours|theirs)" width="(\d+)"/g)];
  assert.deepEqual(
    bars.map(([, width]) => Number(width)),
    [18, 35, 175, 140, 4, 4, 22, 175],
  );
});

test("the slow link never delivers sooner than its rate and round trip allow", async (t) => {
  const [echo, client] = [createSocket("udp4"), createSocket("udp4")];
  t.after(() => [echo.close(), client.close()]);
  echo.on("message", (data, from) => echo.send(data, from.port, from.address));
  for (const socket of [echo, client]) await once(socket.bind(0, "127.0.0.1"), "listening");
  const port = await relayUdp(t, echo.address().port, { kbps: 400, roundTripMs: 50 });
  const start = performance.now();
  // With its headers, a packet takes 20 ms in each direction.
  client.send(Buffer.alloc(972, 7), port, "127.0.0.1");
  const [reply] = await once(client, "message");
  assert.deepEqual(reply, Buffer.alloc(972, 7));
  assert.ok(performance.now() - start >= 90);
});

test("a soak is flat despite warming up and a blip, and not with a leak in each round", () => {
  const growing = (change) => {
    const usual = { memoryMb: 50, threads: 9, descriptors: 30, children: 8 };
    const rounds = Array.from({ length: 30 }, (_, round) => [{ ...usual, ...change(round) }]);
    const names = (verdicts) => verdicts.flatMap(({ figure, flat }) => (flat ? [] : figure));
    assert.deepEqual(names(judge(rounds, true)), names(judge(rounds)));
    return names(judge(rounds));
  };
  const settles = (round) => ({
    memoryMb: Math.min(round, 9) * 10,
    threads: round === 28 ? 99 : 9,
  });
  assert.deepEqual(growing(settles), []);
  const leaks = (round) => ({
    memoryMb: 50 + round,
    threads: round,
    descriptors: round,
    children: round,
  });
  assert.deepEqual(growing(leaks), ["memoryMb", "threads", "descriptors", "children"]);
});

test("the tables in the docs are those of the saved results", async () => {
  const read = (path) => readFile(new URL(path, import.meta.url), "utf8");
  const results = JSON.parse(await read("../bench/results/latest.json"));
  for (const page of ["benchmarks", "capacity"]) {
    const docs = await read(`../docs/${page}.md`);
    assert.equal(fillIn(docs, results), docs);
  }
  const plotted = results["fan-out/servers"];
  if (plotted) assert.equal(plot(plotted), await read("../bench/results/fan-out.svg"));
});

test("the baseline learns the arguments of the node's sandboxed browser", async (t) => {
  const { browserArgs } = await startDeskside(t);
  assert.ok(browserArgs.includes("--remote-debugging-pipe"), browserArgs.join(" "));
});
