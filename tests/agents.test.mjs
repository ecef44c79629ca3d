import assert from "node:assert/strict";
import { test } from "node:test";
import { rawAgent } from "./support/agents.mjs";
import { takeOver } from "./support/control.mjs";
import { addAgent, addPerson, asAgent, enrolNode } from "./support/fleet.mjs";
import { launchChromium, serveSite, signIn, until, up, watch } from "./support/index.mjs";
import { refusal } from "./support/refusal.mjs";

test("an agent's life", async (t) => {
  const server = await up(t);
  const site = await serveSite(t, { "/": "<title>Site</title>" });
  await server.api(`agents/${server.agent.id}/sleep`, { method: "POST" });
  const name = `<b>"Fin"</b> ../財務`;
  let agent = await addAgent(server, { name: ` ${name} ` });
  const path = `agents/${agent.id}`;
  const change = (json) => server.api(path, { method: "PATCH", json });
  const becomes = (field, value) =>
    until(`${field} to be ${value}`, async () => (await server.api(path))[field] === value);
  const startRun = () => ({ token: agent.token, json: { task: { title: "Invoices" } } });

  async function connect(scope) {
    const client = await rawAgent(scope, asAgent(server, agent));
    const send = await client.page();
    const evaluate = async (expression) => {
      const { result } = await send("Runtime.evaluate", { expression, returnByValue: true });
      return result.result.value ?? result.result.description;
    };
    const visit = async (url) => {
      await send("Page.navigate", { url });
      await until("the site", async () => (await evaluate("document.title")) === "Site");
    };
    const closed = async () => (await until("a close", () => client.closed)).reason;
    return { client, evaluate, visit, closed };
  }

  await t.test("its browser starts on first use, sleeps, and wakes with its profile", async (t) => {
    assert.deepEqual(
      [agent.name, agent.node_id, agent.state, agent.browser_state],
      [name, server.node.id, "idle", "unstarted"],
    );
    const first = await connect(t);
    await first.visit(site.url);
    await first.evaluate("document.cookie = 'who=fin; max-age=999'");
    await server.api(`${path}/sleep`, { method: "POST", token: agent.token });
    assert.equal(await first.evaluate("document.cookie"), "who=fin");
    first.client.socket.close();
    await becomes("state", "asleep");

    await server.api(`${path}/wake`, { method: "POST" });
    await becomes("browser_state", "running");
    const second = await connect(t);
    await second.visit(site.url);
    assert.equal(await second.evaluate("document.cookie"), "who=fin");
  });

  await t.test("its options reach its browser, and bad ones change nothing", async (t) => {
    const before = await connect(t);
    const browser = { proxy: site.url, locale: "de_DE", time_zone: "asia/tokyo", width: 900 };
    const { browser: kept } = await change({ browser });
    assert.deepEqual(kept, { ...browser, locale: "de-DE", time_zone: "Asia/Tokyo", height: null });
    await before.closed();
    const after = await connect(t);
    await after.visit("http://only-through-the-proxy.invalid/");
    const facts = "[navigator.language, new Date().getTimezoneOffset(), innerWidth, innerHeight]";
    assert.deepEqual(await after.evaluate(facts), ["de-DE", -540, 900, 720]);

    for (const [field, value] of [
      ["proxy", "http://me:secret@127.0.0.1:1"],
      ["proxy", "--no-sandbox"],
      ["locale", "de --x"],
      ["time_zone", "../../etc/passwd"],
      ["width", 1],
      ["args", ["--x"]],
    ]) {
      const json = { name: "Other", browser: { [field]: value } };
      const detail = await refusal(server, "bad-request", path, { method: "PATCH", json });
      assert.ok(detail.includes(field) && !detail.includes("secret"), detail);
    }
    const now = await server.api(path);
    assert.deepEqual([now.name, now.browser], [name, kept]);
  });

  await t.test("a pause refuses its calls, and the same connection works afterwards", async (t) => {
    const { evaluate } = await connect(t);
    assert.equal((await change({ paused: true })).state, "paused");
    await until("a refusal", async () => /admin has paused/.test(await evaluate("1")));
    await assert.rejects(connect(t), /409/);
    await refusal(server, "agent-paused", `${path}/runs`, startRun());
    await refusal(server, "agent-paused", `${path}/files`, { token: agent.token });
    await change({ paused: false });
    await until("an answer", async () => (await evaluate("1")) === 1);
  });

  await t.test("new tokens cut off the old ones, and no other agent", async (t) => {
    const [old, other] = [await connect(t), await rawAgent(t, server)];
    const next = await server.api(`${path}/tokens`, { method: "POST" });
    assert.match(await old.closed(), /tokens were replaced/);
    await assert.rejects(connect(t), /401/);
    await refusal(server, "unauthenticated", `${path}/runs`, startRun());
    agent = next;
    assert.equal(await (await connect(t)).evaluate("1"), 1);
    assert.ok((await other.send("Browser.getVersion")).result);
  });

  await t.test("an admin gets no way in to a computer that they may not control", async () => {
    const { desk: admin } = await addPerson(server, "Ben", "admin");
    const node = { node_id: server.node.id };
    await refusal(admin, "control-policy", `${path}/tokens`, { method: "POST" });
    await refusal(admin, "control-policy", path, { method: "PATCH", json: { browser: {} } });
    await refusal(admin, "control-policy", "agents", { json: { name: "Spy", ...node } });
    await refusal(admin, "control-policy", `${path}/files`);
    await refusal(admin, "control-policy", `${path}/node`, {
      method: "PUT",
      json: { node_id: null },
    });
    const own = await addAgent(admin, { name: "Spy" });
    assert.deepEqual([own.node_id, own.state], [null, "offline"]);
    await refusal(admin, "control-policy", `agents/${own.id}/node`, { method: "PUT", json: node });

    await server.api(`${path}/ask`, { token: agent.token, json: { reason: "Sign in" } });
    const [seen, hidden] = [await server.api(path), await admin.api(path)];
    assert.deepEqual([seen.state, seen.ask.reason], ["needs-person", "Sign in"]);
    assert.deepEqual([hidden.state, hidden.ask], ["idle", null]);
  });

  await t.test("a pin moves its address, and its options, to another node", async (t) => {
    const [node, before] = [await enrolNode(t, server), await connect(t)];
    const pin = (id) => server.api(`${path}/node`, { method: "PUT", json: { node_id: id } });
    await pin(node.id);
    assert.match(await before.closed(), /another computer/);
    assert.equal(await (await connect(t)).evaluate("navigator.language"), "de-DE");
    assert.ok((await server.api(`${path}/files`)).root.includes(node.data));
    await pin(server.node.id);

    const { desk: member } = await addPerson(server, "Mia");
    await server.api(`nodes/${server.node.id}`, {
      method: "PATCH",
      json: { watch_policy: "members" },
    });
    const session = await server.api(`${path}/sessions`, { json: { node_id: node.id } });
    const watchers = async (desk) => (await desk.api(path)).watchers.length;
    assert.deepEqual([await watchers(server), await watchers(member)], [1, 0]);
    await server.api(`sessions/${session.id}`, { method: "DELETE" });
  });

  await t.test("archiving ends control, sessions, connections and Runs", async (t) => {
    const { closed } = await connect(t);
    const run = await server.api(`${path}/runs`, startRun());
    const desk = asAgent(server, agent);
    await takeOver(await watch(await signIn(t, await launchChromium(t), desk), desk));
    const { state, controller, watchers } = await server.api(path);
    assert.deepEqual([state, watchers], ["controlled", [controller]]);
    const reset = [`${path}/profiles/${server.node.id}/reset`, { json: { name } }];
    await server.api(`nodes/${server.node.id}`, {
      method: "PATCH",
      json: { control_policy: "members" },
    });
    await refusal((await addPerson(server, "Eve")).desk, "control-held", ...reset);

    assert.equal((await server.api(path, { method: "DELETE" })).state, "archived");
    assert.match(await closed(), /archived/);
    const { items } = await server.api("audit?limit=3");
    assert.deepEqual(items.map(({ kind, reason }) => [kind, reason]).reverse(), [
      ["agent.archived", null],
      ["control.released", "revoked"],
      ["session.closed", "access-revoked"],
    ]);
    assert.equal((await server.api(`runs/${run.id}`)).state, "cancelled");
    await becomes("browser_state", "asleep");
    await refusal(server, "not-found", `${path}/sessions`, { json: {} });
    await refusal(server, "agent-archived", `${path}/tokens`, { method: "POST" });
    assert.notEqual((await server.api(...reset)).last_reset_at, null);
    await server.api(`${path}/restore`, { method: "POST" });
    await assert.rejects(connect(t), /401/);
  });

  await t.test("up still starts once its own agent is archived", async (t) => {
    await server.api(`agents/${server.agent.id}`, { method: "DELETE" });
    await server.process.stop();
    const again = await up(t, { data: server.data });
    await assert.rejects(rawAgent(t, again), /404/);
  });
});
