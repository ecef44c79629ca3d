// What the product does for a moving page once its last viewer has left.

import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../tests/support/index.mjs";
import { gained } from "../rig/numbers.mjs";
import { keepScrolling } from "./workloads.mjs";

const SECONDS = 5;
const TICKS_A_SECOND = 100;

/** User and system time, without the browser's. Only Linux has the file. */
async function cpuSeconds(pid) {
  if (process.platform !== "linux") return Number.NaN;
  const fields = (await readFile(`/proc/${pid}/stat`, "utf8")).split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

async function work(desk) {
  const read = async () => {
    const metrics = await desk.metrics();
    return {
      captured: metrics.sum("deskside_pictures_captured_total"),
      encoded: metrics.sum("deskside_encoded_frames_total"),
      cpuPercent: ((await cpuSeconds(desk.process.pid)) * 100) / SECONDS,
    };
  };
  const before = await read();
  await sleep(SECONDS * 1000);
  return gained(before, await read());
}

async function trial({ rig, scope, route }) {
  await route.tab.goto(rig.site.book());
  await keepScrolling(route.tab);
  const viewer = await rig.watch(scope, route);
  const watched = await work(route.desk);
  if (!watched.captured || !watched.encoded) throw new Error("The counters missed watched work");
  const left = performance.now();
  await viewer.page.close();
  await until("the encoders to stop", route.stopped);
  const stoppedAfterMs = performance.now() - left;
  // A picture that Chromium had already sent may still be on its way.
  await sleep(250);
  return { ...(await work(route.desk)), stoppedAfterMs, watchedCpuPercent: watched.cpuPercent };
}

export default [{ name: "unwatched", title: "No viewer", routes: ["deskside"], trial }];
