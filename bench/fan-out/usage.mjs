// What a process uses, from /proc.

import { readdirSync, readFileSync } from "node:fs";

const status = (pid, field) =>
  readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`^${field}:\\s*(\\S+)`, "m"))[1];

export const residentMb = (pid) => (Number(status(pid, "VmRSS")) * 1024) / 1e6;

/** The cores that this process may use. */
export function cores() {
  const ranges = status("self", "Cpus_allowed_list").split(",");
  return ranges.flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, n) => first + n);
  });
}

/** Each thread's user and system time, in nanoseconds: `stat` counts only in ticks of 10 ms. */
function threadTimes(pid) {
  const read = (thread) => {
    try {
      return [[thread, parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`), 10)]];
    } catch {
      return []; // It ended after the listing.
    }
  };
  return new Map(readdirSync(`/proc/${pid}/task`).flatMap(read));
}

/** Returns a function that gives the share of one core that `pid` has used since now. */
export function meterCpu(pid) {
  const [before, start] = [threadTimes(pid), performance.now()];
  return () => {
    let used = 0;
    for (const [thread, time] of threadTimes(pid)) used += time - (before.get(thread) ?? 0);
    return used / 1e6 / (performance.now() - start);
  };
}
