// Control between two people, and what ends it when a process dies.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { controlOf, PAUSED, takeOver } from "./support/control.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import {
  launchChromium,
  PATIENCE_MS,
  playwrightAgent,
  scene,
  signIn,
  until,
  up,
  watch,
} from "./support/index.mjs";
import { button } from "./support/page.mjs";

/** The audit trail, oldest first, less its rows about people and opened sessions. */
async function trail(desk) {
  const { items } = await desk.api("audit");
  const rows = items.reverse().filter((row) => !/^(session.opened|person\.|node\.)/.test(row.kind));
  return rows.map((row) => [row.kind, row.reason].filter(Boolean).join(" "));
}

async function controlled(t, settings) {
  const { desk, chromium, agent } = await scene(t, { settings });
  const person = await takeOver(await watch(await signIn(t, chromium, desk), desk));
  await assert.rejects(agent.page.evaluate("6 * 7"), PAUSED);
  return { desk, chromium, agent, person };
}

// The first two tests mostly wait out a real 30 s, so the others run beside them.
describe("control", { concurrency: 3 }, () => {
  test("a killed viewer resumes the agent after half a minute, as disconnected", async (t) => {
    const { desk, chromium, agent } = await controlled(t);
    const { since } = await controlOf(desk);
    const session = await chromium.newBrowserCDPSession();
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    process.kill(processInfo.find(({ type }) => type === "browser").id, "SIGKILL");

    const told = await controlOf(desk, 120);
    assert.deepEqual([told.paused, told.hand_back.reason], [false, "disconnected"]);
    assert.ok(Date.parse(told.hand_back.at) - Date.parse(since) >= 29_000);
    assert.equal(await agent.page.evaluate("6 * 7"), 42);
    await until("the session to end", async () => (await trail(desk)).length === 3);
    assert.deepEqual(await trail(desk), [
      "control.granted",
      "control.released disconnected",
      "session.closed no-viewer",
    ]);
    const releases = (await desk.metrics()).sum("deskside_control_releases_total", {
      reason: "disconnected",
    });
    assert.equal(releases, 1);
  });

  test("an idle controller is shown a countdown, and their input stops it", async (t) => {
    const { desk, person } = await controlled(t, { control_idle_minutes: 1 });
    const countdown = person.page.getByText(/^Giving control back in/).first();
    await countdown.waitFor({ timeout: 30_000 + PATIENCE_MS });
    await person.keyboard.press("a");
    await countdown.waitFor({ state: "hidden" });
    assert.deepEqual(await trail(desk), ["control.granted"]);
  });

  test("a killed server and node come back with the span closed and the agent free", async (t) => {
    const { desk, chromium } = await controlled(t);
    await desk.process.stop("SIGKILL");

    const next = await up(t, { data: desk.data });
    assert.deepEqual(await trail(next), [
      "control.granted",
      "control.released session-ended",
      "session.closed node-restarted",
    ]);
    assert.equal((await controlOf(next)).paused, false);
    const { page } = await playwrightAgent(t, next);
    assert.equal(await page.evaluate("6 * 7"), 42);
    await takeOver(await watch(await signIn(t, chromium, next), next));
    await assert.rejects(page.evaluate("6 * 7"), PAUSED);
  });

  test("a node that is killed alone comes back with the span closed and the agent free", async (t) => {
    const server = await serve(t);
    const node = await enrolNode(t, server);
    const desk = asAgent(server, await addAgent(server, { name: "Ops", node_id: node.id }));
    const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
    await takeOver(viewer);
    await node.process.stop("SIGKILL");
    await until("the node to be offline", async () => !(await node.read()).online);

    await node.start();
    assert.equal((await controlOf(desk, 60)).hand_back.reason, "session-ended");
    const { page } = await playwrightAgent(t, desk);
    assert.equal(await page.evaluate("6 * 7"), 42);
    const ofControl = (await trail(desk)).filter((row) => row.startsWith("control."));
    assert.deepEqual(ofControl, ["control.granted", "control.released session-ended"]);
    await button(viewer.page, "Give back control").waitFor({ state: "hidden" });
  });

  test("a second person asks for control, is turned down, and is then handed it", async (t) => {
    const { desk, chromium, agent, person: owner } = await controlled(t, { log: "debug" });
    const { token } = await desk.api("people", { json: { name: "Second", role: "member" } });
    const [node] = (await desk.api("nodes")).items;
    await desk.api(`nodes/${node.id}`, { method: "PATCH", json: { control_policy: "members" } });
    const first = (await controlOf(desk)).controller.name;
    const second = await watch(await signIn(t, chromium, { ...desk, token }), desk);
    await until("a picture", () => second.picture());
    const request = async () => {
      await button(second.page, "Take over").last().click();
      await button(second.page, "Request control").click();
      await owner.page.getByText(`Second is asking for control of ${node.name}.`).first().waitFor();
    };

    await request();
    await button(owner.page, "Keep control").click();
    await second.page.getByText(`${first} kept control.`).first().waitFor();
    assert.equal((await controlOf(desk)).controller.name, first);

    await request();
    await button(owner.page, "Hand over").click();
    await button(second.page, "Give back control").waitFor();
    await button(owner.page, "Give back control").waitFor({ state: "hidden" });
    await assert.rejects(agent.page.evaluate("6 * 7"), PAUSED);

    await second.page.getByRole("textbox", { name: /^Note/ }).fill("planted note");
    await button(second.page, "Give back control").click();
    const { person, note } = (await controlOf(desk, 60)).hand_back;
    assert.deepEqual([person.name, note], ["Second", "planted note"]);
    assert.equal(await agent.page.evaluate("6 * 7"), 42);
    assert.deepEqual(
      (await trail(desk)).filter((row) => row !== "control.refused control-held"),
      [
        "control.granted",
        "control.released handed-over",
        "control.granted",
        "control.released given-back",
      ],
    );
    await desk.process.stop();
    assert.match(desk.process.stderr, /control released/);
    assert.doesNotMatch(desk.process.stderr, /planted note/);
  });
});
