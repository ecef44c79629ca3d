import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { source } from "./source.mjs";

const { newFormat, typeOf, unitsOf } = await source("computer/player/h264.ts");
const { fragment, header } = await source("computer/player/mp4.ts");

const ffmpeg = (args, input) => execFileSync("ffmpeg", `-v error ${args}`.split(" "), { input });
const encode = (size, options) =>
  ffmpeg(
    `-f lavfi -i testsrc=s=${size} -frames:v 4 -c:v libx264 -bf 0 -aud 1 ${options} -f h264 -`,
  );
const pixels = (format, input) =>
  ffmpeg(`-f ${format} -i - -fps_mode passthrough -f md5 -`, input).toString();

for (const [width, height, options] of [
  [200, 114, "-pix_fmt yuv420p -profile:v baseline"],
  [176, 100, "-pix_fmt yuv420p -profile:v high -flags +ildct -x264-params cqm=jvt"],
  [99, 51, "-pix_fmt yuv444p"],
]) {
  test(`H.264 made with ${options} is measured, and decodes the same from MP4`, () => {
    const stream = encode(`${width}x${height}`, options);
    const frames = [];
    for (const unit of unitsOf(new Uint8Array(stream))) {
      if (typeOf(unit) === 9) frames.push([]);
      frames.at(-1).push(unit);
    }
    const format = newFormat(frames[0], null);
    assert.deepEqual([format.width, format.height], [width, height]);
    assert.equal(newFormat(frames[0], format), null);
    const file = [header(format), ...frames.map((units, n) => fragment(units, n, 50))];
    assert.equal(pixels("mp4", Buffer.concat(file)), pixels("h264", stream));
  });
}

test("any bytes are split into units, and read as a format or refused", () => {
  let seed = 1;
  const next = () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed >>> 24;
  };
  for (let round = 0; round < 5000; round++) {
    const noise = Array.from({ length: next() % 40 }, () => (next() < 90 ? next() % 4 : next()));
    const units = unitsOf(Uint8Array.from([0, 0, 1, 7, ...noise]));
    for (const unit of units) assert.ok(!Buffer.from(unit).includes("\0\0\x01") && unit.at(-1));
    try {
      assert.match(newFormat(units, null).codec, /^avc1\.[\da-f]{6}$/);
    } catch (error) {
      assert.ok(error instanceof RangeError, error);
    }
  }
});
