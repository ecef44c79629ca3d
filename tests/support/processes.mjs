import { readdirSync, readFileSync } from "node:fs";

/** The live browser processes whose profile is in `desk`'s data folder. */
export function browserProcesses(desk) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((name) => ({ pid: Number(name), command: commandOf(name) }))
    .filter(({ command }) => command.includes(`--user-data-dir=${desk.data}`))
    .filter(({ command }) => !command.includes(" --die-with-parent ")) // The sandbox around one.
    .map((found) => ({ ...found, type: found.command.match(/--type=(\S+)/)?.[1] ?? "browser" }));
}

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
  } catch {
    return ""; // It ended after the listing.
  }
}
