import assert from "node:assert/strict";
import { readFile, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { addAgent, addPerson, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import { findChromium, launch, temporaryFolder, until } from "./support/index.mjs";

async function codeOf(request) {
  const response = await request;
  return response.ok ? "ok" : (await response.json()).code;
}

/** The exit code and the words of a command that ends by itself. */
async function outcome(run) {
  const { code } = await run.exit();
  return `${code} ${run.stdout}${run.stderr}`;
}

test("a machine joins with a one-time code, and leaves when its credential is revoked", async (t) => {
  const server = await serve(t);
  assert.deepEqual((await server.api("nodes")).items, []);
  const data = join(await temporaryFolder(t), "node");
  const node = (...args) => launch(t, ["node", ...args, "--data", data]);
  const enrol = (code, ...flags) => outcome(node("enrol", server.url, code, ...flags));
  const name = `<b>"../büro"</b>`;
  const { id, code, command } = await server.api("node-enrolments", { json: { name } });
  assert.equal(command, `deskside node enrol ${server.url} ${code}`);

  assert.match(await outcome(node("start")), /^1 .*node enrol URL CODE/s);
  assert.match(await outcome(node("enrol", "desk", code)), /^2 .*http or https address/s);
  assert.match(await enrol(code.slice(1)), /^1 .*mistyped/s);
  assert.match(await enrol("0".repeat(20)), /^1 .*no such code/s);
  assert.match(await enrol(` ${code.toLowerCase()} `), /^0 .*node start --attend --data/s);
  assert.match(await enrol(code), /^1 .*already enrolled.*--replace/s);
  assert.match(await enrol(code, "--replace"), /^1 .*already been used/s);
  assert.equal((await stat(join(data, "node.json"))).mode & 0o077, 0);

  const { node_id } = await server.api(`node-enrolments/${id}`);
  const online = () =>
    until("a heartbeat", async () => {
      const found = await server.api(`nodes/${node_id}`);
      return found.clock && found;
    });
  const first = node("start", "--attend");
  const found = await online();
  assert.deepEqual([found.name, found.screen, found.terminal], [name, null, null]);
  assert.ok(found.capabilities.system);

  const agent = await addAgent(server, { name: "Ops", node_id });
  const session = await server.api(`agents/${agent.id}/sessions`, { json: {} });
  const { token } = JSON.parse(await readFile(join(data, "node.json")));
  await server.api(`nodes/${node_id}/token`, { method: "DELETE" });
  assert.equal((await server.api(`sessions/${session.id}`)).close_reason, "access-revoked");
  assert.match(await outcome(first), /^1 .*revoked/s);

  const again = await server.api("node-enrolments", { json: { node_id } });
  assert.match(await enrol(again.code, "--replace"), /^0 /);
  const second = node("start");
  assert.equal((await online()).screen, "not-attended");
  await server.api(`nodes/${node_id}`, { method: "DELETE" });
  assert.match(await outcome(second), /^1 .*removed/s);
  assert.equal((await server.api(`agents/${agent.id}`)).node_id, null);

  const audit = await server.api("audit");
  assert.deepEqual(
    audit.items.flatMap(({ kind }) => kind.match(/^node\.(.*)/)?.[1] ?? []).reverse(),
    ["code-issued", "enrolled", "revoked", "code-issued", "enrolled", "removed"],
  );
  const told = JSON.stringify(audit) + server.process.stderr + first.stderr;
  assert.ok(!told.includes(code) && !told.includes(token));
});

test("each node says what it can serve, and the server refuses the rest", async (t) => {
  const server = await serve(t, { settings: { session_opens_per_minute: 100 } });
  const browser = join(await temporaryFolder(t), "chromium");
  const [off, bare, unattended, cluster, noShell] = await Promise.all([
    enrolNode(t, server, { name: "off" }),
    enrolNode(t, server, { name: "bare", settings: { browser } }),
    enrolNode(t, server, { name: "unattended", attend: false }),
    enrolNode(t, server, { name: "cluster", cluster: true }),
    enrolNode(t, server, { name: "no shell", settings: { shell: "off" } }),
  ]);
  await off.stop();
  const { agent } = asAgent(server, await addAgent(server, { name: "Ops", node_id: off.id }));
  const sessions = `/api/v1/agents/${agent.id}/sessions`;
  const open = (node, channel, desk = server) =>
    desk.fetch(sessions, { json: { node_id: node.id, channel } });
  const serves = async (node) => {
    const [found, seen] = [await node.read(), []];
    for (const channel of ["screen", "terminal"]) {
      const answer = await (await open(node, channel)).json();
      if (answer.id) await server.api(`sessions/${answer.id}`, { method: "DELETE" });
      assert.equal(answer.code?.replace(/^node-/, ""), found[channel] ?? undefined, node.name);
      seen.push(found[channel] ?? "ok");
    }
    return seen.join(" ");
  };

  assert.equal(await serves(off), "offline offline");
  assert.equal(await serves(bare), "no-browser ok");
  assert.equal(await serves(unattended), "not-attended not-attended");
  assert.equal(await serves(cluster), "cluster-node cluster-node");
  assert.equal(await serves(noShell), "ok no-terminal");
  assert.match((await (await open(unattended)).json()).detail, /deskside node start --attend/);
  for (const state of ["paused", "disabled", "draining"]) {
    await bare.change({ state });
    assert.equal(await serves(bare), `${state} ${state}`);
  }
  await bare.change({ state: "active" });

  await t.test("a browser that is installed is noticed", async () => {
    await symlink(findChromium(), browser);
    await until("the screen", async () => (await bare.read()).screen === null);
  });

  await t.test(
    "the agent's own node comes first, then the online ones, then the rest",
    async () => {
      await unattended.stop();
      const { items } = await server.api(`agents/${agent.id}/nodes`);
      assert.deepEqual([items[0].name, items.at(-1).name], ["off", "unattended"]);
      const heard = items.slice(1, -1).map((node) => node.last_seen_at);
      assert.deepEqual(heard, heard.toSorted().reverse());
    },
  );

  await t.test("a member sees what they may watch, and an admin sets no policy", async () => {
    const [member, admin] = [await addPerson(server, "Mo"), await addPerson(server, "Al", "admin")];
    const patch = ({ desk }, json) =>
      codeOf(desk.fetch(`/api/v1/nodes/${bare.id}`, { method: "PATCH", json }));
    assert.deepEqual((await member.desk.api("nodes")).items, []);
    assert.equal(await codeOf(open(bare, "terminal", member.desk)), "forbidden");
    assert.equal(await patch(admin, { control_policy: "admins" }), "forbidden");
    assert.equal(await patch(admin, { name: "renamed" }), "ok");
    await bare.change({ watch_policy: "members" });
    const [seen, ...others] = (await member.desk.api("nodes")).items;
    assert.deepEqual([seen.name, seen.may_watch, seen.may_control], ["renamed", true, false]);
    assert.deepEqual(others, []);
    assert.equal(await patch(member, { state: "paused" }), "forbidden");
  });
});
