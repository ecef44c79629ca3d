import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { rawAgent } from "./support/agents.mjs";
import { controlOf, PAUSED, takeOver } from "./support/control.mjs";
import { python } from "./support/drivers.mjs";
import {
  browserProcesses,
  defer,
  launchChromium,
  playwrightAgent,
  signIn,
  until,
  up,
  watch,
} from "./support/index.mjs";
import { PASSWORD, signInSite } from "./support/sign-in-site.mjs";
import { holds, tapCdp } from "./support/tap.mjs";

/** An agent at the sign-in page, whose bytes are recorded, and a viewer. */
async function stage(t, options) {
  const [plain, site] = await Promise.all([up(t, options), signInSite(t)]);
  const desk = await tapCdp(t, plain);
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(`${site.url}/login`);
  const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
  return { desk, site, viewer, ...agent };
}

test("a client that pries learns nothing during a take-over, or after it", async (t) => {
  const { desk, site, viewer } = await stage(t);
  const spy = await rawAgent(t, desk);
  const page = await spy.page();
  for (const domain of ["Page", "Runtime", "Log", "Network"]) await page(`${domain}.enable`);
  await page("Page.startScreencast");
  await page("Runtime.addBinding", { name: "report" });
  await page("Runtime.evaluate", { expression: "oninput = (e) => report(e.target.value)" });
  await page("Input.setIgnoreInputEvents", { ignore: true });
  // It never lets this request go.
  await page("Fetch.enable", { patterns: [{ urlPattern: "*/next" }, { urlPattern: "*/session" }] });
  await page("Runtime.evaluate", { expression: "void fetch('/next')" });
  await until("a paused request", () =>
    spy.received.some((m) => m.method === "Fetch.requestPaused"),
  );
  const expression = "new Promise((done) => (onsubmit = () => done(document.forms[0].pw.value)))";
  const lyingInWait = page("Runtime.evaluate", { expression, awaitPromise: true });

  const person = await takeOver(viewer);
  assert.match((await lyingInWait).result.exceptionDetails.text, PAUSED);
  await until("the paused request to go on", () => site.hits["/next"]);
  const latecomer = await rawAgent(t, desk);
  assert.match((await latecomer.send("Target.getTargets")).error.message, PAUSED);
  const heard = spy.received.length;
  await site.signIn(person, viewer);
  assert.equal(spy.received.length, heard);
  await person.giveBack();

  // A navigation's request has its loader's id.
  const loaders = await until("the navigations", () => {
    const frames = spy.received.filter((m) => m.method === "Page.frameNavigated");
    return frames.length === 2 && frames.map(({ params }) => params.frame.loaderId);
  });
  for (const requestId of loaders) {
    assert.match((await page("Network.getRequestPostData", { requestId })).error.message, /hidden/);
  }
  const later = await latecomer.page();
  for (const domain of ["Runtime", "Log", "Console", "Audits"]) await later(`${domain}.enable`);
  assert.ok((await later("Page.getNavigationHistory")).result.entries.length > 1);
  assert.ok((await later("Runtime.evaluate", { expression: "document.referrer" })).result);
  assert.ok(!holds(desk.received(), PASSWORD));
});

test("a password left in its field is hidden from the agent", async (t) => {
  const { desk, site, viewer, page } = await stage(t);
  const person = await takeOver(viewer);
  await site.typePassword(person, viewer);
  await person.giveBack();
  assert.equal(await page.inputValue("input"), "hidden-by-deskside");
  await page.press("input", "Enter");
  await page.waitForURL("**/home");
  assert.deepEqual(site.passwords, [PASSWORD]);
  assert.ok(!holds(desk.received(), PASSWORD));
});

test("an operator can have commands wait for the hand-back", async (t) => {
  const { site, viewer, page } = await stage(t, { settings: { while_paused: "wait" } });
  const person = await takeOver(viewer);
  const clicked = page.click("#next");
  await site.typePassword(person, viewer);
  await until("the typing", () => site.hits["/check"] === PASSWORD.length);
  assert.equal(site.hits["/next"], undefined);
  await person.giveBack();
  await clicked;
  await until("the click", () => site.hits["/next"] === 1);
});

test("a browser that restarts during a take-over comes back with its gate closed", async (t) => {
  const { desk, viewer, browser } = await stage(t);
  const person = await takeOver(viewer);
  process.kill(browserProcesses(desk).find(({ type }) => type === "browser").pid, "SIGKILL");
  await until("the agent to be cut off", () => !browser.isConnected());
  const client = await rawAgent(t, desk);
  assert.match((await client.send("Browser.getVersion")).error.message, PAUSED);
  await person.giveBack();
  assert.ok((await client.send("Browser.getVersion")).result);
});

async function exampleGetsItsNote(t, start) {
  const { desk, site, viewer } = await stage(t);
  const child = await start([desk.agent.cdp_url, desk.agent.token, `${site.url}/login`]);
  const output = text(child.stdout);
  await until("the request", async () => (await controlOf(desk)).ask, 90_000);
  await viewer.page.getByText("Please sign in").first().waitFor();
  const person = await takeOver(viewer);
  await site.signIn(person, viewer);
  await person.giveBack("All yours");
  assert.match(await output, /All yours.*Home/s);
}

const example = (name) => fileURLToPath(new URL(`../examples/${name}`, import.meta.url));

test("the Playwright example asks for a person and gets their note", (t) =>
  exampleGetsItsNote(t, (args) => {
    const child = spawn(process.execPath, [example("ask-playwright.mjs"), ...args]);
    defer(t, () => child.kill());
    return child;
  }));

test("the browser-use example asks for a person and gets their note", (t) =>
  exampleGetsItsNote(t, (args) => python(t, example("ask_browser_use.py"), args)));
