import assert from "node:assert/strict";
import { test } from "node:test";
import { controlled, Desk, initial, JOINED, message, problem, YOURS } from "./desk.mjs";
import { source } from "./source.mjs";

const { rates } = await source("computer/route/route.ts");
const { credentialsOf, withIce } = await source("computer/route/sdp.ts");
const { Watchdog } = await source("computer/route/watchdog.ts");

const types = (effects) => effects.map(({ type }) => type);
const RESTARTED = message("ice-restarted", { ice: {} });
const rejoin = (desk) => {
  desk.send({ type: "lost" });
  desk.wait(0.5);
  return types(desk.send(JOINED));
};

test("three seconds without a path move the picture to the socket, and that is remembered", () => {
  const desk = Desk.connecting();
  assert.deepEqual(desk.wait(2.5), []);
  assert.deepEqual(desk.wait(0.5), [
    { type: "pipe", quality: "sharp" },
    { type: "remember", blocked: true },
  ]);
  desk.send(message("piped"), { type: "frame" });
  assert.deepEqual([desk.phase, desk.state.control.channelOpen], ["live", true]);
  assert.deepEqual(rejoin(desk), ["pipe"]);
});

test("a slow network, checks that start late, or a path that is found, gets longer", () => {
  const slow = new Desk();
  slow.send({ type: "start" }, JOINED);
  slow.wait(1);
  slow.send(message("answer", { sdp: "v=0" }));
  const late = Desk.connecting();
  late.wait(1);
  late.send({ type: "path-sought" });
  const found = Desk.connecting();
  found.send({ type: "path-found" });
  for (const [desk, seconds] of [
    [slow, 7],
    [late, 3],
    [found, 12],
  ]) {
    assert.deepEqual(desk.wait(seconds - 0.5), []);
    assert.equal(desk.wait(0.5)[0].type, "pipe");
  }
});

test("a remembered block skips WebRTC until the person asks for it", () => {
  const desk = Object.assign(new Desk(), { state: initial(0, null, true) });
  assert.deepEqual(types(desk.send({ type: "start" }, JOINED)), ["join", "pipe"]);
  assert.deepEqual(desk.send(message("piped"), { type: "try-direct" }).slice(1), [
    { type: "remember", blocked: false },
    { type: "offer", quality: null },
  ]);
});

test("each reason for taking the socket is told apart", () => {
  const why = (...events) => {
    const desk = new Desk();
    desk.send({ type: "start" }, JOINED, ...events);
    return desk.state.detour;
  };
  const answer = (...addresses) =>
    message("answer", {
      sdp: addresses.map((at) => `a=candidate:1 1 udp 1 ${at} 7420 typ host\r\n`).join(""),
    });
  assert.equal(why(answer("127.0.0.1", "::1"), { type: "media-down" }), "loopback");
  assert.equal(why(answer("127.0.0.1", "192.0.2.1"), { type: "media-down" }), "blocked");
  assert.equal(why({ type: "no-webrtc" }), "no-webrtc");
  assert.equal(why(message("problem", { problem: problem("no-h264") })), "no-h264");
});

test("a lost path restarts ICE, and input waits for it", () => {
  const desk = Desk.live();
  desk.send({ type: "channel-up" }, controlled(YOURS));
  assert.deepEqual(types(desk.send({ type: "path-lost" })), ["restart-ice"]);
  assert.deepEqual(desk.send({ type: "input", input: { type: "reload" } }), []);
  assert.deepEqual(types(desk.send(RESTARTED)), ["accept"]);
  const sent = desk.send({ type: "media-up" }, { type: "channel-up" }, { type: "channel-up" });
  assert.deepEqual(types(sent.map(({ message }) => message)), ["refresh", "sync", "input"]);
});

test("a path or a connection that is back is live only once a frame has come by it", () => {
  for (const [events, asked] of [
    [[{ type: "path-lost" }, RESTARTED], ["send"]],
    [[{ type: "media-down" }, message("answer", { sdp: "v=0" })], []],
  ]) {
    const desk = Desk.live();
    desk.send(...events);
    assert.deepEqual(types(desk.send({ type: "media-up" })), asked);
    assert.equal(desk.phase, "reconnecting");
    desk.send({ type: "frame" });
    assert.equal(desk.phase, "live");
  }
});

test("a restart that is refused, unanswered or fruitless goes on to the next remedy", () => {
  const after = (...events) => {
    const desk = Desk.live();
    desk.send({ type: "path-lost" });
    return [desk, types([...desk.send(...events), ...desk.wait(3)])];
  };
  assert.deepEqual(after(message("problem", { problem: problem("not-found") }))[1], ["offer"]);
  assert.deepEqual(after()[1], ["leave"]);
  const [desk, effects] = after(RESTARTED);
  assert.deepEqual(effects, ["accept", "pipe"]);
  assert.deepEqual(rejoin(desk), ["offer"], "WebRTC has worked here, so it is tried again");
});

test("a quiet socket is asked for an echo, and given up if it stays quiet", () => {
  const watchdog = new Watchdog();
  const wait = (ticks) => Array.from({ length: ticks }, () => watchdog.tick()).filter(Boolean);
  assert.deepEqual(wait(19), ["ask"]);
  watchdog.heard();
  assert.deepEqual(wait(7), []);
  assert.deepEqual(wait(13), ["ask", "give-up"]);
});

test("a restart's credentials and candidates replace the old ones in every section", () => {
  const section = (mid) => `m=x\r\na=mid:${mid}\r\na=ice-ufrag:old\r\na=ice-pwd:older\r\n`;
  const ice = { ufrag: "new", password: "newer", candidates: ["candidate:2"] };
  const sdp = withIce(`${section(0)}a=candidate:1\r\n${section(1)}`, ice);
  assert.doesNotMatch(sdp, /old|candidate:1|[^\r]\n/);
  assert.match(sdp, /a=candidate:2\r\n.*a=mid:1/s);
  assert.deepEqual(credentialsOf(sdp), { ufrag: "new", password: "newer" });
});

test("rates come from two readings of one connection", () => {
  const read = (at, bytes, received, lost) => ({ at, bytes, packets: { received, lost } });
  const first = read(0, 1000, 10, 5);
  assert.deepEqual(rates(first, read(2000, 2000, 19, 6)), { bitsPerSecond: 4000, loss: 0.1 });
  assert.equal(rates(first, read(2000, 2000, 19, 4)).loss, 0);
  assert.equal(rates(first, read(2000, 10, 1, 0)), null);
});
