import assert from "node:assert/strict";
import { test } from "node:test";
import { controlOf, takeOver } from "./support/control.mjs";
import { FIRST, scene, serveSite, signIn, until, watch } from "./support/index.mjs";
import { button, forbidErrors, inspect, relay, sees, stage, strip } from "./support/page.mjs";

const NOTES = `<!doctype html><title>Notes</title>
  <textarea autofocus style="position:fixed;inset:5% 5% 60%;font-size:2rem"></textarea>`;

const FORM = `<!doctype html><title>Form</title>
  <select style="position:fixed;left:30%;top:10%;width:40%;height:10%"
    onchange="document.title = prompt('Why ' + this.value + '?', 'No reason')">
  <option>Austria<option>Belgium<option disabled>Brazil<option>Chile</select>`;

const status = (page, words) => page.getByRole("status").getByText(words).waitFor();
const hasControl = (page) => status(page, /^You have control — .*'s? input is paused\.$/);
const isWatching = (page) => status(page, /^Watching — .* keeps working\.$/);

/** With one timestamp, so that a loaded machine cannot draw the presses apart. */
async function escapeTwice(page) {
  const session = await page.context().newCDPSession(page);
  const key = { key: "Escape", code: "Escape", timestamp: Date.now() / 1000 };
  for (const type of ["rawKeyDown", "keyUp", "rawKeyDown", "keyUp"]) {
    await session.send("Input.dispatchKeyEvent", { type, ...key });
  }
}

/** Changes the views that a page is sent, to show it states that take minutes to reach. */
async function editViews(context) {
  const line = { heard: [] };
  await context.routeWebSocket(/\/socket/, (page) => {
    const server = page.connectToServer();
    let view;
    line.send = (message) => page.send(JSON.stringify(message));
    line.show = (mode) => {
      const control = { ...view.control, mode: { ...view.control.mode, ...mode } };
      line.mode = mode;
      line.send({ type: "view", view: { ...view, control } });
    };
    page.onMessage((data) => {
      if (typeof data === "string") line.heard.push(JSON.parse(data).type);
      server.send(data);
    });
    server.onMessage((data) => {
      const message = typeof data === "string" && JSON.parse(data);
      if (message.type !== "view") return page.send(data);
      view = message.view;
      line.show(view.control.mode.type === "yours" ? line.mode : undefined);
    });
  });
  return line;
}

test("a person answers the agent's request, drives and gives back, all by keyboard", async (t) => {
  const { desk, chromium, agent } = await scene(t);
  const site = await serveSite(t, { "/": NOTES });
  await agent.page.goto(site.url);
  const { id, name, token } = desk.agent;
  const ask = (reason) => desk.api(`agents/${id}/ask`, { token, json: { reason } });
  const context = forbidErrors(t, await signIn(t, chromium, desk));

  await ask("Is this the right account?");
  const { page } = await watch(context, desk, `${desk.url}/agents/${id}`);
  await sees(page, "Is this the right account?");
  await button(page, "Dismiss").click();
  assert.ok((await controlOf(desk, 30)).ask_dismissed);

  await page.goto(desk.agent.watch_url);
  await sees(page, "LIVE");
  await ask("The site wants a code.");
  await sees(page, `${name} needs you to take over`);
  await sees(page, "Watching. Take over to use your mouse and keyboard.");
  await page.getByText(/agents you trust not to spy/).waitFor();
  await inspect(page, "asked");
  const place = await page.locator("video").boundingBox();
  await page.mouse.click(place.x + 200, place.y + 100);
  await isWatching(page);

  // With no pause for the grant, and with the letters that are shortcuts while watching.
  await page.keyboard.type("tqrt?");
  await hasControl(page);
  await sees(strip(page), "✋ YOU");
  assert.match(await stage(page).getAttribute("aria-label"), /\. In control\.$/);
  await page.getByText(`${name} asked: The site wants a code.`).waitFor();
  await page.getByRole("tab", { name: "Notes" }).waitFor();
  assert.deepEqual(await page.locator("video").boundingBox(), place, "the picture stays put");
  assert.match(await page.getByRole("timer").textContent(), /^Control ends in (60:00|59:\d\d)\.$/);
  assert.equal(
    await page.getByRole("timer").getAttribute("title"),
    "A single stretch of control lasts at most an hour. You can extend it once.",
  );
  await inspect(page, "in-control");

  await page.keyboard.press("Escape");
  await page.keyboard.type("!");
  await button(page, "Type text…").press("Enter");
  const field = page.getByLabel("Text", { exact: true });
  assert.equal(await field.getAttribute("type"), "password");
  await page.keyboard.insertText(" pasted");
  await page.keyboard.press("Enter");
  assert.equal(await field.inputValue(), "");
  await button(page, "Extend").press("Enter");
  await button(page, "Extend").waitFor({ state: "detached" });
  await page.keyboard.type(".");

  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => void setTimeout(() => location.reload()));
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).dismiss();

  await page.keyboard.press("F6");
  const note = page.getByRole("textbox", { name: `Note for ${name}` });
  await until("Tab to reach the note", async () => {
    await page.keyboard.press("Tab");
    return note.evaluate((self) => self === document.activeElement);
  });
  await page.keyboard.type("Done.");
  await escapeTwice(page);
  await isWatching(page);
  assert.equal((await controlOf(desk)).hand_back.note, "Done.");
  // The gate masks what went through "Type text…", so only its length can be read.
  const typed = agent.page.locator("textarea");
  assert.match(await typed.inputValue(), /^qrt\?! (?!pasted).*\.$/);
  assert.equal(await typed.evaluate(({ value }) => value.length), "qrt?! pasted.".length);
  assert.ok(await stage(page).evaluate((self) => self === document.activeElement));

  await page.keyboard.press("?");
  await page
    .getByRole("dialog")
    .getByText(/^Not forwarded: .*W, .*T, /)
    .waitFor();
  await page.close();

  const phone = await watch(await signIn(t, chromium, desk, { hasTouch: true }), desk);
  await sees(phone.page, "Taking over needs a mouse and a keyboard.");
  assert.equal(await button(phone.page, "Take over").count(), 0);
});

test("a second person is kept out by policy, then asks, and is handed control", async (t) => {
  const { desk, chromium } = await scene(t);
  const policy = (json) => desk.api(`nodes/${desk.node.id}`, { method: "PATCH", json });
  const open = async (token) =>
    watch(forbidErrors(t, await signIn(t, chromium, { ...desk, token })), desk);
  await policy({ watch_policy: "members" });
  const member = await desk.api("people", { json: { name: "Second", role: "member" } });
  const [owner, { page }] = [await open(desk.token), await open(member.token)];

  const denial = "Only the owner of this computer can take control.";
  await sees(page, denial);
  assert.ok(await button(page, "Take over").isDisabled());
  assert.equal(await button(page, "Take over").getAttribute("title"), denial);

  await policy({ control_policy: "members" });
  await takeOver(owner);
  const { name } = (await desk.api("me")).user;
  await status(page, `${name} has control`);
  const request = async (look = () => {}) => {
    await button(page, "Take over").click();
    await page.getByText(new RegExp(`^${name} has had control since \\d\\d:\\d\\d\\.$`)).waitFor();
    await sees(page, `You can watch. Ask for control and ${name} will be prompted.`);
    await look(page, "held");
    await page.keyboard.press("Enter");
    await owner.page.getByText(/^Second is asking for control of .+\.$/).waitFor();
    await owner.page.getByText(/^Declines on its own in [01]:\d\d\.$/).waitFor();
    await look(owner.page, "requested");
  };
  await request(inspect);
  await button(owner.page, "Keep control").click();
  await sees(page, `${name} kept control. You still have watching access.`);
  await request();
  await button(owner.page, "Hand over").click();
  await hasControl(page);
  await status(owner.page, "Second has control");
});

test("the browser's own dialogs and popups are accessible, and work by keyboard", async (t) => {
  const { desk, chromium, agent } = await scene(t);
  const site = await serveSite(t, { "/": FORM });
  await agent.page.goto(site.url);
  agent.page.on("dialog", () => {});
  const viewer = await watch(forbidErrors(t, await signIn(t, chromium, desk)), desk);
  const { page, keyboard, click, giveBack } = await takeOver(viewer);

  await click(0.5, 0.15);
  const list = page.getByRole("listbox");
  await list.waitFor();
  const [picture, box] = [await page.locator("video").boundingBox(), await list.boundingBox()];
  assert.ok(Math.abs(box.x - (picture.x + picture.width * 0.3)) < 8, "beside its control");
  assert.ok(Math.abs(box.y - (picture.y + picture.height * 0.2)) < 8, "under its control");
  await inspect(page, "list");
  await keyboard.type("c");
  await keyboard.press("ArrowUp");
  await keyboard.press("Enter");

  await page.getByRole("alertdialog").getByText("Why Belgium?").waitFor();
  await inspect(page, "dialog");
  await keyboard.type("Waffles");
  await keyboard.press("Enter");
  await page.getByRole("tab", { name: "Waffles" }).waitFor();
  await giveBack();
  assert.equal(await agent.page.locator("select").inputValue(), "Belgium");
});

test("the page explains a countdown, a release, a lost connection and a temporary context", async (t) => {
  const { desk, site, chromium, agent } = await scene(t);
  const temporary = await (await agent.browser.newContext()).newPage();
  await temporary.goto(site.cardUrl(FIRST, "Temporary"));
  const path = await relay(t, desk);
  const context = forbidErrors(t, await signIn(t, chromium, path.desk));
  const line = await editViews(context);
  const viewer = await watch(context, path.desk);
  const { page } = viewer;
  await sees(stage(page), "Temporary");
  await takeOver(viewer);
  await page.getByText("a sign-in here will not be kept").waitFor();

  line.show({ idle_in_ms: 30_000 });
  await page.getByRole("heading", { name: /^Giving control back in 0:[0-3]\d$/ }).waitFor();
  await page.getByText(/ has been waiting since \d\d:\d\d\.$/).waitFor();
  await inspect(page, "idle");
  await button(page, "Keep control").click();
  await until("the server to be told", () => line.heard.includes("keep-control"));
  await button(page, "Give back").click();
  await isWatching(page);
  line.send({ type: "notice", notice: { type: "released", reason: "idle", yours: false } });
  await sees(page, "Control was released automatically");
  line.send({ type: "notice", notice: { type: "request-unanswered", by: { name: "Second" } } });
  await sees(page, "Second did not answer. You still have watching access.");

  line.mode = undefined;
  await takeOver(viewer);
  path.cut();
  await sees(page, "The connection dropped while you had control");
  path.mend();
  await page.getByText("Press T to carry on.").waitFor();
  await page.keyboard.press("t");
  await hasControl(page);
});
