import assert from "node:assert/strict";
import { test } from "node:test";
import { takeOver } from "./support/control.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import { launchChromium, playwrightAgent, signIn, until, up, watch } from "./support/index.mjs";
import { freeze } from "./support/page.mjs";

const REASON = "A runaway job";

test("the stop switch and a node's state end sessions and refuse agents", async (t) => {
  let server = await serve(t);
  const node = await enrolNode(t, server);
  const desk = asAgent(server, await addAgent(server, { name: "Ops", node_id: node.id }));
  const stop = () => desk.api("fleet/stop", { method: "PUT", json: { reason: REASON } });
  const resume = () => desk.api("fleet/stop", { method: "DELETE" });
  const open = () => desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const lastSession = async () => (await desk.api("sessions")).items[0];
  const startRun = () =>
    desk.api(`agents/${desk.agent.id}/runs`, {
      token: desk.agent.token,
      json: { task: { title: "Work" } },
    });
  let agent = await playwrightAgent(t, desk);
  const disconnected = () => until("the agent to be cut off", () => !agent.browser.isConnected());

  await t.test("by the time that it answers, control and the session have ended", async (t) => {
    await agent.page.goto("data:text/html,<button onclick='document.title=1'>Go</button>");
    const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
    await takeOver(viewer);
    assert.equal((await stop()).stop.reason, REASON);
    const session = await lastSession();
    assert.equal(session.close_reason, "stopped");
    assert.ok(session.spans[0].ended_at);
    await until("no viewer to be left", () =>
      viewer.page.evaluate(() => testPeers.at(-1).connectionState === "closed"),
    );
    await viewer.page.getByText(REASON).first().waitFor();
    await assert.rejects(open(), /fleet-stopped/);
  });

  await t.test("an agent is refused, and carries on with the same connection", async (t) => {
    await assert.rejects(agent.page.click("button"), /All computers are stopped: "A runaway job"/);
    await assert.rejects(agent.page.goto("about:blank"), /All computers are stopped/);
    await assert.rejects(playwrightAgent(t, desk), /fleet-stopped/);
    await assert.rejects(startRun(), /fleet-stopped/);
    const ask = { token: desk.agent.token, json: { reason: "Sign in" } };
    await assert.rejects(desk.api(`agents/${desk.agent.id}/ask`, ask), /fleet-stopped/);
    await resume();
    await until("the agent to act", async () => (await agent.page.evaluate("1 + 1")) === 2);
    await agent.page.click("button");
    assert.equal(await agent.page.title(), "1");
  });

  await t.test("draining spares what is open; pausing and disabling do not", async (t) => {
    const session = await open();
    await node.change({ state: "draining" });
    assert.equal((await open()).id, session.id);
    assert.equal(await agent.page.evaluate("2 + 2"), 4);
    await assert.rejects(playwrightAgent(t, desk), /node-draining/);
    await assert.rejects(startRun(), /node-draining/);
    await desk.api(`agents/${desk.agent.id}/sleep`, { method: "POST" });
    await node.change({ state: "paused" });
    assert.equal((await lastSession()).close_reason, "node-unavailable");
    await assert.rejects(agent.page.evaluate("1"), /This computer is paused/);
    await node.change({ state: "disabled" });
    await disconnected();
    await node.change({ state: "active" });
  });

  const reconnect = () => until("the gate to open", () => playwrightAgent(t, desk));
  agent = await reconnect();
  await agent.page.goto("data:text/html,<title>Kept</title>");
  await t.test("a node that does not answer loses its agents' connections", async (t) => {
    await open();
    freeze(t, node.process.pid);
    await stop();
    assert.equal((await lastSession()).close_reason, "stopped");
    await disconnected();
  });

  await server.process.stop();
  server = await serve(t, { data: server.data, listen: new URL(server.url).host });
  await t.test("it outlasts a restart of the server", async () => {
    await until("the node", async () => (await node.read()).online);
    assert.equal((await desk.api("fleet")).stop.reason, REASON);
    await assert.rejects(open(), /fleet-stopped/);
    await resume();
    assert.equal(await (await reconnect()).page.title(), "Kept");
  });

  await t.test("up takes over the folder of serve, and its own node stays", async (t) => {
    await server.process.stop();
    const both = await up(t, { data: server.data });
    assert.equal(both.token, server.token);
    assert.equal((await both.api("nodes")).items.length, 2);
    await assert.rejects(both.api(`nodes/${both.node.id}`, { method: "DELETE" }), /Disable it/);
  });
});
