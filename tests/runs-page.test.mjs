import assert from "node:assert/strict";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { takeOver } from "./support/control.mjs";
import {
  GREEN,
  launchChromium,
  playwrightAgent,
  signIn,
  until,
  up,
  watch,
} from "./support/index.mjs";
import { button, forbidErrors, inspect, sees, strip } from "./support/page.mjs";
import { INVOICE, invoiceSite, SUPPLIER } from "./support/teach-page.mjs";
import { PROMPT, terminalOf } from "./support/terminal.mjs";

const FORM = { colours: [[221, 232, 245]], points: [[0.1, 0.5]] };

test("Runs, receipts and recordings on the page", async (t) => {
  const [desk, chromium, site] = await Promise.all([up(t), launchChromium(t), invoiceSite(t)]);
  const { user } = await desk.api("me");
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.url);
  const context = forbidErrors(t, await signIn(t, chromium, desk));
  const asAgent = (path, init) => desk.api(path, { token: desk.agent.token, ...init });
  /** Does `work` during a Run of that title, and returns the Run's address. */
  const during = async (title, work) => {
    const { id } = await asAgent(`agents/${desk.agent.id}/runs`, { json: { task: { title } } });
    await work();
    await asAgent(`runs/${id}`, { method: "PATCH", json: { state: "succeeded" } });
    return `${desk.url}/runs/${id}`;
  };
  const newest = async () => (await desk.api("recordings")).items[0];
  const recordsPast = (ms) =>
    until(`${ms} ms of recording`, async () => (await newest()).duration_ms > ms);
  const end = async () => {
    await page.getByRole("button", { name: /^More/ }).click();
    await page.getByRole("menuitem", { name: "End session" }).click();
    await until("the recording to end", async () => (await newest()).state !== "recording");
  };
  const viewer = await watch(context, desk, desk.url);
  const { page } = viewer;
  const link = (name) => page.getByRole("link", { name, exact: true });
  const scrubber = page.getByRole("slider", { name: "Position" });
  const showsAt = (colours) => viewer.shows(colours, { points: FORM.points });

  await t.test("a take-over is watched again from its Run's receipt", async () => {
    await during("File the September invoice", async () => {
      await page.goto(desk.agent.watch_url);
      await sees(page, "LIVE");
      assert.equal(await strip(page).getByText("REC", { exact: true }).count(), 0);
      const person = await takeOver(viewer);
      await sees(strip(page), "REC");
      await recordsPast(1000);
      await person.click(...INVOICE.supplier);
      await person.keyboard.type("Northwind");
      await person.click(...INVOICE.save);
      await showsAt([GREEN]);
      await person.giveBack();
      await recordsPast((await newest()).duration_ms + 2000);
      await end();
    });
    await page.goto(`${desk.url}/runs`);
    await sees(page, "Recorded");
    await inspect(page, "runs");
    await link("File the September invoice").click();
    await page
      .getByText(new RegExp(`screen · recorded \\d+s · 1 take-over by ${user.name}$`))
      .waitFor();
    await inspect(page, "receipt");
    await button(page, "Watch the recording").click();
    await showsAt(FORM.colours);
    await page.getByRole("button", { name: /in control 00:0\d – \d\d:\d\d$/ }).waitFor();
    await inspect(page, "player");
  });

  await t.test(
    "the player's scrubber works by keyboard, and it plays at a chosen speed",
    async () => {
      const last = Math.round((await newest()).duration_ms / 1000);
      for (const [key, second] of [
        ["ArrowRight", 1],
        ["PageUp", Math.min(11, last)],
        ["PageDown", Math.max(Math.min(11, last) - 10, 0)],
        ["End", last],
      ]) {
        await scrubber.press(key);
        await until(`second ${second}`, async () => (await scrubber.inputValue()) === `${second}`);
      }
      await showsAt([GREEN]);
      await scrubber.press("Home");
      await showsAt(FORM.colours);
      await page.getByLabel("Speed").selectOption("8");
      await button(page, "Play").click();
      await showsAt([GREEN]);
      await until("the end", async () => (await scrubber.inputValue()) === `${last}`);
      await button(page, "Play").waitFor();
      assert.equal(await page.locator("video").evaluate((video) => video.playbackRate), 8);
      const download = page.waitForEvent("download");
      await link("Download").click();
      assert.match((await download).suggestedFilename(), /\.mp4$/);
    },
  );

  await t.test("a Skill is made from a Run, and its drafting is a Run with a cost", async () => {
    await link("File the September invoice").click();
    await button(page, "Make a skill from this run").click();
    const draft = page.getByRole("article", { name: "Draft skill: File the September invoice" });
    await sees(draft, `I will need from you each time: ${SUPPLIER}`);
    await button(page, "Delete the steps…").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await sees(page, "It has no steps.");
    assert.equal(await draft.count(), 0);
    await link("Drafting run and its cost").click();
    await sees(page, "No model, no cost");
    assert.equal(await page.getByText("This run was not recorded.").count(), 0);
    await inspect(page, "receipt-drafting");
    const taught = link("Demonstration “File the September invoice”");
    await taught.click();
    await link("Recording of the session").click();
    await page.getByRole("listitem").getByRole("link").click();
    await scrubber.waitFor();
    await taught.waitFor();
    await page.goto(`${desk.url}/runs`);
    await link("File the September invoice").last().click();
    await button(page, "Watch the recording").waitFor();
    await taught.waitFor();
  });

  await t.test("a terminal's recording plays, and winds back", async () => {
    await page.goto(`${desk.url}/agents/${desk.agent.id}/computer?channel=terminal`);
    const terminal = terminalOf(page);
    await terminal.shows(PROMPT);
    await terminal.takeOver();
    await sees(strip(page), "REC");
    await terminal.run("sleep 1; echo $((6 * 7))-answers");
    await terminal.shows(/42-answers/);
    await terminal.giveBack();
    await end();
    await page.goto(`${desk.url}/recordings`);
    await page.getByRole("listitem").filter({ hasText: "terminal" }).getByRole("link").click();
    const output = page.locator(".xterm-rows").getByText("42-answers");
    await button(page, "Play").click();
    await output.waitFor();
    await page.setViewportSize({ width: 375, height: 800 });
    await inspect(page, "player-terminal-narrow");
    await page.setViewportSize({ width: 1400, height: 900 });
    await button(page, "Play").waitFor();
    await scrubber.press("Home");
    await output.waitFor({ state: "detached" });
    assert.equal(await page.getByRole("button", { name: /^Make a skill/ }).count(), 0);
  });

  await t.test("a Run that was only watched says why it has no recording", async () => {
    const receipt = await during("Sort the post", async () => {
      await page.goto(desk.agent.watch_url);
      await sees(page, "LIVE");
      await end();
    });
    await page.goto(receipt);
    await sees(page, "This run was not recorded.");
    await sees(page, "Reason: watching sessions are not recorded on this computer.");
    assert.equal(await page.getByRole("button", { name: /^Make a skill|^Watch the/ }).count(), 0);
  });

  await t.test(
    "without storage a take-over goes on, and the strip and receipt say so",
    async () => {
      const folder = join(desk.data, "recordings");
      await rename(folder, `${folder}-away`);
      await writeFile(folder, "");
      const receipt = await during("Pay the supplier", async () => {
        await page.goto(desk.agent.watch_url);
        const person = await takeOver(viewer);
        await sees(strip(page), "Not being recorded — storage is unavailable");
        await inspect(page, "not-recorded");
        await person.giveBack();
        await end();
      });
      await page.goto(receipt);
      await sees(page, "This run was not recorded.");
      await sees(page, "Reason: storage was unavailable.");
      assert.equal(await button(page, "Watch the recording").count(), 0);
      await inspect(page, "receipt-not-recorded");
      await link("Activity").click();
      await page
        .getByRole("row", { name: /Was not recorded screen Storage was unavailable/ })
        .waitFor();
    },
  );

  await t.test("a computer's owner has watching recorded, and sets the days", async () => {
    await page.goto(`${desk.url}/settings/nodes`);
    await page.getByRole("button", { name: /^Actions for/ }).click();
    await page.getByRole("menuitem", { name: "Recording…" }).click();
    await page.getByLabel("Also record sessions that only watch").check();
    await page.getByLabel("Days to keep recordings").fill("30");
    await inspect(page, "recording-settings");
    await button(page, "Save").click();
    await sees(page, "Watching is recorded");
    assert.equal((await desk.api("nodes")).items[0].retention_days, 30);
  });
});
