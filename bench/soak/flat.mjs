// What is sampled in a soak, and the rule for "flat".

import { readdirSync, readFileSync } from "node:fs";
import { residentMb } from "../fan-out/usage.mjs";
import { median } from "../rig/numbers.mjs";

/** What each figure may gain. Thread pools and connection pools breathe by a few. */
const ALLOWED = {
  memoryMb: (before) => Math.max(4, before * 0.1),
  threads: () => 2,
  descriptors: () => 3,
  children: () => 1,
};

function descendants(pid) {
  try {
    const lists = readdirSync(`/proc/${pid}/task`).map((thread) => {
      try {
        return readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8");
      } catch {
        return ""; // It ended after the listing.
      }
    });
    const children = lists.join(" ").split(" ").filter(Boolean);
    return children.flatMap((child) => [child, ...descendants(child)]);
  } catch {
    return [];
  }
}

export const sample = (pid) => ({
  memoryMb: residentMb(pid),
  threads: readdirSync(`/proc/${pid}/task`).length,
  descriptors: readdirSync(`/proc/${pid}/fd`).length,
  children: descendants(pid).length,
});

/**
 * `rounds` holds each round's samples. The first third is warming up. Each figure's median over the
 * last third may be only so much above that over the middle third. At rest the allocator may or may
 * not have handed a session's memory back, so there the least counts: a leak raises that too.
 */
export function judge(rounds, resting = false) {
  const third = Math.floor(rounds.length / 3);
  const thirds = [rounds.slice(-2 * third, -third), rounds.slice(-third)];
  return Object.entries(ALLOWED).map(([figure, allowed]) => {
    const pick = resting && figure === "memoryMb" ? (values) => Math.min(...values) : median;
    const [before, after] = thirds.map((part) => pick(part.flat().map((one) => one[figure])));
    return { figure, before, after, flat: after - before <= allowed(before) };
  });
}
