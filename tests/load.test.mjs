import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { controlOf } from "./support/control.mjs";
import { launch, playwrightAgent, temporaryFolder, until, up } from "./support/index.mjs";

const target = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../target", import.meta.url));
const binary = join(target, "debug/deskside-load");

const load = (t, ...args) => launch({ after: (hook) => t.after(hook) }, args, { binary });

/** Starts Deskside, and returns it with a function that runs the tester against it. */
async function deskAndTester(t, settings) {
  const desk = await up(t, { settings });
  const line = join(await temporaryFolder(t), "up.json");
  await writeFile(line, desk.process.stdout);
  return [desk, (...args) => load(t, "--up", line, "--timeout", "60", ...args)];
}

async function exited(run, code) {
  await until("the tester to exit", () => run.ended, 120_000);
  assert.equal(run.ended.code, code, run.stderr);
  return run;
}

test("viewers on a second WebRTC stack decode each quality and read its time code", async (t) => {
  const [desk, tester] = await deskAndTester(t);
  const run = tester("-n", "4", "-q", "sharp,smooth,steady", "-d", "600", "--json");
  // Each progress line is a second of watching by all four, with time codes coming in.
  await until(
    "six seconds of video",
    () => run.stderr.match(/4\/4 watching.*p95/g)?.length >= 6,
    90_000,
  );
  await run.stop("SIGINT");
  const { all, by_quality, failures, interrupted } = JSON.parse((await exited(run, 130)).stdout);

  assert.deepEqual([all.with_picture, failures, interrupted], [4, [], true]);
  assert.equal(all.first_frame_ms.samples, 4);
  assert.ok(all.channel_round_trip_ms.samples > 0);
  for (const [quality, width] of Object.entries({ sharp: 1280, smooth: 960, steady: 800 })) {
    const { decoded_size, glass_to_glass_ms: delay, packets } = by_quality[quality];
    assert.deepEqual(decoded_size, [width, (width * 9) / 16]);
    assert.ok(delay.p50 > 0 && delay.p50 <= delay.p95 && delay.p95 <= delay.p99);
    assert.ok(packets.bytes > 0);
  }
  const { context } = await playwrightAgent(t, desk);
  await until("the time-code tab to be gone", () => context.pages().length === 1);
});

test("the tester takes control, times its input, and gives control back", async (t) => {
  const [desk, tester] = await deskAndTester(t);
  const run = tester(
    "-n",
    "1",
    "-q",
    "steady",
    "--scroll",
    "0",
    "-d",
    "600",
    "--control",
    "--json",
  );
  await until(
    "forty inputs",
    async () => (await desk.metrics()).sum("deskside_node_inputs_total") >= 40,
    90_000,
  );
  assert.equal((await controlOf(desk)).paused, true);
  await run.stop("SIGINT");
  const { all, failures } = JSON.parse((await exited(run, 130)).stdout);

  const { p50, p95, p99 } = all.input_round_trip_ms;
  assert.ok(p50 > 0 && p50 <= p95 && p95 <= p99);
  assert.deepEqual(failures, []);
  assert.doesNotMatch(run.stderr, /may still be open/);
  const { paused, hand_back } = await controlOf(desk);
  assert.deepEqual([paused, hand_back.note], [false, "This was a load test."]);
});

test("the tester plays over WHEP, leaves the page alone if asked, and prints a table", async (t) => {
  const [desk, tester] = await deskAndTester(t);
  const { stdout, stderr } = await exited(
    tester("-n", "2", "-d", "1", "--via", "whep", "--no-time-code"),
    0,
  );
  assert.match(stdout, /Viewers with a picture +2 of 2/);
  assert.match(stdout, /Decoded size +1280x720/);
  assert.match(stdout, /Glass to glass needs the time-code page/);
  assert.ok(!(stdout + stderr).includes(desk.token));
});

test("a recording published over WHIP reaches players of its WHEP address, with its delay", async (t) => {
  const [desk, file] = [await up(t), join(await temporaryFolder(t), "recording.h264")];
  const record = "-v error -f lavfi -i testsrc2=size=320x180:rate=8 -t 1 -profile:v baseline";
  execFileSync("ffmpeg", [...record.split(" "), "-f", "h264", file]);
  const json = { name: "Recording" };
  const screen = await desk.api(`agents/${desk.agent.id}/external-screens`, { json });
  const publish = (file, token) => load(t, "publish", file, screen.whip_url, "--token", token);

  const notVideo = await exited(publish(fileURLToPath(import.meta.url), screen.token), 2);
  assert.match(notVideo.stderr, /not raw H\.264/);
  assert.match((await exited(publish(file, "wrong"), 2)).stderr, /does not accept the token/);

  const publisher = publish(file, screen.token);
  await until("the publisher to connect", () => publisher.stderr.includes("Publishing"));
  const play = ["--whep", screen.whep_url, "--token", desk.token, "-n", "3", "-d", "2", "--json"];
  const { all, steady } = JSON.parse((await exited(load(t, ...play), 0)).stdout);
  assert.deepEqual([all.with_picture, all.decoded_size], [3, [320, 180]]);
  assert.ok(steady.packets.received > 0 && steady.packets.received < all.packets.received);
  assert.ok(steady.delay_ms.samples > 0 && steady.longest_gap_ms > 0);

  assert.equal((await publisher.stop("SIGINT")).code, 0);
  await until("the screen to be offline", async () => {
    const { items } = await desk.api("external-screens");
    return items[0].online === false;
  });
});

test("viewers beyond the session's limit fail with the setting to raise, and the rest watch", async (t) => {
  const [, tester] = await deskAndTester(t, { viewers_per_session: 2 });
  const run = await exited(tester("-n", "3", "-d", "1", "--no-time-code", "--json"), 1);
  assert.equal(JSON.parse(run.stdout).all.with_picture, 2);
  assert.match(run.stderr, /1 of 3 viewers failed.*viewers_per_session/);
});

test("a wrong token and a server that is not Deskside are each named", async (t) => {
  const desk = await up(t);
  const refused = await exited(load(t, desk.url, "--token", "not-the-token"), 2);
  assert.match(refused.stderr, /does not accept the token/);
  assert.doesNotMatch(refused.stderr, /not-the-token/);

  const other = createServer((socket) => socket.destroy());
  await new Promise((resolve) => other.listen(0, "127.0.0.1", resolve));
  t.after(() => other.close());
  const url = `http://127.0.0.1:${other.address().port}`;
  assert.match((await exited(load(t, url, "--token", "any"), 2)).stderr, /cannot reach http/);
});
