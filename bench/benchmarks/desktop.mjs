// An agent's desktop, watched through Deskside and through VNC.

import { setTimeout as sleep } from "node:timers/promises";
import { startDesktopRig as startRig } from "../rig/desktop.mjs";
import { gained } from "../rig/numbers.mjs";
import { addPatch, COLOURS, latency, PATCH, PATIENCE_MS } from "./latency.mjs";
import { click } from "./triggers.mjs";
import { SETTLE_MS, WORKLOADS } from "./workloads.mjs";

const ROUTES = ["vnc", "deskside"];
const CLICKS = 60;
/** One of Sharp's keyframe intervals. */
const STEPS = 40;
/** Counting goes on this long after the last step, so that its sharpening is paid for. */
const TAIL_MS = 1200;
const IDLE_SECONDS = 5;

/** The patch flips at each step, and the next waits until it is seen: no route can skip one. */
async function scroll({ rig, scope, route }) {
  const { step, everyMs } = WORKLOADS.scroll;
  await route.tab.goto(rig.site.book());
  await route.tab.evaluate(addPatch, PATCH, COLOURS);
  await route.tab.evaluate(() => addEventListener("scroll", window.flip));
  const viewer = await rig.watch(scope, route);
  await sleep(SETTLE_MS);
  const { look } = await rig.locate(PATCH);
  const [before, began] = [await viewer.counters(), performance.now()];
  for (let n = 1; n <= STEPS; n++) {
    const wanted = [look, COLOURS[n % COLOURS.length], PATIENCE_MS];
    await viewer.page.evaluate((wanted) => probe.expect(...wanted), wanted);
    await sleep(Math.max(0, began + (n - 1) * everyMs - performance.now()));
    await step(route.tab, n);
    await viewer.page.evaluate(() => probe.seen);
  }
  const seconds = (performance.now() - began) / 1000;
  await sleep(TAIL_MS);
  return { kB: gained(before, await viewer.counters()).bytes / 1000, seconds };
}

async function idle({ rig, scope, route }) {
  await route.tab.goto(rig.site.book());
  const viewer = await rig.watch(scope, route);
  async function counters() {
    const total = await route.totals();
    const heartbeats = total("encoded_frames_total", { kind: "heartbeat" });
    const { bytes, frames } = await viewer.counters();
    return { bytes, frames, heartbeats, otherFrames: total("encoded_frames_total") - heartbeats };
  }
  await sleep(2 * SETTLE_MS);
  const before = await counters();
  await sleep(IDLE_SECONDS * 1000);
  const { bytes, ...counts } = gained(before, await counters());
  if (counts.frames === 0) throw new Error("No heartbeat came: the view was not alive");
  return { kbps: (bytes * 8) / 1000 / IDLE_SECONDS, ...counts };
}

export default [
  {
    ...latency("desktop/click", "Click to picture", {
      trigger: click,
      routes: ROUTES,
      samples: CLICKS,
    }),
    compare: (ours, _, { vnc }) => ({ p95: ours.p95Ms / vnc.p95Ms }),
  },
  {
    name: "desktop/scroll",
    title: "Scroll the book",
    routes: ROUTES,
    trial: scroll,
    compare: (ours, _, { vnc }) => ({ timesFewerBytes: vnc.kB / ours.kB }),
  },
  { name: "desktop/idle", title: "An idle desktop", routes: ["deskside"], trial: idle },
].map((benchmark) => ({ ...benchmark, startRig }));
