// Each reason for having no picture, on real nodes. Nothing here uses the mouse.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { addAgent, addPerson, enrolNode, serve } from "./support/fleet.mjs";
import { defer, launchChromium, signIn, until } from "./support/index.mjs";
import { hasFocus, tabAndEnter } from "./support/keyboard.mjs";
import { button, forbidErrors, inspect, sees, stage, strip } from "./support/page.mjs";
import { PROMPT, terminalOf } from "./support/terminal.mjs";

const SETTINGS = { session_opens_per_minute: 200 };
const NO_BROWSER = { browser: "/nowhere/chromium" };

/** A proxy that passes requests on, and has not been told about WebSockets. */
async function plainProxy(t, server) {
  const proxy = createServer((asked, answer) => {
    const { upgrade, connection, ...headers } = asked.headers;
    const onward = request(server.url + asked.url, { method: asked.method, headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
    );
    asked.pipe(onward).on("error", () => answer.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  defer(t, () => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}`;
}

test("the surface explains each computer that cannot be watched", async (t) => {
  const [server, chromium] = await Promise.all([
    serve(t, { settings: SETTINGS }),
    launchChromium(t),
  ]);
  const context = forbidErrors(t, await signIn(t, chromium, server));
  const page = await context.newPage();

  await t.test("an empty home page leads to the first computer", async () => {
    await page.goto(server.url);
    await sees(page, "There are no agents yet");
    await inspect(page, "home-empty");
    await tabAndEnter(page.getByRole("link", { name: "Add a computer" }));
    await page.getByRole("dialog").waitFor();
  });

  const agent = await addAgent(server, { name: "Ops" });
  const address = `${server.url}/agents/${agent.id}/computer`;
  const visit = (node, more = "") => page.goto(`${address}?node=${node.id}${more}`);
  const picker = page.getByRole("dialog", { name: "Choose a computer" });
  const row = (node) => picker.getByRole("link", { name: node.name });
  const sessions = async () => (await server.api("audit?kind=session.opened")).items;

  await t.test("with no computer at all it shows the way to add one", async () => {
    await page.goto(address);
    await sees(stage(page), "Ops does not have a computer yet");
    assert.equal(await stage(page).getByRole("listitem").count(), 2);
    assert.equal(await page.getByRole("alert").count(), 0);
    await inspect(page, "no-computer");
    await tabAndEnter(button(page, "How this works"));
    await page.getByRole("dialog", { name: "How this works" }).waitFor();
    await inspect(page, "how-this-works");
    await tabAndEnter(button(page, "Close"));
    await until("the focus to return", () => hasFocus(button(page, "How this works")));
    await tabAndEnter(button(page, "Add a computer"));
    await page.waitForURL(/\/settings\/nodes/);
  });

  const [studio, runner, office, mini, laptop, worker] = await Promise.all(
    [
      { name: "studio" },
      { name: "ci-runner", settings: NO_BROWSER },
      { name: "office", attend: false },
      { name: "old-mini", settings: NO_BROWSER },
      { name: "laptop" },
      { name: "worker", cluster: true },
    ].map((options) => enrolNode(t, server, options)),
  );
  await mini.stop();
  await laptop.change({ state: "draining" });

  await t.test("an agent that is not pinned is offered the computers that there are", async () => {
    await page.goto(address);
    await button(page, "Pin to a computer").waitFor();
    await inspect(page, "unpinned");
  });

  await server.api(`agents/${agent.id}/node`, { method: "PUT", json: { node_id: mini.id } });

  await t.test(
    "an offline computer says when it was last heard, and opens no session",
    async () => {
      await page.goto(address);
      await sees(stage(page), "old-mini is offline");
      await sees(page, "This computer is offline");
      assert.match(
        await page.getByText(/^Last heard from .* ago \(/).getAttribute("title"),
        /\d:\d/,
      );
      await button(page, "Try again").waitFor();
      await inspect(page, "offline");
      assert.deepEqual(await sessions(), []);
    },
  );

  await t.test("the picker names every state, and picking leaves the pin alone", async () => {
    await tabAndEnter(button(page, "Pick another computer"));
    for (const [node, words] of [
      [mini, "Offline"],
      [mini, "Pinned to Ops"],
      [studio, "Screen, Terminal"],
      [runner, "Terminal · No browser found"],
      [office, "Live view is switched off"],
      [laptop, "Draining — not available"],
      [worker, "Cluster node — read only"],
    ]) {
      await sees(row(node), words);
    }
    assert.match(await picker.getByRole("listitem").first().innerText(), /old-mini\s.+ · \d+s ago/);
    await sees(picker, "Watching a computer does not change where Ops' work runs.");
    const change = picker.getByRole("link", { name: "Ops' Capabilities tab" });
    assert.equal(await change.getAttribute("href"), `/agents/${agent.id}/capabilities`);
    await inspect(page, "picker");

    await page.keyboard.press("Escape");
    assert.equal(await page.locator("dialog.picker").count(), 0, "it goes with the key, not later");
    await page.keyboard.press("n");
    await until("the arrows to reach studio", async () => {
      await page.keyboard.press("ArrowDown");
      return hasFocus(row(studio));
    });
    await page.keyboard.press("Enter");
    await sees(page, "LIVE");
    assert.equal(page.url(), `${address}?node=${studio.id}&channel=screen`);
    assert.equal((await server.api(`agents/${agent.id}`)).node_id, mini.id);
  });

  await t.test("C switches to the terminal and back, in the same session", async () => {
    await page.keyboard.press("c");
    await terminalOf(page).shows(PROMPT);
    await strip(page).getByText("Terminal · —").waitFor();
    await sees(strip(page), "read-only");
    await sees(page, "Watching — this shell is on studio. Take over to type.");
    assert.equal(await button(page, "Terminal").getAttribute("aria-pressed"), "true");
    assert.match(page.url(), /channel=terminal/);
    await inspect(page, "channel-terminal");
    await page.keyboard.press("c");
    await strip(page).getByText("Screen · Sharp").waitFor();
    await sees(page, "LIVE");
    assert.equal((await sessions()).length, 1);
  });

  await t.test("a paused computer is named, and its view returns when it is resumed", async () => {
    await studio.change({ state: "paused" });
    await sees(stage(page), "studio is paused");
    await inspect(page, "paused");
    await studio.change({ state: "active" });
    await sees(page, "LIVE");
  });

  await t.test("a computer with no browser offers its terminal", async () => {
    await visit(runner);
    await sees(stage(page), "No browser found on ci-runner");
    await sees(page, "No browser found on this computer");
    await inspect(page, "no-browser");
    await tabAndEnter(button(page, "Watch the terminal instead"));
    await terminalOf(page).shows(PROMPT);
    const lack = await button(page, "Screen").getAttribute("title");
    assert.equal(lack, "No browser found on this computer");
  });

  await t.test("a computer with no display says so, and offers its terminal", async () => {
    // A node's browser needs no display, so this refusal is the test's own.
    const json = { code: "no-display", status: 409, title: "", detail: "" };
    const refusal = { status: 409, contentType: "application/problem+json", json };
    await page.route("**/sessions", (route) => route.fulfill(refusal), { times: 1 });
    await visit(runner);
    await sees(stage(page), "ci-runner has no display session");
    await sees(page, "This computer has no display session");
    await button(page, "Watch the terminal instead").waitFor();
    await inspect(page, "no-display");
  });

  await t.test("an unattended computer gives the command that turns live view on", async () => {
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    await visit(office);
    await sees(stage(page), "Live view is switched off on office");
    await inspect(page, "not-attended");
    await tabAndEnter(button(page, "Copy"));
    await sees(page, "Copied.");
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    assert.equal(copied, "deskside node start --attend");
  });

  await t.test("draining and cluster nodes are refused by name", async () => {
    await visit(laptop);
    await sees(stage(page), "laptop is draining");
    await visit(worker);
    await sees(stage(page), "worker is a cluster node");
    await inspect(page, "cluster-node");
  });

  await t.test("an offline computer's page comes alive when the computer does", async () => {
    await visit(mini, "&channel=terminal");
    await sees(stage(page), "old-mini is offline");
    await mini.start();
    await terminalOf(page).shows(PROMPT);
  });

  await t.test("a member is told when they may not watch, or may not take over", async (t) => {
    const { desk } = await addPerson(server, "Dana");
    const theirs = await forbidErrors(t, await signIn(t, chromium, desk)).newPage();
    await theirs.goto(`${address}?channel=terminal`);
    await sees(stage(theirs), "You may not watch this computer");
    await inspect(theirs, "forbidden");
    await mini.change({ watch_policy: "members" });
    await tabAndEnter(button(theirs, "Try again"));
    await sees(theirs, "LIVE");
    const take = button(theirs, "Take over");
    assert.ok(await take.isDisabled());
    const denial = "Only the owner of this computer can take control.";
    assert.equal(await take.getAttribute("title"), denial);
    await inspect(theirs, "control-denied");
  });

  await t.test("a proxy that drops WebSocket upgrades is named", async (t) => {
    const url = await plainProxy(t, server);
    const behind = await (await signIn(t, chromium, { ...server, url })).newPage();
    await behind.goto(`${url}/agents/${agent.id}/computer?channel=terminal`);
    await sees(stage(behind), "The WebSocket did not open");
    await stage(behind).getByText("proxy").waitFor();
    await inspect(behind, "no-socket");
  });
});
