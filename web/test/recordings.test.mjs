import assert from "node:assert/strict";
import { test } from "node:test";
import { source } from "./source.mjs";

const { nextPiece, parseCast } = await source("recordings/cast.ts");
const { marksOf, stamp } = await source("recordings/facts.ts");

const castOf = (...lines) =>
  parseCast([{ version: 2, width: 80, height: 24 }, ...lines].map(JSON.stringify).join("\n"));

/** What reaches the terminal on the way to `ms`, and how many events are then drawn. */
function draw(cast, drawn, ms) {
  const frames = [];
  for (let piece = nextPiece(cast, drawn, ms); piece; piece = nextPiece(cast, drawn, ms)) {
    frames.push(piece[0].data ?? `${piece[0].type} ${piece[0].cols}`);
    drawn = piece[1];
  }
  return [frames, drawn];
}

test("a terminal's recording goes on from where it is, and starts again to go back", () => {
  const cast = castOf([0, "o", "a"], [1, "o", "b"], [2, "r", "100x30"], [3, "o", "c"]);
  assert.deepEqual(draw(cast, 0, 1500), [["screen 80", "ab"], 3]);
  assert.deepEqual(draw(cast, 3, 1900), [[], 3]);
  assert.deepEqual(draw(cast, 3, 9000), [["resize 100", "c"], 5]);
  assert.deepEqual(draw(cast, 5, 500), [["screen 80", "a"], 2]);
});

test("a flood of output is drawn in pieces, and none is lost", () => {
  const cast = castOf(...Array.from({ length: 40 }, () => [1, "o", "y".repeat(50_000)]));
  const [[, ...pieces]] = draw(cast, 0, 1000);
  assert.equal(pieces.join("").length, 2_000_000);
  assert.ok(pieces.every(({ length }) => length < 400_000));
});

test("what is no asciicast is refused, and what is no event is passed over", () => {
  for (const file of ["", "<html>", "null", '{"width":1e9,"height":24}']) {
    assert.equal(parseCast(file), null, file);
  }
  const header = '{"width":80,"height":24}';
  const cast = parseCast(`${header}\n[1,"r","0x0"]\n[1,"i","x"]\n7\n[1,"o","kept"]\n[2,"o","cu`);
  assert.deepEqual(draw(cast, 0, 5000)[0], ["screen 80", "kept"]);
});

test("spans of control are marked where they fall within the recording", () => {
  const at = (seconds) => seconds && new Date(seconds * 1000).toISOString();
  const span = (from, to) => ({
    person: { name: "Priya" },
    started_at: at(from),
    ended_at: at(to),
  });
  const spans = [span(10, 20), span(90, 110), span(120, 130), span(150, null), span(500, null)];
  const marks = marksOf({ started_at: at(100), duration_ms: 100_000, spans });
  assert.deepEqual(
    marks.map(({ from, to }) => `${stamp(from)} ${stamp(to)}`),
    ["00:00 00:10", "00:20 00:30", "00:50 01:40"],
  );
  assert.equal(stamp(3_672_000), "1:01:12");
});
