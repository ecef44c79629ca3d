// How many columns a character takes. xterm.js's own table predates wide emoji, so it would draw
// the rest of such a line a column away from where the program and the node's model put it.

import type { IUnicodeVersionProvider } from "@xterm/xterm";

const NONE = /[\p{Mn}\p{Me}\p{Cf}]|[\u1160-\u11ff]/u;
/** Half of a flag is an emoji, and takes one column. */
const EMOJI = /(?!\p{Regional_Indicator})\p{Emoji_Presentation}/u;
const EAST_ASIAN = [
  [0x1100, 0x115f],
  [0x2329, 0x232a],
  [0x2e80, 0x303e],
  [0x3041, 0xa4cf],
  [0xa960, 0xa97f],
  [0xac00, 0xd7a3],
  [0xf900, 0xfaff],
  [0xfe10, 0xfe19],
  [0xfe30, 0xfe6f],
  [0xff00, 0xff60],
  [0xffe0, 0xffe6],
  [0x16fe0, 0x1b2ff],
  [0x1f200, 0x1f265],
  [0x20000, 0x3fffd],
] as const;

function wcwidth(code: number): 0 | 1 | 2 {
  if (code < 0x20 || (code >= 0x7f && code < 0xa0)) return 0;
  if (code < 0x300) return 1;
  const character = String.fromCodePoint(code);
  if (NONE.test(character)) return 0;
  const isEastAsian = EAST_ASIAN.some(([first, last]) => code >= first && code <= last);
  return isEastAsian || EMOJI.test(character) ? 2 : 1;
}

export const WIDTHS: IUnicodeVersionProvider = {
  version: "current",
  wcwidth,
  // Bit 0 joins a character to the cell before it, and the next two are that cell's width.
  charProperties(code, preceding) {
    const width = wcwidth(code);
    const before = preceding & 0b110;
    return width === 0 && before > 0 ? before | 1 : width << 1;
  },
};
