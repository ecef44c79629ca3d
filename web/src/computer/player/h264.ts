// As much of H.264's syntax as it takes to set a decoder up.

export type Bytes = Uint8Array<ArrayBuffer>;

export const UNIT = { keyframe: 5, sps: 7, pps: 8 } as const;
export const typeOf = (unit: Bytes): number => (unit[0] ?? 0) & 31;

/** A player that is this many frames behind starts again. */
export const MAX_BEHIND = 1024;

/** The NAL units of a frame in Annex B form, without their start codes. */
export function unitsOf(frame: Bytes): Bytes[] {
  const starts: number[] = [];
  for (let at = frame.indexOf(1, 2); at >= 0; at = frame.indexOf(1, at + 1)) {
    if (frame[at - 1] === 0 && frame[at - 2] === 0) starts.push(at + 1);
  }
  return starts.flatMap((start, n) => {
    let end = (starts[n + 1] ?? frame.length + 1) - 1;
    while (end > start && frame[end - 1] === 0) end--;
    return end > start ? [frame.subarray(start, end)] : [];
  });
}

export interface Format {
  /** As RFC 6381 writes it. */
  codec: string;
  width: number;
  height: number;
  sps: Bytes;
  pps: Bytes[];
}

/** The format that these units announce, if they do and it is not `current`. */
export function newFormat(units: Bytes[], current: Format | null): Format | null {
  const sps = units.find((unit) => typeOf(unit) === UNIT.sps);
  const pps = units.filter((unit) => typeOf(unit) === UNIT.pps);
  if (!sps || (current && `${[sps, pps]}` === `${[current.sps, current.pps]}`)) return null;
  const profile = Array.from(sps.subarray(1, 4), (byte) => byte.toString(16).padStart(2, "0"));
  return { codec: `avc1.${profile.join("")}`, ...sizeOf(sps), sps, pps };
}

class Bits {
  readonly #bytes: Bytes;
  #at = 0;

  constructor(unit: Bytes) {
    this.#bytes = unit.filter((byte, n) => byte !== 3 || unit[n - 1] !== 0 || unit[n - 2] !== 0);
  }

  read(count = 1): number {
    let value = 0;
    for (const end = this.#at + count; this.#at < end; this.#at++) {
      const byte = this.#bytes[this.#at >> 3];
      if (byte === undefined) throw new RangeError("The parameter set is cut short");
      value = value * 2 + ((byte >> (7 - (this.#at & 7))) & 1);
    }
    return value;
  }

  /** An Exp-Golomb code. */
  number(): number {
    let zeros = 0;
    while (!this.read()) zeros++;
    return 2 ** zeros - 1 + this.read(zeros);
  }

  skipNumbers(count: number): void {
    for (let n = 0; n < count; n++) this.number();
  }
}

/** Follows section 7.3.2.1.1 as far as the cropping. */
function sizeOf(sps: Bytes): { width: number; height: number } {
  const bits = new Bits(sps);
  const profile = (bits.read(32) >> 16) & 255;
  bits.number();
  const chroma = [66, 77, 88].includes(profile) ? 1 : readHighProfile(bits);
  bits.number();
  const pictureOrder = bits.number();
  if (pictureOrder === 0) bits.number();
  if (pictureOrder === 1) {
    bits.read();
    bits.skipNumbers(2);
    bits.skipNumbers(bits.number());
  }
  bits.number();
  bits.read();
  const [columns, rows] = [bits.number() + 1, bits.number() + 1];
  const fields = bits.read() ? 1 : 2;
  bits.read(fields);
  const cropped = bits.read();
  const crop = () => (cropped ? bits.number() + bits.number() : 0);
  return {
    width: columns * 16 - crop() * (chroma === 1 || chroma === 2 ? 2 : 1),
    height: fields * (rows * 16 - crop() * (chroma === 1 ? 2 : 1)),
  };
}

/** Returns the chroma format. */
function readHighProfile(bits: Bits): number {
  const chroma = bits.number();
  if (chroma === 3) bits.read();
  bits.skipNumbers(2);
  bits.read();
  const lists = bits.read() * (chroma === 3 ? 12 : 8);
  for (let list = 0; list < lists; list++) {
    let left = bits.read() * (list < 6 ? 16 : 64);
    for (let scale = 8; left > 0 && scale !== 0; left--) {
      const code = bits.number();
      scale = (scale + (code % 2 ? (code + 1) / 2 : -code / 2)) & 255;
    }
  }
  return chroma;
}
