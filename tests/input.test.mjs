// The controller's mouse, keyboard and toolbar, from the real page to the agent's browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { rawAgent } from "./support/agents.mjs";
import { controlOf } from "./support/control.mjs";
import { click, serveOpenSite, stroke, watchWithChannel } from "./support/driving.mjs";
import { launchChromium, playwrightAgent, until, up } from "./support/index.mjs";
import { button } from "./support/page.mjs";

const [ALT, CONTROL, META] = [1, 2, 4];

const DESK = `<title>Desk</title><style>body > * { display: block; margin: 12px; font-size: 24px }</style>
<body style="height: 3000px">
<input id="field"><textarea id="area"></textarea>
<span id="words" style="width: fit-content">alpha bravo charlie</span>
<a id="link" href="/next" style="width: 90px">next</a>
<div id="item" draggable="true" style="width: 90px; height: 50px; background: red"></div>
<div id="bin" style="width: 400px; height: 90px; background: blue"></div>
<script>
  item.ondragstart = (event) => event.dataTransfer.setData("text/plain", "parcel");
  bin.ondragover = (event) => event.preventDefault();
  bin.ondrop = (event) => (event.preventDefault(), (bin.title = event.dataTransfer.getData("text/plain")));
  for (const type of ["click", "dblclick", "auxclick", "contextmenu"]) {
    addEventListener(type, (event) => seen.push(type + " " + event.button));
  }
  const down = new Set();
  onkeydown = (event) => void down.add(event.code);
  onkeyup = (event) => void down.delete(event.code);
  onmousedown = (event) => void down.add("mouse");
  onmouseup = ondragend = (event) => void down.delete("mouse");
</script>`;

/** Keeps a page busy at its next press, so that the input after it is there first. */
const SLOW_PRESS = `addEventListener("mousedown", () => {
  for (const end = Date.now() + 800; Date.now() < end; );
}, { once: true })`;

const GRID = `<body style="margin: 0"><script>
  onclick = ({ clientX, clientY }) => {
    const { width, height, offsetLeft, offsetTop } = visualViewport;
    const at = [(clientX - offsetLeft) / width, (clientY - offsetTop) / height];
    window.clicked = at.map((part) => Math.round(part * 50) / 50);
  };
</script>`;

const SECRETS = `<style>input { display: block; margin: 20px; font-size: 24px }</style>
<input id="user"><input id="word" type="password"><label>Your PIN <input id="digits"></label>
<input id="plain"><iframe id="frame" style="position: fixed; inset: 50% 0 0; width: 100%; height: 50%"></iframe>
<script>frame.src = location.href.replace("127.0.0.1", "localhost").replace("secrets", "card-form")</script>`;

test("a person drives the agent's browser", async (t) => {
  const [desk, chromium] = await Promise.all([up(t), launchChromium(t)]);
  const site = await serveOpenSite(t, {
    "/": DESK,
    "/next": "<title>Next</title>",
    "/grid": GRID,
    "/secrets": SECRETS,
    "/card-form": `<input id="code" autocomplete="one-time-code" style="width: 95vw; height: 90vh">`,
    "/hang": (_, response) =>
      response.end(`<!doctype html><title>Hang</title>
        <script>onmousedown = () => { for (;;); }</script>`),
  });
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.url);
  const viewer = await watchWithChannel(t, chromium, desk);
  const { page } = viewer;
  const { mouse, keyboard } = page;
  let person = await viewer.takeOver();
  const on = async (element, path = "/") => person.at(...(await site.middle(path, element)));
  const dropped = async (why) =>
    (await desk.metrics()).sum("deskside_node_inputs_dropped_total", { why });
  const address = page.getByRole("textbox", { name: "Address" });
  const visit = async (url) => {
    await address.fill(url);
    await address.press("Enter");
  };

  await t.test("the first click lands, and keys type and edit", async () => {
    await mouse.click(...(await on("field")));
    await keyboard.type("Hello, World");
    await keyboard.press("Control+Backspace");
    await keyboard.type("you");
    await keyboard.press("Tab");
    await keyboard.type("one\ntwo");
    await site.has("/", "[field.value, area.value]", ["Hello, you", "one\ntwo"]);
  });

  await t.test("any layout types its own characters, and composed text arrives once", async () => {
    await viewer.apply(
      ...stroke("a", "KeyA", { modifiers: META, mac: true, key_code: 65 }),
      ...stroke("ж", "Semicolon", { text: "ж" }),
      ...stroke("@", "KeyQ", { text: "@", modifiers: CONTROL | ALT, key_code: 81 }),
      ...stroke("€", "Digit2", { text: "€", modifiers: ALT, mac: true }),
      ...stroke("Dead", "BracketLeft"),
    );
    // Since the last click, the field that takes the keys has had a selection in place of a caret.
    const selected = (sink) => sink.selectionEnd - sink.selectionStart;
    assert.equal(await page.locator(".sink").evaluate(selected), 1);
    const input = await page.context().newCDPSession(page);
    await input.send("Input.imeSetComposition", {
      text: "にほ",
      selectionStart: 2,
      selectionEnd: 2,
    });
    await input.send("Input.insertText", { text: "日本" });
    await site.has("/", "area.value", "ж@€日本");
    await viewer.apply(
      ...stroke("ArrowLeft", "ArrowLeft", { modifiers: META, mac: true, key_code: 37 }),
      ...stroke(">", "Period", { text: ">" }),
    );
    await site.has("/", "area.value", ">ж@€日本");
  });

  await t.test("buttons click, double click, select text and drag", async () => {
    await site.read("/", "seen.length = 0");
    const [x, y] = await on("words");
    await mouse.dblclick(x, y);
    await site.has("/", "String(getSelection())", "bravo");
    await mouse.click(...(await on("bin")), { button: "right" });
    await mouse.click(...(await on("bin")));
    const clicks = ["click 0", "click 0", "dblclick 0", "contextmenu 2", "auxclick 2", "click 0"];
    await site.has("/", "seen", clicks);

    const drag = async (from, to) => {
      await mouse.move(...from);
      await mouse.down();
      await mouse.move(...to, { steps: 4 });
      await mouse.up();
    };
    await drag([(await person.at(0.012, 0))[0], y], [x + 300, y]);
    await site.has("/", "String(getSelection())", "alpha bravo charlie");
    await site.read("/", SLOW_PRESS);
    await drag(await on("item"), await on("bin"));
    await site.has("/", "bin.title", "parcel");

    // A flick, whose last move is its first over the target.
    await site.read("/", "bin.title = ''; item.ondragenter = () => (item.title = 'lifted')");
    const [left, top] = await on("item");
    await mouse.move(left, top);
    await mouse.down();
    await mouse.move(left + 15, top);
    await site.has("/", "item.title", "lifted");
    await mouse.move(...(await on("bin")));
    await mouse.up();
    await site.has("/", "bin.title", "parcel");
  });

  await t.test("the cursor takes the shape that the page gives it", async () => {
    for (const [element, shape] of Object.entries({
      link: "pointer",
      words: "text",
      bin: "default",
    })) {
      await mouse.move(...(await on(element)));
      const cursor = () => page.locator(".input-layer").evaluate((layer) => layer.style.cursor);
      await until(`a ${shape} cursor`, async () => (await cursor()) === shape);
    }
  });

  await t.test("a flood is merged, and the click behind it lands where it was aimed", async () => {
    await site.read("/", "seen.length = 0");
    const moves = Array.from({ length: 600 }, (_, n) => ({
      type: "move",
      x: n / 600,
      y: 0.9,
      modifiers: 0,
    }));
    await viewer.apply(...moves, ...click(...(await site.middle("/", "field"))));
    await site.has("/", "[seen, document.activeElement.id]", [["click 0"], "field"]);
    await viewer.send(
      Array(50).fill({ type: "wheel", x: 0.8, y: 0.5, dx: 0, dy: 4, modifiers: 0 }),
    );
    await site.has("/", "scrollY", 200);
    await mouse.wheel(0, -1000);
    await site.has("/", "scrollY", 0);
  });

  await t.test("bad input is refused and counted", async () => {
    await site.read("/", "seen.length = 0; field.value = ''");
    await viewer.apply(
      ...click(1.5, 0.5),
      ...stroke("SelfDestruct", "KeyA", { text: "x" }),
      { type: "text", text: "x".repeat(4097), secret: false },
      { type: "navigate", url: "chrome://version" },
      { type: "text", text: "good", secret: false },
    );
    await site.has("/", "[seen, field.value]", [[], "good"]);
    assert.deepEqual(
      await Promise.all(["range", "key", "text", "address"].map(dropped)),
      [2, 2, 1, 1],
    );
    const hints = (await viewer.heard("hint")).map(({ hint }) => hint);
    assert.deepEqual(hints, ["text-too-long", "address-refused"]);
  });

  await t.test("Ctrl+W stays with the viewer, whose page asks before it is left", async () => {
    await site.read("/", "addEventListener('keydown', ({ key }) => seen.push(key))");
    await page.evaluate(() => {
      const press = { key: "w", code: "KeyW", ctrlKey: true, bubbles: true };
      document.querySelector(".sink").dispatchEvent(new KeyboardEvent("keydown", press));
    });
    await keyboard.press("x");
    await site.has("/", "seen", ["x"]);
    const leaves = () => dispatchEvent(new Event("beforeunload", { cancelable: true }));
    assert.equal(await page.evaluate(leaves), false);
  });

  await t.test("nothing stays down when the window loses the focus, or control ends", async () => {
    await keyboard.down("Shift");
    await site.has("/", "[...down]", ["ShiftLeft"]);
    await page.evaluate(() => dispatchEvent(new Event("blur")));
    await site.has("/", "[...down]", []);
    await keyboard.up("Shift");

    await viewer.apply(stroke("Alt", "AltLeft")[0], click(0.8, 0.8)[0]);
    await site.has("/", "[...down]", ["AltLeft", "mouse"]);
    await person.giveBack();
    assert.deepEqual(await agent.page.evaluate("[...down]"), []);
  });

  await t.test("a click lands at any emulated size and scale", async () => {
    await agent.page.goto(`${site.url}/grid`);
    const send = await (await rawAgent(t, desk)).page();
    for (const [width, height, deviceScaleFactor, mobile] of [
      [800, 800, 2, false],
      [2000, 1000, 1, false],
      [400, 600, 3, true],
    ]) {
      await send("Emulation.setDeviceMetricsOverride", {
        width,
        height,
        deviceScaleFactor,
        mobile,
      });
      await until("the picture's new shape", async () => {
        const picture = await viewer.picture();
        return Math.abs(picture.width / picture.height - width / height) < 0.02;
      });
      person = await viewer.takeOver();
      await site.read("/grid", "window.clicked = null");
      await person.click(0.9, 0.7);
      await site.has("/grid", "clicked", [0.9, 0.7]);
      await person.giveBack();
    }
    await send("Emulation.clearDeviceMetricsOverride");
  });

  await t.test("the toolbar navigates, and opens, selects and closes tabs", async () => {
    person = await viewer.takeOver();
    const shows = (path) => until(path, async () => (await address.inputValue()).endsWith(path));
    await visit(`${site.url.replace("http://", "")}/next`);
    await page.getByRole("tab", { name: "Next" }).waitFor();
    await button(page, "Back").click();
    await shows("/grid");
    await button(page, "Forward").click();
    await shows("/next");
    await site.has("/next", "(window.old = document.title)", "Next");
    await button(page, "Reload").click();
    await site.has("/next", "window.old", null);

    await button(page, "New tab").click();
    await page.getByRole("tab", { name: "Blank page", selected: true }).waitFor();
    // A tab that is out of view keeps its title up to date.
    for (const name of ["Renamed", "Next"]) {
      await site.read("/next", `document.title = "${name}"`);
      await page.getByRole("tab", { name, selected: false }).waitFor();
    }
    await visit(`${site.other}/hang`);
    await page.getByRole("tab", { name: "Hang", selected: true }).waitFor();
  });

  await t.test("a page that hangs holds up neither the other tabs nor the hand-back", async () => {
    await person.click(0.5, 0.5);
    await mouse.down();
    await mouse.move(...(await person.at(0.7, 0.7)));
    await mouse.up();
    await keyboard.type("lost");
    await page.getByRole("tab", { name: "Next" }).click();
    await page.getByRole("tab", { name: "Next", selected: true }).waitFor();
    await site.read("/next", "onclick = () => seen.push('click')");
    await person.click(0.5, 0.5);
    await site.has("/next", "seen", ["click"]);
    await person.giveBack();
    assert.equal(await agent.page.title(), "Next");

    person = await viewer.takeOver();
    const [{ toolbar }] = (await until("tabs", () => viewer.heard("toolbar"))).slice(-1);
    const close = { type: "close-tab", id: toolbar.tabs[1].id };
    await viewer.apply(close, close);
    await until("one tab", async () => (await page.getByRole("tab").count()) === 1);
  });

  await t.test("credentials stay hidden, and an automatic release clears them", async () => {
    await visit(`${site.url}/secrets`);
    await site.has("/card-form", "typeof code", "object");
    const type = async (at, text) => {
      await mouse.click(...at);
      await keyboard.press("End");
      await keyboard.type(text);
    };
    const paste = async (text) => {
      await mouse.click(...(await on("plain", "/secrets")));
      await button(page, "Type text…").click();
      await page.getByLabel("Text", { exact: true }).fill(text);
      await button(page, "Type").click();
      await site.has("/secrets", `plain.value.includes("${text}")`, true);
    };
    await type(await on("user", "/secrets"), "ada-lovelace");
    await type(await on("digits", "/secrets"), "80417233");
    await mouse.click(...(await person.at(0.5, 0.75)));
    await site.has("/card-form", "document.activeElement.id", "code");
    await keyboard.type("otp-559911");
    await site.read("/secrets", SLOW_PRESS);
    await paste("from-the-vault");
    assert.equal(await site.read("/card-form", "code.value"), "otp-559911");
    await type(await on("word", "/secrets"), "correct-horse");
    await person.giveBack();
    const values = "[user, word, digits, plain].map((field) => field.value)";
    const hidden = "hidden-by-deskside";
    assert.deepEqual(await agent.page.evaluate(values), ["ada-lovelace", hidden, hidden, hidden]);
    assert.equal(await agent.page.frames()[1].evaluate("code.value"), hidden);

    person = await viewer.takeOver();
    await type(await on("user", "/secrets"), "!");
    await paste("a-second-key");
    await type(await on("word", "/secrets"), "-battery");
    await site.has("/secrets", "word.value", "correct-horse-battery");

    // Keys that wait for a busy page do not follow a tab that opens meanwhile.
    const opens = `addEventListener("mousedown", () => open("/next", "", "noopener"), { once: true })`;
    await site.read("/secrets", [SLOW_PRESS, opens, SLOW_PRESS].join(";"));
    const keys = [..."?#"].flatMap((key) => stroke(key, "", { text: key }));
    keys.unshift(...stroke("End", "End", { key_code: 35 }));
    await viewer.apply(...click(...(await site.middle("/secrets", "user"))), ...keys);
    const { items } = await desk.api("sessions");
    await desk.api(`sessions/${items[0].id}`, { method: "DELETE" });
    assert.equal((await controlOf(desk, 60)).hand_back.reason, "session-ended");
    await site.has("/secrets", values, ["ada-lovelace!?#", "", "80417233", ""]);
    assert.doesNotMatch(desk.process.stderr, /correct-horse|ada-lovelace|from-the-vault/);
  });
});
