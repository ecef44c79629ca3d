// An outside encoder publishes to a screen of its own. Here it is a Chromium.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  addExternalScreen,
  FIRST,
  restartIce,
  SECOND,
  scene,
  signIn,
  THIRD,
  until,
  watch,
  whep,
  whip,
} from "./support/index.mjs";

test("an external screen is published over WHIP beside the node's, and can only be watched", async (t) => {
  const { desk, chromium } = await scene(t);
  const screen = await addExternalScreen(desk);
  const viewer = await watch(await signIn(t, chromium, desk), desk, screen.watch_url);
  const { page } = viewer;
  const says = (words) => page.getByText(words, { exact: true }).waitFor();
  await says("Nothing is publishing to Studio");
  const encoder = await whip(t, chromium, desk, screen, SECOND);

  await t.test("the page shows it, labelled, with no way to take over", async () => {
    await viewer.shows(SECOND, { width: 960 });
    await says("External");
    await says("LIVE");
    assert.equal(await page.getByRole("button", { name: "Take over" }).count(), 0);
    assert.equal(await page.getByTitle("Quality").count(), 0, "one layer leaves no choice");
    await page.keyboard.press("t");
    await page.getByText("Open the agent's computer to take over").waitFor();
  });

  await t.test(
    "the agent's own screen is untouched, and its one layer serves any tier",
    async (t) => {
      await (await whep(t, chromium, desk)).shows(FIRST, { width: 1280 });
      const player = await whep(t, chromium, desk, { node: screen.id, quality: "steady" });
      await player.shows(SECOND, { width: 960 });
    },
  );

  await t.test("the encoder restarts ICE", async () => {
    await restartIce(desk, encoder, screen.token);
    await encoder.paint(THIRD);
    await viewer.shows(THIRD);
  });

  await t.test(
    "an encoder that agrees on H.264 and sends VP8 is counted, and harms nobody",
    async (t) => {
      await whip(t, chromium, desk, await addExternalScreen(desk, "Wrong"), FIRST, {
        present: (offer) => offer.replaceAll("H264", "H265").replace("VP8", "H264"),
        read: (answer) => answer.replace("H264", "VP8"),
      });
      const dropped = async () =>
        (await desk.metrics()).sum("deskside_sfu_dropped_total", { what: "not-h264" });
      await until("its packets to be dropped", dropped);
      await viewer.decodes(2);
    },
  );

  await t.test("a simulcast encoder follows it, and the viewers stay", async (t) => {
    assert.equal((await encoder.stop()).status, 200);
    await encoder.page.close();
    const layers = [
      { rid: "q", scaleResolutionDownBy: 3, maxBitrate: 60_000 },
      { rid: "f", maxBitrate: 200_000 },
    ];
    await whip(t, chromium, desk, screen, FIRST, { layers });
    await viewer.shows(FIRST, { width: 960 });
    const player = await whep(t, chromium, desk, { node: screen.id, quality: "steady" });
    await player.shows(FIRST, { width: 320 });
    assert.equal((await viewer.stats()).connections, 1);
    await page.getByTitle("Quality").click();
    const offered = await page.getByRole("menuitemradio").allTextContents();
    assert.match(offered.join("\n"), /^Sharp.*\nSteady.*$/);
    await page.keyboard.press("Escape");
  });

  await t.test(
    "the agent's page lists it until it is removed, which ends its sessions",
    async () => {
      const overview = await page.context().newPage();
      await overview.goto(`${desk.url}/agents/${desk.agent.id}`);
      const link = overview.getByRole("link", { name: "Studio" });
      assert.equal(new URL(await link.getAttribute("href"), desk.url).href, screen.watch_url);
      await desk.api(`external-screens/${screen.id}`, { method: "DELETE" });
      await says("You no longer have access to this computer");
      await overview.reload();
      await overview.getByText("Working on").waitFor();
      await until("the link to go", async () => (await link.count()) === 0);
    },
  );
});
