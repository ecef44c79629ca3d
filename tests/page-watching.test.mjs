import assert from "node:assert/strict";
import { test } from "node:test";
import { FIRST, SECOND, scene, signIn, until, watch } from "./support/index.mjs";
import { button, forbidErrors, inspect, sees, stage, strip } from "./support/page.mjs";

async function watching(t, options, contextOptions) {
  const setting = await scene(t, options);
  const context = forbidErrors(t, await signIn(t, setting.chromium, setting.desk, contextOptions));
  const viewer = await watch(context, setting.desk);
  await viewer.shows(FIRST);
  await sees(viewer.page, "LIVE");
  return { ...setting, context, viewer, page: viewer.page };
}

test("the surface says whose computer it shows, when, and what the work is", async (t) => {
  const { desk, site, agent, page } = await watching(
    t,
    { env: { TZ: "Asia/Kathmandu" } },
    { timezoneId: "America/Denver" },
  );
  const { name } = desk.agent;
  const [node] = (await desk.api("nodes")).items;

  const clock = async () => (await strip(page).textContent()).match(/\d\d:\d\d:\d\d/)[0];
  const first = await until("the node's clock", async () => {
    const shown = await clock();
    const there = new Date().toLocaleTimeString("en-GB", { timeZone: "Asia/Kathmandu" });
    return shown.slice(0, 5) === there.slice(0, 5) && shown;
  });
  await until("the clock to move", async () => (await clock()) !== first);
  assert.equal(
    (await strip(page).locator("p").textContent()).replace(/\d\d:\d\d:\d\d/, "T"),
    `${name} · ${node.name} · T local · Screen · Sharp`,
  );
  await sees(strip(page), "Browser only");
  assert.match(
    await stage(page).getAttribute("aria-label"),
    new RegExp(`^Live view of ${name}'s? computer ${node.name}\\. Watching\\.$`),
  );
  await sees(page.getByRole("status"), `Watching — ${name} keeps working.`);
  await sees(page, "Watching spends no model tokens and no credits.");
  await sees(stage(page), `DESKSIDE · LIVE VIEW · ${name} @ ${node.name}`);
  await sees(stage(page), "Idle — no task in flight");
  assert.deepEqual(await page.evaluate(() => testPeers[0].getConfiguration().iceServers), []);

  await agent.page.goto(site.cardUrl(SECOND, "Second card"));
  await sees(stage(page), "Second card");
  await sees(stage(page), agent.page.url());

  await desk.api(`agents/${desk.agent.id}/runs`, {
    token: desk.agent.token,
    json: { task: { title: "Sort the post" }, mission: "A tidy office" },
  });
  await sees(stage(page), "Mission: A tidy office");
  await inspect(page, "live");
  await page.setViewportSize({ width: 360, height: 700 });
  await inspect(page, "live-narrow");
  await stage(page).getByText("BRIEF · Sort the post").click();
  await page.getByRole("heading", { name: "Sort the post" }).waitFor();
});

test("the picture fits the stage whole, in proportion, and never above its own size", async (t) => {
  const { agent, viewer, page } = await watching(t);
  for (const [width, height] of [
    [1280, 720],
    [400, 900],
    [1200, 240],
  ]) {
    await agent.page.setViewportSize({ width, height });
    await viewer.shows(FIRST, { width, height });
    for (const [across, down] of [
      [2400, 1400],
      [1000, 500],
      [360, 700],
    ]) {
      await page.setViewportSize({ width: across, height: down });
      await until(`${width}×${height} to fit ${across}×${down}`, async () => {
        const box = await page.locator("video").boundingBox();
        const room = await stage(page).boundingBox();
        assert.ok(Math.abs(box.height - (box.width * height) / width) < 1, "in proportion");
        assert.ok(across === 2400 ? box.width === width : box.width <= width, "at most full size");
        assert.ok(box.width > room.width - 20 || box.height > room.height - 120 || across === 2400);
        assert.ok(box.x >= 0 && box.x + box.width <= across, "inside, across");
        return box.y >= room.y && box.y + box.height <= Math.min(room.y + room.height, down);
      });
    }
  }
});

test("quality, refresh and the shortcut sheet work by keyboard, and quality is remembered", async (t) => {
  const { desk, chromium, viewer, page } = await watching(t);

  await button(page, "Sharp").press("Enter");
  await inspect(page, "quality");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await viewer.shows(FIRST, { width: 960 });
  assert.ok(await button(page, "Smooth").evaluate((self) => self === document.activeElement));

  const { keyFramesDecoded } = await viewer.stats();
  await page.keyboard.press("r");
  await until("a keyframe", async () => (await viewer.stats()).keyFramesDecoded > keyFramesDecoded);

  await page.keyboard.press("?");
  const sheet = page.getByRole("dialog", { name: "Keyboard" });
  await sees(sheet, "Cycle quality: Sharp → Smooth → Steady");
  await inspect(page, "shortcuts");
  await page.keyboard.press("Escape");
  await sheet.waitFor({ state: "hidden" });

  await page.keyboard.press("q");
  await viewer.shows(FIRST, { width: 800 });
  await strip(page).getByText("Screen · Steady").waitFor();
  assert.equal((await viewer.stats()).connections, 1);

  const elsewhere = await watch(await signIn(t, chromium, desk), desk);
  await elsewhere.shows(FIRST, { width: 800 });
  await button(elsewhere.page, "Steady").waitFor();
});

test("full screen, the link, the bandwidth and End session do what they say", async (t) => {
  const permissions = ["clipboard-read", "clipboard-write"];
  const { desk, context, page } = await watching(t, {}, { permissions });
  const item = (name) => page.getByRole("menuitem", { name });

  await button(page, "Full screen").click();
  await page.waitForFunction(() => document.fullscreenElement);
  await button(page, "Exit full screen").click();
  await button(page, "Full screen").waitFor();

  await page.getByRole("button", { name: "More" }).click();
  await item(/^Bandwidth used: [1-9][\d.]* [kM]B$/).waitFor();
  await inspect(page, "more");
  await item("Copy link to this view").click();
  await sees(page, "Link copied.");
  const link = await page.evaluate(() => navigator.clipboard.readText());
  assert.equal(link, `${desk.agent.watch_url}?node=${desk.node.id}&channel=screen`);
  const second = await watch(context, desk, link);
  await second.shows(FIRST);

  await page.getByRole("button", { name: "More" }).click();
  await item("End session").click();
  await sees(page, "The session has ended");
  await sees(second.page, "The session has ended");
  await inspect(page, "ended");
  await button(page, "Reconnect").click();
  await sees(page, "LIVE");
  const { items } = await desk.api("audit");
  assert.deepEqual(
    items.map(({ kind }) => kind),
    ["session.opened", "session.closed", "session.opened"],
  );
  assert.equal(items[1].reason, "closed-by-user");
});
