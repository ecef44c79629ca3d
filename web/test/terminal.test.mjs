import assert from "node:assert/strict";
import { test } from "node:test";
import { source } from "./source.mjs";

const { Feed, MAX_TYPED_CHARS } = await source("terminal/feed.ts");

const screen = (seq) => ({ type: "screen", seq, cols: 80, rows: 24 });
const stdout = (seq) => ({ type: "stdout", seq, data: "x" });

function attached() {
  const seen = { now: 0, sent: [], drawn: [], lost: [], timers: [] };
  const feed = new Feed({
    now: () => seen.now,
    later: (act) => seen.timers.push(act),
    send: (frame) => seen.sent.push(frame),
    draw: ({ seq }, drawn) => [seen.drawn.push(seq), drawn()],
    lost: (why) => seen.lost.push(why),
  });
  feed.update(true, false);
  feed.receive(screen(1));
  assert.deepEqual(seen.sent.splice(0), [{ type: "attach" }, { type: "ack", seq: 1 }]);
  return { feed, seen };
}

test("a missed frame, or silence, makes the terminal attach again", () => {
  const { feed, seen } = attached();
  for (const seq of [2, 3, 5, 6]) feed.receive(stdout(seq));
  for (const act of seen.timers) act();
  feed.update(true, false);
  assert.deepEqual(seen.sent.splice(0), [{ type: "ack", seq: 3 }, { type: "attach" }]);
  feed.receive(screen(7));
  assert.deepEqual(seen.drawn, [1, 2, 3, 7]);
  for (seen.now of [2999, 3000]) feed.update(true, false);
  assert.deepEqual(seen.sent, [{ type: "attach" }]);
});

test("typing waits for the grant, but not for long, and is cut between characters", () => {
  const { feed, seen } = attached();
  const text = `a${"😀".repeat(1500)}`;
  feed.type(text);
  assert.deepEqual(seen.sent, []);
  feed.update(true, true);
  const parts = seen.sent.splice(0).map(({ data }) => data);
  assert.equal(parts.join(""), text);
  assert.ok(parts.every((part) => part.isWellFormed() && Buffer.byteLength(part) <= 4096));

  feed.type("x".repeat(MAX_TYPED_CHARS + 1));
  feed.update(false, true);
  feed.type("late");
  seen.now = 5000;
  feed.update(false, true);
  assert.deepEqual([seen.lost, seen.sent], [["too-long", "stale"], []]);
});
