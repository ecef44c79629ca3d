// What a page that does not change costs while it is watched.

import { setTimeout as sleep } from "node:timers/promises";
import { gained } from "../rig/numbers.mjs";
import { SETTLE_MS } from "./workloads.mjs";

const SECONDS = 60;

async function trial({ rig, scope, route }) {
  await route.tab.goto(rig.site.book());
  const viewer = await rig.watch(scope, route);
  await sleep(2 * SETTLE_MS);
  const before = await viewer.counters();
  await sleep(SECONDS * 1000);
  const { bytes, ...counts } = gained(before, await viewer.counters());
  if (counts.frames === 0) throw new Error("No heartbeat came: the view was not alive");
  return { kbps: (bytes * 8) / 1000 / SECONDS, ...counts };
}

export default [{ name: "still", title: "A still page", routes: ["deskside"], trial }];
