import assert from "node:assert/strict";
import { test } from "node:test";
import { takeOver } from "./support/control.mjs";
import { desktopProcess } from "./support/desktop.mjs";
import { addPerson } from "./support/fleet.mjs";
import { launch, launchChromium, signIn, until, up, watch } from "./support/index.mjs";
import { Operator } from "./support/operator.mjs";
import { button, forbidErrors, inspect, sees, stage, strip } from "./support/page.mjs";

const UNMASKED = "Recordings cannot mask secrets outside the browser's pages.";

test("an agent's kind of screen", async (t) => {
  const [desk, chromium] = await Promise.all([
    up(t, { args: ["--screen", "desktop"] }),
    launchChromium(t),
  ]);
  const path = `agents/${desk.agent.id}`;
  const context = forbidErrors(t, await signIn(t, chromium, desk));
  const viewer = await watch(context, desk);
  const { page } = viewer;
  const choose = (screen, as = desk) =>
    as.fetch(`/api/v1/${path}`, { method: "PATCH", json: { screen } });
  const agents = async (...args) => {
    const run = launch(t, ["agents", ...args, "--data", desk.data, "--json"]);
    await run.exit();
    return run;
  };

  await t.test("a desktop is named, has no toolbar, and is not taught on", async (t) => {
    assert.equal(desk.agent.screen, "desktop");
    await sees(strip(page), "Whole desktop");
    await sees(page, "LIVE");
    const person = await takeOver(viewer);
    await sees(stage(page), UNMASKED);
    await button(page, "Type text…").waitFor();
    assert.equal(await button(page, "Reload").count(), 0);
    await strip(page).getByTitle(UNMASKED).waitFor();
    await inspect(page, "desktop-in-control");
    await button(page, "Teach a task").click();
    await page
      .getByRole("alert")
      .getByText(/this is a whole desktop/)
      .waitFor();
    await button(page.getByRole("dialog"), "Close").click();
    await person.giveBack();

    const other = new Operator({ desk }, { agent: desk.agent.id, url: desk.url, told: [] });
    t.after(() => other.socket.terminate());
    await other.attach();
    other.say({ type: "demonstrate", intent: "File an invoice" });
    const refusal = await until("the refusal", () => other.problems[0]);
    assert.match(refusal.detail, /Teaching needs the agent's own browser, and this is a whole/);
  });

  await t.test("a change ends the session, and the page returns to the new screen", async () => {
    const [{ id }] = (await desk.api("sessions")).items;
    assert.equal(
      JSON.parse((await agents("set", "agent", "--screen", "Browser")).stdout).screen,
      "browser",
    );
    assert.equal((await desk.api(`sessions/${id}`)).close_reason, "screen-changed");
    await sees(strip(page), "Browser only");
    await sees(page, "LIVE");
    await sees(stage(page), "about:blank");
    const rows = (await desk.api("audit?kind=agent.screen-changed")).items;
    assert.deepEqual(
      rows.map((row) => row.subject),
      ["browser", "desktop"],
    );
  });

  await t.test("the desktop's recording still says what it cannot mask", async () => {
    const saved = ({ state }) => state === "saved";
    const recording = await until("the recording", async () =>
      (await desk.api("recordings")).items.find(saved),
    );
    assert.equal(recording.screen, "desktop");
    await page.goto(`${desk.url}/recordings/${recording.id}`);
    await sees(page, UNMASKED);
  });

  await t.test("what the node does not offer is refused, with the way out", async () => {
    const refusal = await (await choose("machine")).json();
    assert.equal(refusal.code, "screen-unavailable");
    assert.match(refusal.detail, /--own-screen/);
    assert.match((await agents("add", "Scout", "--screen", "own-browser")).stderr, /--own-browser/);
    assert.match((await agents("set", "agent", "--screen", "tv")).stderr, /browser, desktop/);
    assert.equal((await choose("desktop", (await addPerson(desk, "Mia")).desk)).status, 403);
    assert.deepEqual(
      (await desk.api("agents")).items.map((it) => it.screen),
      ["browser"],
    );
  });

  await t.test(
    "the owner's screen is not the agent's on a node that it is not pinned to",
    async () => {
      const pin = (node_id) =>
        desk.fetch(`/api/v1/${path}/node`, { method: "PUT", json: { node_id } });
      await pin(null);
      assert.equal((await choose("machine")).status, 200);
      assert.equal((await (await pin(desk.node.id)).json()).code, "screen-unavailable");
      await page.goto(`${desk.agent.watch_url}?node=${desk.node.id}`);
      await sees(page, "LIVE");
      await sees(strip(page), "Browser only");
      await choose("browser");
      assert.equal((await pin(desk.node.id)).status, 200);
    },
  );

  await t.test("it is chosen and restarted on the agent's page", async () => {
    const section = page.getByRole("region", { name: "Screen", exact: true });
    await page.goto(`${desk.url}/${path}/capabilities`);
    await page.getByLabel("Works on").selectOption("machine");
    await button(section, "Save").click();
    await section
      .getByRole("alert")
      .getByText(/--own-screen/)
      .waitFor();
    await inspect(page, "agent-screen");
    await page.getByLabel("Works on").selectOption("desktop");
    await button(section, "Save").click();
    await sees(section, "Saved.");
    await desk.api(`${path}/wake`, { method: "POST" });
    const server = () => desktopProcess(desk, "Xvfb")?.pid;
    const first = await until("the desktop", server);
    await until("its browser", async () => (await desk.api(path)).browser_state === "running");
    await page.goto(`${desk.url}/${path}`);
    await sees(page, "The desktop is running.");
    await button(page, "Restart").click();
    await button(page.getByRole("dialog"), "Restart").click();
    await until("another display", () => (server() ?? first) !== first);
  });
});

test("a screen that the node stops offering cannot be watched, and its terminal can", async (t) => {
  const first = await up(t, { args: ["--screen", "own-browser"] });
  await first.process.stop();
  const desk = await up(t, { data: first.data });
  assert.equal(desk.agent.screen, "own-browser");
  await until("the warning", () => /this start does not share/.test(desk.process.stderr));
  const open = (channel) =>
    desk.fetch(`/api/v1/agents/${desk.agent.id}/sessions`, { json: { channel } });
  assert.equal((await (await open("screen")).json()).code, "screen-unavailable");
  assert.equal((await open("terminal")).status, 201);
});
