import assert from "node:assert/strict";
import { test } from "node:test";
import { controlled, Desk, JOINED, message, view, YOURS } from "./desk.mjs";
import { source } from "./source.mjs";

const { Meter } = await source("computer/meter.ts");
const { ceiling, quantile } = await source("health/plots.ts");

const totals = (received = 0, lost = 0) => ({ route: "udp", packets: { received, lost } });
const key = (down) => ({ type: "input", input: { type: "key", down } });

/** A page that got its first picture after 1.5 s. */
class Metered extends Desk {
  meter = new Meter();

  constructor() {
    super();
    this.send({ type: "start" }, JOINED, view("sharp"), message("answer", { sdp: "v=0" }));
    this.wait(1.5);
    this.send({ type: "media-up" }, { type: "channel-up" }, { type: "frame" });
    this.first = this.meter.report(totals());
  }

  send(...events) {
    return events.flatMap((event) => {
      const before = this.state;
      const effects = super.send(event);
      this.meter.follow(before, this.state);
      return effects;
    });
  }
}

test("the first picture is reported once, and a stall for as long as the page shows one", () => {
  const desk = new Metered();
  assert.equal(desk.first.first_frame_ms, 1500);
  desk.wait(10);
  desk.send({ type: "frame" });
  desk.wait(2);
  const { first_frame_ms, stalls, stalled_ms, watched_ms } = desk.meter.report(null);
  assert.deepEqual([first_frame_ms, stalls, stalled_ms, watched_ms], [null, 1, 4000, 12_000]);
});

test("a page that is hidden, asleep or on the terminal has nothing to report", () => {
  for (const [away, every] of [
    [[{ type: "visibility", hidden: true }], 1],
    [[{ type: "channel", channel: "terminal" }], 1],
    [[], 30],
  ]) {
    const desk = new Metered();
    desk.send(...away);
    desk.wait(30, every);
    assert.equal(desk.meter.report(totals()), null);
  }
});

test("a take-over is timed, and then one press at a time, up to the server's bound", () => {
  const desk = new Metered();
  const { meter } = desk;
  desk.send({ type: "take" });
  desk.wait(0.5);
  desk.send(controlled(YOURS));
  assert.equal(meter.tag(key(false), 0).id, undefined);
  for (let now = 0; now < 2000; now += 100) {
    const { id } = meter.tag(key(true), now);
    assert.equal(meter.tag(key(true), now + 1).id, undefined);
    meter.heard({ type: "done", id: 1 }, now + 5);
    if (id) meter.heard({ type: "done", id }, now + 30);
  }
  const report = meter.report(totals());
  assert.deepEqual([report.take_over_ms, report.inputs_ms], [500, Array(8).fill(30)]);
});

test("each packet is counted once, over resends and new connections", () => {
  const desk = new Metered();
  const counted = (...counts) => {
    desk.wait(1);
    const { packets, packets_lost } = desk.meter.report(totals(...counts));
    return [packets, packets_lost];
  };
  assert.deepEqual(counted(100, 3), [100, 3]);
  assert.deepEqual(counted(150, 1), [50, 0]);
  assert.deepEqual(counted(200, 4), [50, 1]);
  desk.meter.rerouted();
  assert.deepEqual(counted(20, 1), [20, 1]);
});

test("plots estimate a quantile within its bucket, on an axis with round numbers", () => {
  const bounds = [10, 20, 40];
  assert.equal(quantile(0.5, [], bounds), null);
  assert.equal(quantile(0.5, [0, 0, 4], bounds), 30);
  assert.equal(quantile(0.95, [1, 0, 0, 9], bounds), 40);
  assert.deepEqual([4, 5, 100, 101, 850].map(ceiling), [4, 6, 100, 200, 1000]);
});
