import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { controlOf, PAUSED, takeOver } from "./support/control.mjs";
import { drivers } from "./support/drivers.mjs";
import { launchChromium, signIn, until, up, watch } from "./support/index.mjs";
import { PASSWORD, signInSite } from "./support/sign-in-site.mjs";
import { holds, tapCdp } from "./support/tap.mjs";

async function personSignsInFor(t, connect) {
  const [desk, site] = await Promise.all([up(t, { settings: { log: "debug" } }), signInSite(t)]);
  const tapped = await tapCdp(t, desk);
  const agent = await connect(t, tapped);
  await agent.goto(`${site.url}/login`);
  await agent.look();

  const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
  const person = await takeOver(viewer);
  const isStopped = async () => {
    await assert.rejects(agent.click("#next"), PAUSED);
    await assert.rejects(agent.evaluate("document.title"), PAUSED);
    await assert.rejects(agent.screenshot(), PAUSED);
  };
  await isStopped();
  await site.signIn(person, viewer);
  await isStopped();
  await site.openPopup(person, viewer);
  assert.equal(site.hits["/next"], undefined);
  const handBack = controlOf(desk, 60);
  await person.giveBack("Signed in. Carry on.");
  assert.equal((await handBack).hand_back.note, "Signed in. Carry on.");

  await until("the agent to know both tabs", async () => {
    const paths = new Set((await agent.urls()).map((url) => new URL(url).pathname));
    assert.deepEqual([...paths].sort(), ["/home", "/popup"]);
    return true;
  });
  assert.match(await agent.evaluate("document.title + ' ' + document.cookie"), /Home who=me/);
  await agent.click("#next");
  await until("the agent's click", () => site.hits["/next"] === 1);
  await agent.screenshot();
  assert.match(await agent.look(), /Next/);

  assert.ok(holds(tapped.received(), "/home"), "the tap hears the agent");
  assert.ok(!holds(tapped.received(), PASSWORD), "the agent was sent the password");
  await assertNotKept(desk);
}

/** The browser's profile is the site's to fill, as in any browser; the rest of the folder is ours. */
async function assertNotKept(desk) {
  const metrics = await (await desk.fetch("/metrics")).text();
  await desk.process.stop();
  assert.ok(!holds(desk.process.stderr + desk.process.stdout + metrics, PASSWORD));
  const entries = await readdir(desk.data, { recursive: true, withFileTypes: true });
  const files = entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.path, entry.name));
  const ours = files.filter((file) => !file.includes("/profile/"));
  assert.ok(ours.length >= 2);
  for (const file of ours) assert.ok(!holds(await readFile(file), PASSWORD), file);
}

test("Playwright carries on after a person signs in, and never sees the password", (t) =>
  personSignsInFor(t, drivers.playwright));

test("Puppeteer carries on after a person signs in, and never sees the password", (t) =>
  personSignsInFor(t, drivers.puppeteer));

test("Playwright MCP carries on after a person signs in, and never sees the password", (t) =>
  personSignsInFor(t, drivers.mcp));

test("browser-use carries on after a person signs in, and never sees the password", (t) =>
  personSignsInFor(t, drivers.browserUse));
