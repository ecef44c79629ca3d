// What the screencast leaves out: dialogs, lists, pickers, file choosers, sign-ins and passkeys.
import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { click as clickAt, serveOpenSite, watchWithChannel } from "./support/driving.mjs";
import { launchChromium, playwrightAgent, until, up } from "./support/index.mjs";
import { button } from "./support/page.mjs";

const countries = Array.from(
  { length: 250 },
  (_, n) => `<option>The Federal Republic of Number ${n}`,
);
const FORM = `<title>Form</title><style>body > * { display: block; margin: 10px; font-size: 20px }</style>
<body><select id="country"><option hidden>Pick<optgroup label="World">${countries.join("")}</select>
<input id="day" type="date" min="2030-01-01"><input id="tint" type="color">
<input id="fruit" list="fruits"><datalist id="fruits"><option>Apple<option>Apricot<option>Plum</datalist>
<span id="host" style="width: fit-content"></span>
<select id="custom" onmousedown="event.preventDefault(); seen.push('custom')"><option>Own</select>
<button id="clock" onclick="hour.showPicker()">Time</button><input id="hour" type="time">
<input id="upload" type="file" multiple>
<button id="passkey">Passkey</button>
<button id="ask" onclick="seen.push(eval(question))">Ask</button>
<script>
  host.attachShadow({ mode: "open" }).innerHTML = "<select><option>Small<option>Large</select>";
  const size = host.shadowRoot.firstChild;
  size.onmousedown = (event) => event.stopPropagation();
  onchange = ({ target }) => seen.push(target.id);
  passkey.onclick = () =>
    navigator.credentials.get({ publicKey: { challenge: new Uint8Array(16) } })
      .catch((error) => (passkey.title = error.name));
</script>`;

const FRAMED = `<iframe id="frame" style="position: fixed; left: 50%; top: 50%; border: 0"></iframe>
<script>frame.src = location.href.replace("localhost", "127.0.0.1").replace("framed", "inner")</script>`;
const INNER = `<body style="margin: 0"><select id="plan" style="width: 200px; height: 100px; cursor: crosshair">
<option>Free<option>Paid</select>`;

function guarded(request, response) {
  const isKnown = request.headers.authorization === `Basic ${btoa("ada:open-sesame")}`;
  response.writeHead(isKnown ? 200 : 401, {
    "content-type": "text/html",
    "www-authenticate": 'Basic realm="Staff"',
  });
  response.end(isKnown ? "<title>Inside</title>open-sesame" : "<title>Refused</title>");
}

test("a person answers what the picture leaves out", async (t) => {
  const [desk, chromium] = await Promise.all([up(t), launchChromium(t)]);
  const routes = { "/": FORM, "/framed": FRAMED, "/inner": INNER, "/guarded": guarded };
  const site = await serveOpenSite(t, routes);
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.other);
  const viewer = await watchWithChannel(t, chromium, desk);
  const { page } = viewer;
  const { keyboard } = page;
  let person;
  const click = async (element) => person.click(...(await site.middle("/", element)));
  const pick = (name) => page.getByRole("option", { name, exact: true }).click();
  const list = page.getByRole("listbox");
  const dialog = page.getByRole("alertdialog");
  const set = async (value) => {
    await page.getByLabel("Value").fill(value);
    await button(page, "Set").click();
  };
  const visit = (url) => viewer.send([{ type: "navigate", url }]);

  await t.test(
    "a watcher sees a dialog, and one that is open at take-over is answered once",
    async () => {
      await until("a picture", () => viewer.picture());
      const opened = agent.page.waitForEvent("dialog");
      await agent.page.evaluate("setTimeout(() => seen.push(confirm('Sure?')))");
      await dialog.getByText("Sure?").waitFor();
      person = await viewer.takeOver();
      await (await opened).dismiss();
      await button(dialog, "OK").click();
      await site.has("/", "seen.splice(0)", [true]);
      await dialog.waitFor({ state: "hidden" });
    },
  );

  await t.test("alert, confirm and prompt are answered", async () => {
    for (const [question, answer, result] of [
      ["alert('Hello')", "OK", null],
      ["confirm('Hello')", "Cancel", false],
      ["prompt('Hello', 'Ada')", "OK", "Grace"],
    ]) {
      await site.read("/", `question = ${JSON.stringify(question)}`);
      await click("ask");
      await dialog.getByText("Hello").waitFor();
      if (result) await dialog.getByRole("textbox", { name: "Answer" }).fill(result);
      await button(dialog, answer).click();
      await site.has("/", "seen.splice(0)", [result]);
      await dialog.waitFor({ state: "hidden" });
    }
  });

  await t.test("a click that comes right behind an answer reaches the page", async () => {
    const next = clickAt(...(await site.middle("/", "custom")));
    await site.read("/", "question = 'confirm(1)'");
    await click("ask");
    const { id } = await until("the dialog", () => page.evaluate("window.view.dialog"));
    await viewer.apply({ type: "answer", id, answer: { type: "accept" } }, ...next);
    await site.has("/", "seen", [true, "custom"]);
    await site.read("/", "seen.length = 0");
    await dialog.waitFor({ state: "hidden" });
  });

  await t.test(
    "a select shows every choice, by mouse or keyboard, in a shadow root too",
    async () => {
      await click("country");
      await list.waitFor();
      assert.equal(await page.getByRole("option").count(), 250);
      assert.equal(await site.read("/", "country.matches(':open')"), false);
      await pick("The Federal Republic of Number 249");
      await site.has("/", "[country.selectedIndex, seen.splice(0)]", [250, ["country"]]);
      await keyboard.press("Space");
      await list.waitFor();
      await keyboard.press("ArrowUp");
      await keyboard.press("Enter");
      await site.has("/", "country.selectedIndex", 249);

      await click("size");
      await pick("Large");
      await site.has("/", "size.value", "Large");
      await click("custom");
      await site.has("/", "seen.at(-1)", "custom");
      await viewer.apply({ type: "let-go" });
      assert.equal(await list.count(), 0);
    },
  );

  await t.test("a datalist follows the typing", async () => {
    await click("fruit");
    await page.getByRole("option", { name: "Plum" }).waitFor();
    // Each key brings a new list, and an answer to an earlier one is ignored.
    await keyboard.type("apr");
    await until("the last list", async () => (await page.getByRole("option").count()) === 1);
    await pick("Apricot");
    await site.has("/", "fruit.value", "Apricot");
  });

  await t.test("a date, a colour and a time are picked", async () => {
    await click("day");
    await set("2031-02-03");
    await site.has("/", "day.value", "2031-02-03");
    await site.read("/", "tint.focus()");
    await keyboard.press("Enter");
    await set("#12ab34");
    await site.has("/", "tint.value", "#12ab34");
    await click("clock");
    await set("13:45");
    await site.has("/", "[hour.value, document.querySelector(':open')]", ["13:45", null]);
  });

  await t.test("a file chooser offers the agent's files, and no others", async () => {
    const root = join(desk.data, "agents", desk.agent.id, "files");
    await mkdir(join(root, "notes"));
    await writeFile(join(root, "notes/plan.txt"), "four");
    await writeFile(join(root, "../outside.txt"), "no");
    await click("upload");
    const chooser = page.getByRole("dialog", { name: "Choose a file" });
    await chooser.waitFor();
    const { id } = (await viewer.heard("prompt")).at(-1).prompt;
    await viewer.send([
      { type: "answer", id, answer: { type: "files", paths: ["../outside.txt"] } },
    ]);
    await chooser.getByRole("checkbox", { name: /notes\/plan.txt/ }).check();
    await button(chooser, "Choose").click();
    await site.has("/", "[...upload.files].map((file) => [file.name, file.size])", [
      ["plan.txt", 4],
    ]);
    assert.equal(
      (await desk.metrics()).sum("deskside_node_inputs_dropped_total", { why: "answer" }),
      1,
    );
  });

  await t.test("a request for a passkey fails at once, and the person is told", async () => {
    await click("passkey");
    await site.has("/", "passkey.title", "NotAllowedError");
    await page
      .getByText(/passkey/i)
      .first()
      .waitFor();
  });

  await t.test("the agent gets its own popups back, even after a dialog left open", async () => {
    await site.read("/", "question = 'alert(1)'");
    await click("ask");
    await dialog.waitFor();
    const opened = agent.page.waitForEvent("dialog");
    await person.giveBack();
    await (await opened).accept();
    await agent.page.click("#country");
    await site.has("/", "[country.matches(':open'), navigator.credentials.get.toString()]", [
      true,
      "function get() { [native code] }",
    ]);
    await agent.page.keyboard.press("Escape");
    person = await viewer.takeOver();
  });

  await t.test("a page asks before it unloads", async () => {
    await site.read("/", "onbeforeunload = (event) => event.preventDefault()");
    await visit(`${site.other}/framed`);
    await button(dialog, "Stay").click();
    await dialog.waitFor({ state: "hidden" });
    assert.equal(await site.read("/", "document.title"), "Form");
    await visit(`${site.other}/framed`);
    await button(dialog, "Leave").click();
    await site.has("/inner", "plan.value", "Free");
  });

  await t.test("a select in a cross-origin frame opens where it is", async () => {
    // The cursor shows that the browser has placed the frame, and that the node's script is in it.
    let moves = 0;
    await until("the pointer to reach the frame", async () => {
      await page.mouse.move(...(await person.at(0.55 + (moves++ % 2) / 100, 0.55)));
      return page.locator(".input-layer").evaluate(({ style }) => style.cursor === "crosshair");
    });
    await person.click(0.55, 0.55);
    await pick("Paid");
    await site.has("/inner", "plan.value", "Paid");
    const { anchor } = (await viewer.heard("prompt")).findLast(({ prompt }) => prompt).prompt;
    assert.deepEqual([anchor.x.toFixed(2), anchor.y.toFixed(2)], ["0.50", "0.50"]);
  });

  await t.test("HTTP sign-in asks again after a wrong password, which stays secret", async () => {
    await visit(`${site.url}/guarded`);
    for (const password of ["wrong-guess", "open-sesame"]) {
      const field = page.getByLabel("Password");
      await until("an empty form", async () => (await field.inputValue()) === "");
      await page.getByLabel("Username").fill("ada");
      await field.fill(password);
      await button(page, "Sign in").click();
    }
    await page.getByRole("tab", { name: "Inside" }).waitFor();
    await person.giveBack();
    assert.equal(await agent.page.textContent("body"), "hidden-by-deskside");
  });

  await t.test("a tab whose sign-in will not be kept is marked", async () => {
    assert.equal((await viewer.heard("toolbar")).at(-1).toolbar.temporary, false);
    await (await agent.browser.newContext()).newPage();
    await viewer.takeOver();
    await until("the mark", async () => (await viewer.heard("toolbar")).at(-1).toolbar.temporary);
  });
});
