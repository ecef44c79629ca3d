// What the picture shows as the agent works, and what it costs while nobody looks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { FIRST, findChromium, SECOND, scene, THIRD, until, whep } from "./support/index.mjs";

test("a page that never repaints shows to a first and a later viewer, and stays live", async (t) => {
  const { desk, chromium } = await scene(t);
  const first = await whep(t, chromium, desk);
  await first.shows(FIRST, { width: 1280, height: 720 });
  await first.decodes(2);
  const { keyFramesDecoded, pliCount } = await first.stats();

  await (await whep(t, chromium, desk)).shows(FIRST, { width: 1280 });
  await (await whep(t, chromium, desk, { quality: "smooth" })).shows(FIRST, { width: 960 });
  // Heartbeats, for longer than a browser waits before it asks for a keyframe.
  await first.decodes(4);
  const after = await first.stats();
  assert.deepEqual([after.keyFramesDecoded, after.pliCount], [keyFramesDecoded, pliCount]);
});

test("the whole page shows, unstretched, at any viewport and scale factor", async (t) => {
  const { desk, chromium, agent, paint } = await scene(t);
  const viewer = await whep(t, chromium, desk);
  await viewer.shows(FIRST);
  const cdp = await agent.context.newCDPSession(agent.page);
  for (const [width, height, deviceScaleFactor, colours] of [
    [1920, 1200, 1, SECOND],
    [801, 603, 1, THIRD],
    [390, 844, 3, FIRST],
    [1000, 500, 2, SECOND],
  ]) {
    const metrics = { width, height, deviceScaleFactor, mobile: false };
    await cdp.send("Emulation.setDeviceMetricsOverride", metrics);
    await paint(colours);
    await until(`the shape of ${width}×${height}`, async () => {
      const seen = await viewer.picture();
      assert.ok(Math.abs(seen.width / seen.height / (width / height) - 1) < 0.01, seen);
      return seen.width <= 1280;
    });
    await viewer.shows(colours);
    // A cropped page would have its quarters meet somewhere else.
    const points = [0.48, 0.52].flatMap((y) => [0.48, 0.52].map((x) => [x, y]));
    await viewer.shows(colours, { points });
  }
});

test("the view follows the agent into a tab, a popup or a new context, and back", async (t) => {
  const { desk, site, chromium, agent } = await scene(t);
  const viewer = await whep(t, chromium, desk);
  await viewer.shows(FIRST);

  for (const opener of [agent.context, await agent.browser.newContext()]) {
    const tab = await opener.newPage();
    await tab.goto(site.cardUrl(SECOND));
    await viewer.shows(SECOND);

    const [popup] = await Promise.all([
      tab.waitForEvent("popup"),
      tab.evaluate((url) => void open(url, "", "width=600,height=500"), site.cardUrl(THIRD)),
    ]);
    await viewer.shows(THIRD);
    await popup.close();
    await viewer.shows(SECOND);
    await tab.close();
    await viewer.shows(FIRST);
  }
});

test("events and fields that are newer than ours are passed on, and the picture stays", async (t) => {
  const { desk, site, chromium, agent } = await scene(t, {
    settings: { browser: fileURLToPath(new URL("support/newer-browser.mjs", import.meta.url)) },
    env: { REAL_BROWSER: findChromium() },
  });
  const viewer = await whep(t, chromium, desk);
  await viewer.shows(FIRST);
  const cdp = await agent.context.newCDPSession(agent.page);
  let heard = false;
  cdp.on("Page.noveltyAdded", () => {
    heard = true;
  });
  assert.deepEqual((await cdp.send("Page.enable")).novelty, { kinds: [1, null] });
  await agent.page.goto(site.cardUrl(SECOND));
  await viewer.shows(SECOND);
  await until("the new event", () => heard);
});

test("nothing is captured or encoded with no viewer, and only watched layers with one", async (t) => {
  const { desk, chromium, agent, animate } = await scene(t);
  const ENCODED = "deskside_encoded_frames_total";
  const work = async (layer) => {
    const metrics = await desk.metrics();
    return {
      captured: metrics.sum("deskside_screencast_frames_total"),
      // A layer has no series until its first frame.
      encoded: metrics.text.includes(ENCODED) ? metrics.sum(ENCODED, layer && { layer }) : 0,
    };
  };
  const repaints = () =>
    agent.page.evaluate(async () => {
      for (let frame = 0; frame < 90; frame++) await new Promise(requestAnimationFrame);
    });
  await animate();
  await repaints();
  assert.deepEqual(await work(), { captured: 0, encoded: 0 });

  const viewer = await whep(t, chromium, desk, { quality: "smooth" });
  await viewer.decodes(5);
  assert.ok((await work("smooth")).encoded >= 5);
  assert.deepEqual([(await work("sharp")).encoded, (await work("steady")).encoded], [0, 0]);

  await viewer.leave();
  await until("the work to stop", async () => {
    const before = await work();
    await repaints();
    assert.deepEqual(await work(), before);
    return true;
  });
});
