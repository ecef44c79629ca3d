import assert from "node:assert/strict";
import { test } from "node:test";
import { Desk, JOINED, message, problem, readings, view } from "./desk.mjs";

const REFRESH = { type: "send", message: { type: "refresh" } };
const LEAVE = { type: "leave" };

test("it joins, offers, accepts the answer, and is live at the first frame", () => {
  const desk = new Desk();
  assert.deepEqual(desk.send({ type: "start" }), [{ type: "join", session: null }]);
  assert.deepEqual(desk.send(JOINED), [{ type: "offer", quality: null }]);
  assert.deepEqual(desk.send(message("answer", { sdp: "v=0" })), [
    { type: "accept", answer: "v=0" },
  ]);
  desk.send({ type: "media-up" });
  assert.equal(desk.phase, "connecting");
  desk.send({ type: "frame" });
  assert.equal(desk.phase, "live");
});

test("with no picture it says so at 20 seconds and gives up at 40", () => {
  const desk = Desk.connecting();
  desk.send({ type: "media-up" });
  desk.wait(19.5);
  assert.equal(readings.isSlowToStart(desk.state), false);
  desk.wait(0.5);
  assert.equal(readings.isSlowToStart(desk.state), true);
  assert.deepEqual(desk.wait(19.5), []);
  assert.deepEqual(desk.wait(0.5), [LEAVE]);
  assert.deepEqual(desk.why, { kind: "ended", reason: "abandoned" });
});

test("a stall shows at 6 seconds, is refreshed once at 20, and stops at 45", () => {
  const desk = Desk.live();
  desk.wait(5.5);
  assert.equal(desk.phase, "live");
  desk.wait(0.5);
  assert.equal(desk.phase, "stalled");
  assert.equal(readings.frameAgeSeconds(desk.state), 6);
  assert.deepEqual(desk.wait(13.5), []);
  assert.deepEqual(desk.wait(0.5), [REFRESH]);
  assert.deepEqual(desk.wait(24.5), []);
  desk.wait(0.5);
  assert.deepEqual(desk.why, { kind: "ended", reason: "stalled" });
});

test("a frame ends a stall, and the next stall gets its own refresh", () => {
  const desk = Desk.live();
  desk.wait(30);
  desk.send({ type: "frame" });
  assert.equal(desk.phase, "live");
  assert.deepEqual(desk.wait(30), [REFRESH]);
});

test("ten minutes hidden or asleep do not count as a stall", () => {
  const hidden = Desk.live();
  hidden.send({ type: "visibility", hidden: true });
  assert.deepEqual(hidden.wait(600, 1), []);
  hidden.send({ type: "visibility", hidden: false });
  const asleep = Desk.live();
  assert.deepEqual(asleep.wait(600, 600), []);
  for (const desk of [hidden, asleep]) {
    assert.equal(desk.phase, "live");
    desk.wait(6);
    assert.equal(desk.phase, "stalled");
    assert.equal(readings.frameAgeSeconds(desk.state), 606);
  }
});

test("a dropped socket rejoins the same session at the same quality", () => {
  const desk = Desk.live();
  desk.send({ type: "choose", quality: "steady" }, view("steady"));
  assert.deepEqual(desk.send({ type: "lost" }), [LEAVE]);
  assert.equal(desk.phase, "reconnecting");
  assert.deepEqual(desk.wait(0.5), [{ type: "join", session: "s1" }]);
  assert.deepEqual(desk.send(JOINED), [{ type: "offer", quality: "steady" }]);
});

test("a session that lapsed during a drop is replaced, but one that was ended is not", () => {
  const rejoin = (reason) => {
    const desk = Desk.live();
    desk.send({ type: "lost" });
    desk.wait(0.5);
    desk.send({ type: "refused", problem: problem("session-ended", { reason }) });
    return desk.wait(3);
  };
  assert.deepEqual(rejoin("no-viewer"), [{ type: "join", session: null }]);
  assert.deepEqual(rejoin("node-unavailable"), [{ type: "join", session: null }]);
  assert.deepEqual(rejoin("closed-by-user"), []);
});

test("a node that is moving to another server is waited for, but not for long", () => {
  const desk = Desk.live();
  desk.send({ type: "lost" });
  let tries = 0;
  while (desk.wait(3).some(({ type }) => type === "join")) {
    tries += 1;
    desk.send({ type: "refused", problem: problem("node-offline") });
  }
  assert.deepEqual([tries, desk.state.link.why.problem.code], [6, "node-offline"]);
});

test("lost media is offered again on the same socket", () => {
  const desk = Desk.live();
  assert.deepEqual(desk.send({ type: "media-down" }), [{ type: "offer", quality: "sharp" }]);
});

test("a server that stays away is retried ever more slowly, then named", () => {
  const desk = Desk.live();
  desk.send({ type: "lost" });
  const attempts = [];
  while (desk.phase !== "stopped") {
    if (desk.wait(0.5).some(({ type }) => type === "join")) {
      attempts.push(desk.now);
      desk.send({ type: "lost" });
    }
  }
  assert.deepEqual(attempts.slice(0, 6), [500, 1000, 2000, 4000, 7000, 10_000]);
  assert.deepEqual(desk.why, { kind: "unreachable" });
  assert.deepEqual(desk.send({ type: "online" }), [{ type: "join", session: null }]);
});

test("video that never decodes is a missing codec", () => {
  const mute = Desk.connecting();
  mute.send({ type: "media-up" }, { type: "packets" });
  mute.wait(40);
  assert.deepEqual(mute.why, { kind: "undecodable" });
});

test("a refused offer stops the view, and a refused refresh is only a passing note", () => {
  const desk = new Desk();
  desk.send({ type: "start" }, JOINED, message("problem", { problem: problem("bad-offer") }));
  assert.equal(desk.why.problem.code, "bad-offer");
  const live = Desk.live();
  live.send(message("problem", { problem: problem("rate-limited") }));
  assert.deepEqual([live.phase, live.state.note.text], ["live", "rate-limited"]);
  live.wait(6);
  assert.equal(live.state.note, null);
});

test("Reconnect after a restart of the node opens a fresh session", () => {
  const desk = Desk.live();
  desk.send(message("ended", { reason: "node-restarted" }));
  assert.deepEqual(desk.wait(60), []);
  assert.deepEqual(desk.send({ type: "start" }), [{ type: "join", session: null }]);
});

test("a quality picked before the socket opens is sent when it does", () => {
  const desk = new Desk();
  desk.send({ type: "start" }, { type: "choose", quality: "smooth" });
  assert.deepEqual(desk.send(JOINED), [
    { type: "offer", quality: "smooth" },
    { type: "send", message: { type: "quality", quality: "smooth" } },
  ]);
});

test("only a tier below the chosen one reads as lowered", () => {
  const desk = Desk.live();
  const shown = () => Object.values(readings.quality(desk.state));
  desk.send(view("sharp", "steady"));
  assert.deepEqual(shown(), ["sharp", "steady", true]);
  desk.send({ type: "choose", quality: "smooth" });
  assert.deepEqual(shown(), ["smooth", "smooth", false]);
  desk.send(view("smooth", "sharp"));
  assert.deepEqual(shown(), ["smooth", "smooth", false]);
});

test("the clock is the node's, runs between reports, and is stale after ten seconds", () => {
  const desk = Desk.live();
  const clock = { unix_ms: Date.UTC(2026, 0, 1, 18, 29, 58), utc_offset_seconds: 19_800 };
  desk.send(message("tick", { clock, bytes: 0 }));
  desk.wait(3);
  assert.deepEqual(readings.nodeClock(desk.state), { time: "00:00:01", stale: false });
  desk.wait(7.5);
  assert.deepEqual(readings.nodeClock(desk.state), { time: "00:00:08", stale: true });
});

test("a message from a newer server is ignored", () => {
  const desk = Desk.live();
  assert.deepEqual(desk.send(message("hologram")), []);
  assert.equal(desk.phase, "live");
});
