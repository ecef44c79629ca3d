import assert from "node:assert/strict";
import { test } from "node:test";
import { Desk, JOINED, problem } from "./desk.mjs";
import { source } from "./source.mjs";

const { hasPassed, holdBack } = await source("computer/obstacles.ts");
const { keepOrder } = await source("computer/roster.ts");

const roster = ({ node, agent, stop = null } = {}) => ({
  agent: { node_id: "n1", browser_state: "running", ...agent },
  nodes: [{ id: "n1", may_watch: true, screen: null, terminal: null, ...node }],
  stop,
});
const refused = (code) => ({ kind: "refused", problem: problem(code) });
const ended = (reason) => ({ kind: "ended", reason });
const ASLEEP = { agent: { browser_state: "asleep" } };

test("a view opens again by itself only once its obstacle has gone", () => {
  const passing = [refused("node-offline"), refused("fleet-stopped"), ended("node-unavailable")];
  for (const why of passing) {
    assert.equal(hasPassed(why, roster(), "n1", "screen"), true);
    assert.equal(
      hasPassed(why, roster({ node: { terminal: "no-terminal" } }), "n1", "screen"),
      true,
    );
    for (const still of [
      { stop: {} },
      { node: { screen: "paused" } },
      { node: { may_watch: false } },
    ]) {
      assert.equal(hasPassed(why, roster(still), "n1", "screen"), false);
    }
    assert.equal(hasPassed(why, roster(), "removed", "screen"), false);
  }
});

test("a view of a screen that is not offered opens once it is, or once the agent has another", () => {
  const passed = (screen, desktop) => {
    const now = roster({ agent: { screen }, node: { capabilities: { desktop } } });
    return hasPassed(refused("screen-unavailable"), now, "n1", "screen");
  };
  assert.equal(passed("desktop", false), false);
  assert.equal(passed("desktop", true), true);
  assert.equal(passed("browser", false), true);
});

test("a view that a person or a limit ended stays ended", () => {
  const reasons = ["closed-by-user", "session-ceiling", "stopped", "access-revoked", "stalled"];
  for (const why of [
    ...reasons.map(ended),
    refused("node-session-limit"),
    refused("rate-limited"),
  ]) {
    assert.equal(hasPassed(why, roster(), "n1", "screen"), false);
  }
});

test("a sleeping browser is not woken by a look at its page", () => {
  assert.deepEqual(holdBack(roster(ASLEEP), "n1", "screen"), { kind: "asleep" });
  assert.equal(hasPassed({ kind: "asleep" }, roster(ASLEEP), "n1", "screen"), false);
  assert.equal(hasPassed({ kind: "asleep" }, roster(), "n1", "screen"), true);
  assert.equal(holdBack(roster(ASLEEP), "n1", "terminal"), null);
  assert.equal(holdBack(roster({ ...ASLEEP, node: { screen: "offline" } }), "n1", "screen"), null);
});

test("sockets that never open are named, whether they are refused or held", () => {
  for (const fail of [(desk) => desk.send({ type: "lost" }), (desk) => desk.wait(12)]) {
    const desk = new Desk();
    desk.send({ type: "start" });
    for (let attempt = 0; attempt < 3; attempt++) {
      assert.equal(desk.phase, "connecting");
      desk.send({ type: "ticketed" });
      fail(desk);
      desk.wait(0.5);
    }
    assert.deepEqual(desk.why, { kind: "no-socket" });
  }
});

test("sockets that open and then drop are not blamed on a proxy", () => {
  const desk = new Desk();
  desk.send({ type: "start" });
  for (let attempt = 0; attempt < 5; attempt++) {
    desk.send({ type: "ticketed" }, JOINED, { type: "lost" });
    desk.wait(3);
  }
  assert.equal(desk.phase, "connecting");
});

test("an open picker keeps its order as computers report, come and go", () => {
  const nodes = (ids, online) => [...ids].map((id) => ({ id, online }));
  assert.deepEqual(keepOrder(nodes("abc", false), nodes("ecda", true)), nodes("aced", true));
});
