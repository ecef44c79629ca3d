import assert from "node:assert/strict";
import { test } from "node:test";
import { rawAgent } from "./support/agents.mjs";
import { addPerson, asAgent } from "./support/fleet.mjs";
import { launchChromium, signIn, until, up } from "./support/index.mjs";
import { button, forbidErrors, inspect, sees } from "./support/page.mjs";

test("managing an agent on the page", async (t) => {
  const [desk, chromium] = await Promise.all([up(t), launchChromium(t)]);
  const page = await forbidErrors(t, await signIn(t, chromium, desk)).newPage();
  const link = (name) => page.getByRole("link", { name, exact: true });
  const section = (name) => page.getByRole("region", { name, exact: true });
  const dialog = page.getByRole("dialog");
  const shown = (label) => dialog.getByRole("group", { name: label }).locator("code").textContent();
  const read = async () => (await desk.api("agents")).items[0];

  await t.test("adding one shows a CDP address that works", async (t) => {
    await page.goto(desk.url);
    await button(page, "Add an agent").click();
    await dialog.getByLabel("Name").fill("Fin <b>");
    await dialog.getByLabel("Computer").waitFor();
    await inspect(page, "agent-add");
    await page.keyboard.press("Enter");
    const client = await rawAgent(t, asAgent(desk, { cdp_url: await shown("CDP address") }));
    assert.ok((await client.send("Browser.getVersion")).result);
    await inspect(page, "agent-tokens");
    await link("Open its page").click();
    await page.getByRole("heading", { name: "Fin <b>" }).waitFor();
  });

  await t.test("it is woken, paused and resumed", async () => {
    await desk.api(`agents/${(await read()).id}/sleep`, { method: "POST" });
    await until("sleep", async () => (await read()).state === "asleep");
    await page.reload();
    await sees(page, "Asleep");
    await inspect(page, "agent-asleep");
    await button(page, "Wake").click();
    await sees(page, "The browser is running.");
    assert.equal((await page.getByRole("alert").allTextContents()).join(""), "");
    await button(page, "Pause").click();
    await sees(page, "Paused");
    await inspect(page, "agent-paused");
    await button(page, "Resume").click();
    await sees(page, "Idle");
  });

  await t.test("it is pinned and given options on its Capabilities tab", async () => {
    await link("Configure").click();
    await page.getByLabel("Pinned to").selectOption({ label: "No computer" });
    await button(section("Where it works"), "Save").click();
    await until("the pin", async () => (await read()).node_id === null);
    await page.getByLabel("Browser language").fill("de-DE");
    await page.getByLabel("Time zone").fill("Mars/Olympus");
    await button(section("Browser"), "Save").click();
    await page
      .getByRole("alert")
      .getByText(/IANA name/)
      .waitFor();
    await inspect(page, "agent-capabilities");
    await page.getByLabel("Time zone").fill("Europe/Berlin");
    await page.keyboard.press("Enter");
    await until("the options", async () => (await read()).browser.locale === "de-DE");
  });

  await t.test("a member can look, and change nothing", async (t) => {
    const { desk: theirs } = await addPerson(desk, "Mia");
    const other = await (await signIn(t, chromium, theirs)).newPage();
    await other.goto(page.url());
    assert.ok(await other.getByLabel("Pinned to").isDisabled());
    assert.equal(await button(other, "Pause").count(), 0);
    await other.setViewportSize({ width: 390, height: 800 });
    await inspect(other, "agent-member-phone");
  });

  await t.test("it gets new tokens, is archived, and comes back", async () => {
    const { id } = await read();
    await page.getByRole("navigation", { name: "Sections" }).getByText("Settings").click();
    await button(page, "Replace tokens").waitFor();
    await inspect(page, "agent-settings");
    await button(page, "Replace tokens").click();
    await button(dialog, "Replace tokens").click();
    const token = await shown("Token");
    await desk.api(`agents/${id}/runs`, { token, json: { task: { title: "Invoices" } } });
    await button(dialog, "Done").click();
    await button(page, "Archive agent").click();
    await inspect(page, "agent-archive");
    await button(dialog, "Archive agent").click();
    await sees(page, "Archived");
    await inspect(page, "agent-archived");
    await page.goto(desk.url);
    await page.getByText("Archived agents (1)").click();
    await link("Fin <b>").click();
    await button(page, "Restore").click();
    await button(page, "Replace tokens").waitFor();
    assert.equal((await read()).id, id);
  });
});
