// Fragmented MP4 (ISO/IEC 14496-12) with one H.264 track, as Media Source Extensions take it.

import { type Bytes, type Format, typeOf, UNIT } from "./h264.ts";

type Part = ArrayLike<number>;

const TRACK = 1;
const PER_SECOND = 1000;

const u16 = (...values: number[]): number[] => values.flatMap((n) => [(n >>> 8) & 255, n & 255]);
const u32 = (...values: number[]): number[] => values.flatMap((n) => u16(n >>> 16, n));
const zeros = (count: number): Part => new Uint8Array(count);
const letters = (words: string): Part => new TextEncoder().encode(words);
const IDENTITY = u32(0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000);

function join(parts: Part[]): Bytes {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

function box(name: string, ...parts: Part[]): Bytes {
  const size = parts.reduce((sum, part) => sum + part.length, 8);
  return join([u32(size), letters(name), ...parts]);
}

function sampleEntry({ width, height, sps, pps }: Format): Bytes {
  const sized = (unit: Bytes) => join([u16(unit.length), unit]);
  const sets = [[0xff, 0xe1], sized(sps), [pps.length], ...pps.map(sized)];
  const picture = [u16(width, height), u32(72 << 16, 72 << 16, 0), u16(1), zeros(32), u16(24, -1)];
  const config = box("avcC", [1], sps.subarray(1, 4), ...sets);
  return box("avc1", zeros(6), u16(1), zeros(16), ...picture, config);
}

/** It states no duration, which makes Chromium show each frame without waiting for the next. */
export function header(format: Format): Bytes {
  const samples = box(
    "stbl",
    box("stsd", u32(0, 1), sampleEntry(format)),
    ...["stts", "stsc", "stco"].map((name) => box(name, zeros(8))),
    box("stsz", zeros(12)),
  );
  const place = box("dinf", box("dref", u32(0, 1), box("url ", u32(1))));
  const media = box(
    "mdia",
    box("mdhd", u32(0, 0, 0, PER_SECOND, 0), u16(0x55c4, 0)),
    box("hdlr", zeros(8), letters("vide"), zeros(13)),
    box("minf", box("vmhd", u32(1, 0, 0)), place, samples),
  );
  const size = u16(format.width, 0, format.height, 0);
  const movie = box(
    "moov",
    box("mvhd", u32(0, 0, 0, PER_SECOND, 0, 0x10000, 1 << 24, 0, 0), IDENTITY, zeros(24), u32(2)),
    box("trak", box("tkhd", u32(3, 0, 0, TRACK), zeros(24), IDENTITY, size), media),
    box("mvex", box("trex", u32(0, TRACK, 1, 0, 0, 0))),
  );
  return join([box("ftyp", letters("iso5"), u32(0), letters("iso5avc1")), movie]);
}

/** The frame at `index`, counted from 0, where every frame lasts `frameMs`. */
export function fragment(units: Bytes[], index: number, frameMs: number): Bytes {
  const isKeyframe = units.some((unit) => typeOf(unit) === UNIT.keyframe);
  const data = box("mdat", ...units.flatMap((unit) => [u32(unit.length), unit]));
  const [start, flags] = [index * frameMs, isKeyframe ? 0x2000000 : 0x1010000];
  const describe = (offset: number) =>
    box(
      "moof",
      box("mfhd", u32(0, index + 1)),
      box(
        "traf",
        box("tfhd", u32(0x20000, TRACK)),
        box("tfdt", u32(1 << 24, Math.floor(start / 2 ** 32), start)),
        box("trun", u32(0x701, 1, offset, frameMs, data.length - 8, flags)),
      ),
    );
  return join([describe(describe(0).length + 8), data]);
}
