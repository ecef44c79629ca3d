// A Playwright script through `cdp_url`, against the same script on Chromium's own debug port.

import { chromium } from "playwright-core";
import { defer, scoped } from "../../tests/support/index.mjs";
import { sum } from "../rig/numbers.mjs";

const RUNS = 2;

const PARTS = {
  async navigate(page, site) {
    for (const url of [site.book(1), site.table(1), site.book(2), site.table(2), site.book()]) {
      await page.goto(url);
    }
  },
  async act(page) {
    await page.evaluate(() => {
      const form = "<p><input aria-label=Note> <button type=button>Save</button>";
      document.querySelector("main").insertAdjacentHTML("afterbegin", form);
    });
    for (let n = 0; n < 5; n++) {
      await page.getByLabel("Note").fill(`Order ${n}`);
      await page.keyboard.type(" is ready");
      await page.getByRole("button", { name: "Save" }).click();
    }
  },
  async read(page) {
    for (let n = 0; n < 50; n++) await page.locator("main p").nth(n).textContent();
    for (let n = 0; n < 100; n++) await page.evaluate(() => document.title);
    await page.locator("body").ariaSnapshot();
    await page.content();
  },
  async screenshot(page) {
    for (let n = 0; n < 3; n++) await page.screenshot();
  },
};

/** Milliseconds for each part of the script, connecting included. */
async function script(scope, site, route, times = {}) {
  const timed = async (name, work) => {
    const start = performance.now();
    const result = await work();
    times[`${name}Ms`] = (times[`${name}Ms`] ?? 0) + (performance.now() - start) / RUNS;
    return result;
  };
  const browser = await timed("connect", () => chromium.connectOverCDP(route.cdpUrl));
  defer(scope, () => browser.close());
  const [page] = browser.contexts()[0].pages();
  for (const [name, part] of Object.entries(PARTS)) await timed(name, () => part(page, site));
}

/** Warms both browsers' caches, and Playwright itself. */
async function prepare({ rig }) {
  for (const route of Object.values(rig.routes)) {
    await scoped((scope) => script(scope, rig.site, route));
    await rig.rest(route);
  }
}

async function trial({ rig, route }) {
  const times = {};
  for (let n = 0; n < RUNS; n++) await scoped((scope) => script(scope, rig.site, route, times));
  return { totalMs: sum(Object.values(times)), ...times };
}

const compare = (ours, theirs) => ({ time: ours.totalMs / theirs.totalMs });

export default [{ name: "agent", title: "An agent's script", prepare, trial, compare }];
