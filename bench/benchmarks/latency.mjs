// From a change in the page, or the viewer's own click, until the viewer's picture shows it.

import { setTimeout as sleep } from "node:timers/promises";
import { PICTURE } from "../rig/index.mjs";
import { gained, percentile, seeded } from "../rig/numbers.mjs";
import { stageTimes } from "../routes/deskside.mjs";
import { change, click, clickInParts } from "./triggers.mjs";
import { keepScrolling, SETTLE_MS } from "./workloads.mjs";

const SAMPLES = 100;
export const PATIENCE_MS = 15_000;
const SLOW_LINK = { kbps: 5000, roundTripMs: 50 };
export const PATCH = { x: 1180, y: 120, side: 80 };
export const COLOURS = [
  [220, 40, 40],
  [40, 70, 220],
];

export function addPatch({ x, y, side }, colours) {
  const patch = document.body.appendChild(document.createElement("div"));
  patch.style.cssText = `position: fixed; z-index: 999; width: ${side}px; height: ${side}px;
    left: ${x - side / 2}px; top: ${y - side / 2}px; user-select: none`;
  window.flips = [];
  window.flip = () => {
    patch.style.background = `rgb(${colours[flips.length % colours.length]})`;
    flips.push(performance.now());
    return flips.at(-1);
  };
  patch.addEventListener("pointerdown", window.flip);
  window.flip();
}

/**
 * Pauses spread evenly over one frame's time, so that no phase of the throttle is favoured. Every
 * tenth is long enough for the product to start sharpening the picture.
 */
function pause(random, sample) {
  return sample % 10 === 0 ? 400 + random() * 400 : 80 + (random() * 1000) / PICTURE.fps;
}

export function latency(name, title, { trigger, scrolling, link, routes, samples = SAMPLES }) {
  async function trial({ rig, scope, route, round }) {
    await route.tab.goto(rig.site.book());
    await route.tab.evaluate(addPatch, PATCH, COLOURS);
    const viewer = await rig.watch(scope, route, link && { ...link, seed: round + 1 });
    await sleep(SETTLE_MS);
    const animate = () => scrolling && keepScrolling(route.tab);
    const { press = PATCH, look = PATCH } = (await rig.locate?.(PATCH)) ?? {};
    const { fire, finish } = await trigger({ route, viewer, patch: press, animate });

    const before = await route.stages?.();
    const random = seeded(round + 1);
    const [shownAt, shown, arrived] = [[], [], []];
    for (let sample = 1; sample <= samples; sample++) {
      const wanted = [look, COLOURS[sample % COLOURS.length], PATIENCE_MS];
      await viewer.page.evaluate((wanted) => probe.expect(...wanted), wanted);
      // Asked for before the pause, so that the rig is idle while it measures.
      const [{ at, received, pressed }, fired] = await Promise.all([
        viewer.page.evaluate(() => probe.seen),
        sleep(pause(random, sample)).then(fire),
      ]);
      const start = fired ?? pressed;
      if (!(at >= start)) throw new Error("The picture changed before the page did");
      shownAt.push(at);
      shown.push(at - start);
      arrived.push(received - start);
    }
    // This also throws if the viewer has left the link for another route.
    const { nacks } = link?.loss ? await viewer.counters() : {};
    if (link?.loss && !nacks) throw new Error("The link lost no video");
    return {
      ...(nacks && { nacks }),
      p50Ms: percentile(shown, 50),
      p95Ms: percentile(shown, 95),
      maxMs: percentile(shown, 100),
      arrivedP50Ms: percentile(arrived, 50),
      arrivedP95Ms: percentile(arrived, 95),
      ...(before && stageTimes(gained(before, await route.stages()))),
      ...(await finish?.(shownAt)),
    };
  }
  const compare = (ours, theirs) => ({ p95: ours.p95Ms / theirs.p95Ms });
  return { name, title, trial, ...(routes ? { routes } : { compare }) };
}

export default [
  latency("latency/still", "Still page", { trigger: change }),
  latency("latency/scrolling", "While scrolling", { trigger: change, scrolling: true }),
  latency("latency/link", "5 Mbit/s, 50 ms round trip", { trigger: change, link: SLOW_LINK }),
  latency("click/still", "Still page", { trigger: click }),
  latency("click/scrolling", "While scrolling", { trigger: click, scrolling: true }),
  latency("click/link", "Scrolling, 5 Mbit/s, 50 ms round trip", {
    trigger: clickInParts,
    scrolling: true,
    link: SLOW_LINK,
    routes: ["deskside"],
  }),
  latency("click/lossy", "The same, with 2% loss each way", {
    trigger: clickInParts,
    scrolling: true,
    link: { ...SLOW_LINK, loss: 0.02 },
    routes: ["deskside"],
  }),
];
