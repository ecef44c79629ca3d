import assert from "node:assert/strict";
import { test } from "node:test";
import { Desk, JOINED, message, problem, readings, TIMING, view } from "./desk.mjs";

const SEEDS = 300;
const STEPS = 150;

/** Plays the network around the machine, and checks that each effect makes sense there. */
class World {
  desk = new Desk();
  /** "closed", "opening" or "open". */
  socket = "closed";
  /** "none", "offered", "restarted", "answered", "piped" or "up". */
  peer = "none";

  constructor(seed) {
    this.seed = seed;
    this.send({ type: "start" });
  }

  pick(choices) {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return choices[Math.floor((this.seed / 2 ** 32) * choices.length)];
  }

  send(event) {
    const { state } = this.desk;
    const copy = JSON.stringify(state);
    if (event === JOINED) this.socket = "open";
    if (event.type === "media-up" && this.peer === "answered") this.peer = "up";
    for (const effect of this.desk.send(event)) this.perform(effect);
    assert.equal(JSON.stringify(state), copy, "the old state is left as it was");
    if (this.desk.phase === "stopped") assert.equal(this.socket + this.peer, "closednone");
    if (this.desk.phase === "live") assert.equal(this.socket + this.peer, "openup");
  }

  perform({ type }) {
    if (type === "leave") Object.assign(this, { socket: "closed", peer: "none" });
    else if (type === "join") {
      assert.equal(this.socket, "closed", "one socket at a time");
      this.socket = "opening";
    } else if (type !== "end") assert.equal(this.socket, "open", `${type} needs a socket`);
    if (type === "offer") {
      assert.notEqual(this.peer, "offered", "two offers would confuse their answers");
      this.peer = "offered";
    }
    if (type === "accept") {
      assert.match(this.peer, /offered|restarted/);
      this.peer = "answered";
    }
    if (type === "pipe") {
      assert.notEqual(this.peer, "piped", "two pipes would confuse their frames");
      this.peer = "piped";
    }
    if (type === "restart-ice" || type === "open-pipe") {
      assert.equal(this.peer, type === "open-pipe" ? "piped" : "up");
      this.peer = type === "open-pipe" ? "up" : "restarted";
    }
  }

  tick(ms) {
    this.desk.now += ms;
    this.send({ type: "tick" });
  }

  /** What a healthy network does next. */
  progress() {
    if (this.socket === "closed") return { type: "tick" };
    if (this.socket === "opening") return JOINED;
    if (this.peer === "offered") return message("answer", { sdp: "v=0" });
    if (this.peer === "restarted") return message("ice-restarted", { ice: {} });
    if (this.peer === "piped") return message("piped");
    return { type: this.peer === "answered" ? "media-up" : "frame" };
  }

  mishap() {
    const quality = () => this.pick(readings.QUALITIES);
    const code = this.pick(["unavailable", "not-found", "viewer-limit", "rate-limited", "no-h264"]);
    const events = [
      ...["start", "refresh", "end", "online", "try-direct"].map((type) => ({ type })),
      { type: "choose", quality: quality() },
      { type: "visibility", hidden: this.pick([true, false]) },
    ];
    if (this.socket !== "closed") events.push({ type: "lost" });
    if (this.socket === "opening") events.push({ type: "refused", problem: problem(code) });
    if (this.socket === "open") {
      events.push(
        view(quality(), quality()),
        message("problem", { problem: problem(code) }),
        message("ended", { reason: "error" }),
        ...["media-down", "media-up", "packets", "path-sought", "path-found", "path-lost"].map(
          (type) => ({
            type,
          }),
        ),
      );
    }
    return this.pick(events);
  }
}

function afterAnyHistory(check) {
  for (let seed = 1; seed <= SEEDS; seed++) {
    try {
      const world = new World(seed * 7919);
      for (let steps = 0; steps < STEPS; steps++) {
        world.pick([
          () => world.send(world.progress()),
          () => world.send(world.progress()),
          () => world.send(world.mishap()),
          () => world.tick(world.pick([500, 500, 4000, 4000, 600_000])),
        ])();
      }
      world.send({ type: "visibility", hidden: false });
      check(world);
    } catch (cause) {
      throw new Error(`Seed ${seed}: ${cause.message}`, { cause });
    }
  }
}

test("whatever came before, silence ends in a message and never in endless waiting", () => {
  afterAnyHistory((world) => {
    for (let ms = 0; ms < TIMING.giveUp; ms += 500) world.tick(500);
    assert.equal(world.desk.phase, "stopped");
  });
});

test("whatever came before, a healthy network and at most one Reconnect bring the picture back", () => {
  afterAnyHistory((world) => {
    let clicks = 0;
    for (let ms = 0; ms < 10_000; ms += 500) {
      if (world.desk.phase === "stopped") {
        clicks += 1;
        world.send({ type: "start" });
      }
      world.send(world.progress());
      world.tick(500);
    }
    assert.equal(world.desk.phase, "live");
    assert.ok(clicks <= 1);
  });
});
