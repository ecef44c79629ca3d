import assert from "node:assert/strict";
import { launchChromium, until } from "../../tests/support/index.mjs";
import { startDeskside } from "../routes/deskside.mjs";
import { startJpeg } from "../routes/jpeg.mjs";
import { installProbe } from "./probe.mjs";
import { serveSite } from "./site.mjs";

/** Sharp's defaults. The baseline is given these, and the product is checked against the size. */
export const PICTURE = { width: 1280, height: 720, fps: 8 };

/**
 * Starts both routes, the site, and the viewers' Chromium.
 *
 * A route is a browser and a way to watch it: `tab` and `cdpUrl` drive the browser, and
 * `newViewer(scope, browser, link)` returns a `page`, the `url` to open in it, `takeOver()` and
 * `counters()`.
 */
export async function startRig(scope, binary) {
  const site = await serveSite(scope);
  const deskside = await startDeskside(scope, binary);
  const jpeg = await startJpeg(scope, deskside.browserArgs, PICTURE);
  return { site, routes: { jpeg, deskside }, ...(await startViewers(scope)) };
}

export async function startViewers(scope) {
  const browser = await launchChromium(scope);

  /** Opens a viewer and waits for its first picture, whose time is `firstFrameMs`. */
  async function watch(scope, route, link) {
    const viewer = await route.newViewer(scope, browser, link);
    await viewer.page.addInitScript(installProbe);
    await viewer.page.goto(viewer.url, { waitUntil: "commit" });
    const { at, ...size } = await viewer.page.evaluate(() =>
      Promise.race([probe.first, new Promise((resolve) => setTimeout(resolve, 20_000, {}))]),
    );
    assert.ok(at, `No picture came over ${route.name}`);
    assert.deepEqual(size, { width: PICTURE.width, height: PICTURE.height });
    return { ...viewer, firstFrameMs: at };
  }

  /** Leaves a route with nothing to do, so that it takes no CPU from the other. */
  async function rest(route) {
    // The gate opens a moment after a controller's session has ended.
    await until("a blank page", () => route.tab.goto("about:blank").then(() => true));
    await until(`${route.name} to stop capturing`, route.stopped);
  }

  return { browser, watch, rest };
}
