// The fleet's home page, the stop switch, Wake, phones and German.
import assert from "node:assert/strict";
import { test } from "node:test";
import { addAgent, addPerson } from "./support/fleet.mjs";
import { launchChromium, signIn, until, up, watch } from "./support/index.mjs";
import { hasFocus, tabAndEnter } from "./support/keyboard.mjs";
import { button, forbidErrors, inspect, sees, stage } from "./support/page.mjs";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const ODD_NAME = `<b>Fin</b> "北京" ${"w".repeat(40)}`;

test("a team's agents are seen at a glance, anywhere and in either language", async (t) => {
  // A session outlives its last page for a while, and goes on counting.
  const settings = { sessions_per_node: 3 };
  const [desk, chromium] = await Promise.all([up(t, { settings }), launchChromium(t)]);
  const enter = async (t, who, options) => forbidErrors(t, await signIn(t, chromium, who, options));
  const context = await enter(t, desk);
  const page = await context.newPage();
  const row = (name) => page.getByRole("listitem").filter({ hasText: name });
  const asAgent = (agent, path, json) =>
    desk.api(`agents/${agent.id}/${path}`, { token: agent.token, json });

  const [odd, support] = [
    await addAgent(desk, { name: ODD_NAME }),
    await addAgent(desk, { name: "Support" }),
  ];
  await desk.api(`agents/${odd.id}`, { method: "PATCH", json: { paused: true } });
  await desk.api(`nodes/${desk.node.id}`, { method: "PATCH", json: { watch_policy: "members" } });
  await asAgent(desk.agent, "runs", { task: { title: "Reconcile September invoices" } });
  await asAgent(support, "ask", { reason: "The portal wants a one-time code" });
  const dana = await addPerson(desk, "Dana");
  const { page: danas } = await watch(await enter(t, dana.desk), desk);
  await sees(danas, "LIVE");

  await t.test("the home page shows each agent's state, brief and watchers", async () => {
    await page.goto(desk.url);
    await sees(row("Reconcile September invoices"), "Dana is watching");
    await sees(row(ODD_NAME), "Paused");
    await sees(page.getByRole("listitem").first(), "The portal wants a one-time code");
    assert.match(await page.title(), /^Needs you/);
    await inspect(page, "home");
  });

  await t.test("the stop switch closes views, and its banner is on every page", async () => {
    const banner = (on) =>
      on.getByText(/^All computers are stopped — "A <runaway> job" · since \d\d:\d\d$/);
    await tabAndEnter(button(page, "Stop all computers"));
    await page.keyboard.type("A <runaway> job");
    await inspect(page, "stop-dialog");
    await page.keyboard.press("Enter");
    await banner(page).waitFor();
    await until("the focus to return", () => hasFocus(button(page, "Lift the stop")));
    await inspect(page, "home-stopped");

    await banner(danas).waitFor();
    await sees(danas, "Live views are closed while the stop is in force.");
    await inspect(danas, "fleet-stopped");
    for (const path of ["/activity", "/settings/account", `/agents/${odd.id}`, "/"]) {
      await danas.goto(desk.url + path);
      await banner(danas).waitFor();
    }
    assert.equal(await button(danas, "Lift the stop").count(), 0);
    await danas.goto(desk.agent.watch_url);
    await banner(danas).waitFor();

    await page.keyboard.press("Enter");
    await tabAndEnter(button(page.getByRole("dialog"), "Lift the stop"));
    await banner(page).waitFor({ state: "detached" });
    await sees(danas, "LIVE");
    assert.equal(await banner(danas).count(), 0);
  });

  await t.test("a phone can watch and pick, and is not offered control", async (t) => {
    const phone = await (await enter(t, desk, PHONE)).newPage();
    await phone.goto(desk.url);
    await sees(phone, "Dana is watching");
    await inspect(phone, "phone-home");
    await phone.goto(desk.agent.watch_url);
    await sees(phone, "LIVE");
    assert.equal(await button(phone, "Take over").count(), 0);
    assert.ok((await phone.locator("video").boundingBox()).width > 330);
    await inspect(phone, "phone-live");
    await phone.getByTitle("Choose a computer").tap();
    const { x, width } = await phone.getByRole("dialog").boundingBox();
    assert.ok(x >= 0 && x + width <= PHONE.viewport.width);
    await inspect(phone, "phone-picker");
    await phone.touchscreen.tap(180, 700);
    await phone.getByRole("dialog").waitFor({ state: "detached" });
    await phone.setViewportSize({ width: 740, height: 360 });
    await inspect(phone, "phone-sideways");
  });

  await t.test("a German browser gets German, until its person chooses otherwise", async (t) => {
    const german = await (await enter(t, desk, { locale: "de-AT" })).newPage();
    await german.goto(desk.agent.watch_url);
    await sees(german, `Sie sehen zu — ${desk.agent.name} arbeitet weiter.`);
    await sees(german, "LIVE");
    assert.equal(await german.locator("html").getAttribute("lang"), "de");
    await inspect(german, "german-live");
    await german.goto(desk.url);
    await button(german, "Alle Computer stoppen").waitFor();
    await inspect(german, "german-home");
    await german.getByLabel("Sprache").selectOption("English");
    await button(german, "Stop all computers").waitFor();
    await german.goto(`${desk.url}/activity`);
    await german.getByRole("heading", { name: "Activity" }).waitFor();
  });

  await t.test("a sleeping browser stays asleep until Wake is pressed", async () => {
    const state = async () => (await desk.api(`agents/${support.id}`)).browser_state;
    const order = (verb) => desk.api(`agents/${support.id}/${verb}`, { method: "POST" });
    await order("wake");
    await until("its browser to run", async () => (await state()) === "running");
    await order("sleep");
    await until("its browser to sleep", async () => (await state()) === "asleep");
    await page.goto(support.watch_url);
    await sees(stage(page), "Support's browser is asleep");
    await inspect(page, "asleep");
    assert.equal(await state(), "asleep");
    await tabAndEnter(button(page, "Wake"));
    await sees(page, "LIVE");
  });
});
