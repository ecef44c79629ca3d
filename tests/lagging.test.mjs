// A page that has yet to handle the person's keys when they hand back.
import assert from "node:assert/strict";
import { test } from "node:test";
import { controlOf } from "./support/control.mjs";
import { click, serveOpenSite, watchWithChannel } from "./support/driving.mjs";
import { launchChromium, playwrightAgent, until, up } from "./support/index.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { PASSWORD } from "./support/sign-in-site.mjs";
import { holds, tapCdp } from "./support/tap.mjs";

const HIDDEN = "hidden-by-deskside";
const ECHO = "The field now holds: ";

/** Its first key blocks it until the site answers. It then tells the site and its console of each. */
const FORM = `<input id="word" type="password" style="width: 100%; height: 45vh">
<select id="size" style="width: 100%; height: 45vh"><option>Small<option>Large</select>
<script>
  addEventListener("keydown", () => {
    const request = new XMLHttpRequest();
    request.open("GET", "/hold", false);
    request.send();
  }, { once: true });
  word.oninput = () => {
    if (location.search === "?asks" && word.value.length === ${PASSWORD.length}) confirm("Sure? " + word.value);
    if (!word.value) return;
    console.log("${ECHO}" + word.value);
    fetch("/check", { method: "POST", body: "${ECHO}" + word.value });
  };
</script>`;

async function stage(t) {
  const held = [];
  const site = await serveOpenSite(t, {
    "/form": FORM,
    "/framed": `<title>Framed</title><body style="margin: 0">
      <iframe id="frame" style="width: 100vw; height: 100vh; border: 0"></iframe>
      <script>frame.src = location.origin.replace("127.0.0.1", "localhost") + "/form" + location.search</script>`,
    "/other": "<title>Other</title>",
    "/check": (_, response) => response.end(),
    "/hold": (_, response) => held.push(response),
  });
  const desk = await tapCdp(t, await up(t));
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(`${site.url}/other`);
  const viewer = await watchWithChannel(t, await launchChromium(t), desk);

  /** Returns the person, and what lets the page go on. */
  async function typeWhileHeld(path = "/form") {
    await agent.page.goto(site.url + path);
    await site.has("/form", "[typeof word, window.word?.value]", ["object", ""]);
    const person = await viewer.takeOver();
    await until("the field to have the focus", async () => {
      await viewer.apply(...click(0.5, 0.25));
      return (await site.read("/form", "document.activeElement.id")) === "word";
    });
    await person.keyboard.type(PASSWORD);
    const response = await until("the page to block", () => held.pop());
    // It travels behind the keys, and the node answers it without the page.
    await viewer.apply({ type: "answer", id: 0, answer: { type: "cancel" } });
    return { person, wake: () => response.end() };
  }
  /** Not even the start of the password, which is too short to be hidden. */
  const assertUnseen = () => {
    for (const text of [PASSWORD, ECHO]) assert.ok(!holds(desk.received(), text), text);
  };
  return { site, desk, viewer, typeWhileHeld, assertUnseen, ...agent };
}

test("a page that lags stays hidden from the agent until it has caught up", async (t) => {
  const { site, desk, page, typeWhileHeld, assertUnseen } = await stage(t);

  await t.test("its commands wait, while other tabs work", async () => {
    const routed = [];
    await page.route(
      "**/check",
      (route) => routed.push(route.request().postData()) && route.continue(),
    );
    const { person, wake } = await typeWhileHeld();
    await person.giveBack();
    const value = page.evaluate("word.value");
    const other = await page.context().newPage();
    await other.goto(`${site.other}/other`);
    assert.equal(await other.title(), "Other");
    await other.close();
    wake();
    assert.equal(await value, HIDDEN);
    assert.equal(await site.read("/form", "word.value"), PASSWORD);
    await page.evaluate("fetch('/check', { method: 'POST', body: 'mine' }).then(() => {})");
    assert.deepEqual(routed, ["mine"]);
    await page.unrouteAll();
    assertUnseen();
  });

  await t.test("the agent can leave one that never does", async () => {
    const { person, wake } = await typeWhileHeld();
    await person.giveBack();
    await page.goto(`${site.other}/other`);
    assert.equal(await page.title(), "Other");
    wake();
    assertUnseen();
  });

  await t.test("a dialog that it or its frame opens meanwhile reaches the agent", async () => {
    for (const path of ["/form?asks", "/framed?asks"]) {
      const { person, wake } = await typeWhileHeld(path);
      await person.giveBack();
      const opened = page.waitForEvent("dialog");
      wake();
      assert.equal((await opened).message(), `Sure? ${HIDDEN}`);
      await (await opened).accept();
      assert.equal(await page.frames().at(-1).evaluate("word.value"), HIDDEN);
    }
    assertUnseen();
  });

  await t.test("an MCP client answers such a dialog too", async () => {
    const mcp = await mcpAgent(t, desk);
    const { person, wake } = await typeWhileHeld("/form?asks");
    await person.giveBack();
    const opened = page.waitForEvent("dialog");
    wake();
    await opened;
    await until("the dialog", async () =>
      /Sure\?/.test((await mcp.attempt("browser_snapshot")).text),
    );
    await mcp.call("browser_handle_dialog", { accept: true });
    assert.ok(!(await mcp.call("browser_snapshot")).includes(PASSWORD));
    assert.equal(await site.read("/form", "word.value"), PASSWORD);
  });

  await t.test("a frame lags alone, and an automatic release still empties its field", async () => {
    const { wake } = await typeWhileHeld("/framed");
    const { items } = await desk.api("sessions");
    await desk.api(`sessions/${items[0].id}`, { method: "DELETE" });
    assert.equal((await controlOf(desk, 60)).hand_back.reason, "session-ended");
    const value = page.frames()[1].evaluate("word.value");
    assert.equal(await page.title(), "Framed");
    wake();
    assert.equal(await value, "");
    assertUnseen();
  });
});

test("a page that catches up during the next take-over is hidden, and can be driven", async (t) => {
  const { site, viewer, page, typeWhileHeld, assertUnseen } = await stage(t);
  const { person, wake } = await typeWhileHeld();
  // The button shows that the hand-back is under way.
  await viewer.page.locator(".handover [type=submit]").evaluate((button) => {
    const note = () => (window.wasBusy ||= button.ariaBusy === "true");
    new MutationObserver(note).observe(button, { attributes: true });
  });
  await person.giveBack();
  assert.equal(await viewer.page.evaluate("window.wasBusy"), true);
  const next = await viewer.takeOver();
  wake();
  await site.has("/form", "word.value", PASSWORD);
  await next.click(0.5, 0.75);
  await viewer.page.getByRole("option", { name: "Large" }).click();
  await site.has("/form", "size.value", "Large");
  await next.giveBack();
  assert.equal(await page.evaluate("word.value"), HIDDEN);
  assertUnseen();
});
