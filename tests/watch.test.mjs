// The whole job: an agent drives its browser, and people watch it on the product's own page.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  FIRST,
  playwrightAgent,
  puppeteerAgent,
  SECOND,
  scene,
  signIn,
  THIRD,
  until,
  watch,
} from "./support/index.mjs";

const SIZES = {
  Sharp: { width: 1280, height: 720 },
  Smooth: { width: 960, height: 540 },
  Steady: { width: 800, height: 450 },
};

async function choose({ page }, quality) {
  await page.getByRole("button", { name: /Sharp|Smooth|Steady/ }).click();
  await page.getByRole("menuitemradio", { name: quality }).click();
}

/** One viewer on each quality, by its name. */
async function threeViewers(t, { desk, chromium }) {
  const context = await signIn(t, chromium, desk);
  const viewers = {};
  for (const [quality, size] of Object.entries(SIZES)) {
    const viewer = await watch(context, desk);
    await viewer.shows(FIRST);
    if (quality !== "Sharp") await choose(viewer, quality);
    await viewer.shows(FIRST, size);
    viewers[quality] = viewer;
  }
  return viewers;
}

async function driveWhileThreeWatch(t, connect) {
  const { site, agent, ...rest } = await scene(t, { connect });
  const viewers = await threeViewers(t, rest);
  const allShow = async (colours) => {
    for (const [quality, size] of Object.entries(SIZES))
      await viewers[quality].shows(colours, size);
  };

  await agent.page.evaluate((next) => addEventListener("click", () => window.paint(next)), SECOND);
  await agent.page.click("div");
  await allShow(SECOND);
  await agent.page.goto(site.cardUrl(THIRD));
  await allShow(THIRD);
}

test("Playwright drives a page while three viewers get Sharp, Smooth and Steady", (t) =>
  driveWhileThreeWatch(t, playwrightAgent));

test("Puppeteer drives a page while three viewers get Sharp, Smooth and Steady", (t) =>
  driveWhileThreeWatch(t, puppeteerAgent));

test("one viewer switches quality on its connection while the others' frames keep coming", async (t) => {
  const { paint, animate, ...rest } = await scene(t);
  const { Sharp: switcher, ...others } = await threeViewers(t, rest);
  await animate();
  const { ssrc } = await switcher.stats();

  for (const [quality, colours] of [
    ["Steady", SECOND],
    ["Smooth", THIRD],
    ["Sharp", FIRST],
  ]) {
    await Promise.all([choose(switcher, quality), paint(colours)]);
    await switcher.shows(colours, SIZES[quality]);
    for (const [name, other] of Object.entries(others)) {
      await other.shows(colours, SIZES[name]);
      await other.decodes(2);
    }
  }

  assert.equal((await switcher.stats()).ssrc, ssrc);
  for (const viewer of [switcher, ...Object.values(others)]) {
    // A browser asks for a keyframe when it gets a frame that it cannot decode.
    const { connections, pliCount } = await viewer.stats();
    assert.deepEqual({ connections, pliCount }, { connections: 1, pliCount: 0 });
  }
});

test("watching leaves the agent's Run and page alone, and is logged as a watch", async (t) => {
  const { desk, chromium, agent } = await scene(t);
  const json = { task: { title: "Sort the post" } };
  const run = await desk.api(`agents/${desk.agent.id}/runs`, { json, token: desk.agent.token });
  await agent.page.evaluate(() => {
    window.disturbed = [];
    for (const type of ["resize", "focus", "blur", "visibilitychange", "pointerdown", "keydown"]) {
      addEventListener(type, () => window.disturbed.push(type), true);
    }
  });

  const viewer = await watch(await signIn(t, chromium, desk), desk);
  await viewer.shows(FIRST);
  await viewer.page.close();
  const [session] = (await desk.api("sessions")).items;
  await desk.api(`sessions/${session.id}`, { method: "DELETE" });
  await until("capture to stop", async () => (await desk.metrics()).sum("deskside_captures") === 0);
  await agent.page.evaluate(() => new Promise(requestAnimationFrame));

  assert.deepEqual(await agent.page.evaluate(() => window.disturbed), []);
  assert.deepEqual(await desk.api(`runs/${run.id}`), run);
  const { items } = await until("both audit rows", async () => {
    const audit = await desk.api("audit");
    return audit.items.length >= 2 && audit;
  });
  assert.deepEqual(
    items.map((row) => [row.kind, row.session_id]),
    ["session.closed", "session.opened"].map((kind) => [kind, session.id]),
  );
});
