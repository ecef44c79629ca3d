// The bytes that a workload costs, and the quality that they buy.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { defer } from "../../tests/support/index.mjs";
import { gained } from "../rig/numbers.mjs";
import { installProbe } from "../rig/probe.mjs";
import { stageTimes } from "../routes/deskside.mjs";
import { matchFrames, psnr } from "./psnr.mjs";
import { SETTLE_MS, WORKLOADS } from "./workloads.mjs";

/** Counting goes on this long after the last step, so that its sharpening is paid for. */
const TAIL_MS = 1200;
/** Quality 70 is well above this, so a JPEG below it shows something else than its screenshot. */
const SAME_PAGE_DB = 28;

/** The pictures that the probe in `page` has kept. */
async function keptFrames(rig, page) {
  let times;
  const planes = await rig.site.collect(async (url) => {
    times = await page.evaluate((url) => probe.postLuma(url), url);
  });
  return planes.map((luma, n) => ({ luma, at: times[n] }));
}

function bytes(workloadName, pageName, title) {
  const workload = WORKLOADS[workloadName];
  const name = `${workloadName}-${pageName}`;

  async function begin(rig, tab) {
    await tab.goto(rig.site[pageName]());
    await workload.begin?.(tab);
  }

  /** Walks the workload once with nobody watching, for a lossless screenshot of every step. */
  async function prepare({ rig, scope }) {
    const { tab } = rig.routes.jpeg;
    const page = await rig.browser.newPage();
    defer(scope, () => page.close());
    await page.addInitScript(installProbe);
    await page.goto(rig.site.table());
    await begin(rig, tab);
    for (let n = 0; n <= workload.steps; n++) {
      if (n > 0) await workload.step(tab, n, rig.site[pageName]);
      if (n === 0 || workloadName === "navigate") await sleep(500);
      const { data } = await tab.send("Page.captureScreenshot", { optimizeForSpeed: true });
      await page.evaluate((data) => probe.keepPng(data), data);
    }
    await rig.rest(rig.routes.jpeg);
    return (await keptFrames(rig, page)).map(({ luma }) => luma);
  }

  async function trial({ rig, scope, route, round, prepared: screenshots, output }) {
    await begin(rig, route.tab);
    const viewer = await rig.watch(scope, route);
    await sleep(SETTLE_MS);
    await viewer.page.evaluate(() => probe.record());
    const counters = async () => ({ ...(await viewer.counters()), ...(await route.stages?.()) });
    const before = await counters();

    const stepTimes = [Date.now()];
    for (let n = 1; n <= workload.steps; n++) {
      await sleep(Math.max(0, stepTimes[0] + (n - 1) * workload.everyMs - Date.now()));
      stepTimes.push(Date.now());
      await workload.step(route.tab, n, rig.site[pageName]);
    }
    await sleep(Math.max(TAIL_MS, workload.everyMs));
    const gain = gained(before, await counters());

    const frames = await keptFrames(rig, viewer.page);
    const shown = matchFrames(frames, screenshots, stepTimes).filter(({ step }) => step > 0);
    // The last picture has had time to be sharpened, which one in motion has not.
    const scored = shown.filter(({ step }) => step < workload.steps);
    if (scored.length === 0) throw new Error(`${route.name} showed none of the steps`);
    const [worst] = scored.toSorted((a, b) => b.error - a.error);
    const png = await viewer.page.evaluate((index) => probe.png(index), worst.frame);
    await writeFile(join(output, `${name}-${route.name}-${round + 1}.png`), png, "base64");
    if (route.name === "jpeg" && psnr([worst]) < SAME_PAGE_DB) {
      throw new Error(`Step ${worst.step} of ${name} was not drawn as in its screenshot`);
    }
    return {
      kB: gain.bytes / 1000,
      kBPerStep: gain.bytes / 1000 / shown.length,
      stepsShown: shown.length,
      psnrDb: psnr(scored),
      worstPsnrDb: psnr([worst]),
      ...(route.stages && { keyframes: gain.keyframes, ...stageTimes(gain) }),
    };
  }

  /** The worse of in all and for each step shown: skipping pictures must not count as saving. */
  const compare = (ours, theirs) => ({
    timesFewerBytes: Math.min(theirs.kB / ours.kB, theirs.kBPerStep / ours.kBPerStep),
    psnrGainDb: ours.psnrDb - theirs.psnrDb,
  });
  return { name: `bytes/${name}`, title, prepare, trial, compare };
}

export default [
  bytes("scroll", "book", "Scroll the book"),
  bytes("scroll", "table", "Scroll the table"),
  bytes("type", "book", "Type on the book"),
  bytes("type", "table", "Type on the table"),
  bytes("navigate", "book", "Navigate the book"),
  bytes("navigate", "table", "Navigate tables"),
];
