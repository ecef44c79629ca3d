// What an earlier version left opens whole, and what a later one left is refused.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import WebSocket from "ws";
import { enrolNode, serve } from "./support/fleet.mjs";
import { defer, until, up } from "./support/index.mjs";
import {
  assertChainsHold,
  assertHolds,
  emptyFolder,
  fixture,
  portrait,
  refused,
  report,
  sqliteRows,
  VERSIONS,
} from "./support/installation.mjs";

async function assertWhole(t, desk, { agent, tokens, account, showed }) {
  assert.equal(desk.token, tokens.owner);
  assertHolds(await portrait(desk, agent), showed);
  assert.equal((await desk.api("me", { token: tokens.admin })).role, "admin");
  assert.ok((await desk.api(`agents/${agent}/skills`, { token: tokens.agent })).items.length);
  await desk.api("sign-in/password", { json: account, token: null });
  // A change of name opens the sealed values, and so needs the key.
  await desk.api(`logins/${showed.logins[0].id}`, { method: "PATCH", json: { name: "Renamed" } });
  await assertChainsHold(t, desk.data);
}

for (const version of VERSIONS) {
  test(`the data folder of ${version} opens whole`, async (t) => {
    const kept = await fixture(t, version);
    const desk = await up(t, { data: kept.data });
    assert.deepEqual([desk.agent.id, desk.node.id], [kept.agent, kept.showed.nodes[0].id]);
    await assertWhole(t, desk, kept);
    const file = await desk.fetch(`/api/v1/agents/${kept.agent}/file?path=${kept.file.path}`);
    assert.equal(await file.text(), kept.file.text);
  });

  test(`a backup by ${version} restores whole`, async (t) => {
    const [kept, data] = [await fixture(t, version), await emptyFolder(t)];
    await report(t, ["restore", kept.backup, "--data", data]);
    await assertWhole(t, await serve(t, { data }), kept);
  });
}

test("a newer folder, database or backup is refused, and left as it is", async (t) => {
  const { data, backup } = await fixture(t);
  const [format, file] = [join(data, "format"), join(data, "deskside.db")];
  const commands = [
    ["up", "--listen", "127.0.0.1:0"],
    ["serve", "--listen", "127.0.0.1:0"],
    ["backup", join(await emptyFolder(t), "backup")],
    ["audit", "verify"],
    ["organization", "list"],
  ];
  const [mark, names] = [await readFile(format), await readdir(data)];
  await writeFile(format, "99\n");
  for (const args of commands) {
    await refused(t, /has format 99, from a newer Deskside.*Upgrade/, [...args, "--data", data]);
  }
  assert.deepEqual(await readdir(data), names);
  await writeFile(format, mark);

  const rows = sqliteRows(
    file,
    `INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
     VALUES (999, 'later', 1, x'00', 0)`,
  );
  for (const args of commands) {
    await refused(t, /version 999, from a newer Deskside; upgrade/, [...args, "--data", data]);
  }
  assert.deepEqual(sqliteRows(file), rows);

  const bytes = await readFile(backup, "latin1");
  for (const field of ["deskside_backup", "schema"]) {
    await writeFile(backup, bytes.replace(`"${field}":`, `"${field}":99`), "latin1");
    const into = ["--data", await emptyFolder(t)];
    await refused(t, /newer than this one. Upgrade first/, ["restore", backup, ...into]);
  }
});

test("a node and a server agree on a protocol version, or name the older one", async (t) => {
  const server = await serve(t);
  // What stands between them makes the server seem to be of another version.
  let header = "deskside-protocols: 1-7\r\n";
  const between = createServer((near) => {
    const far = connect(new URL(server.url).port, "127.0.0.1");
    near.on("error", () => {}).pipe(far);
    far.on("error", () => {}).on("close", () => near.end());
    far.on("data", (bytes) => {
      near.write(bytes.toString("latin1").replace(/deskside-protocols: .*\r\n/, header), "latin1");
    });
  });
  await once(between.listen(0, "127.0.0.1"), "listening");
  defer(t, () => between.close());
  const node = await enrolNode(t, server, { url: `http://127.0.0.1:${between.address().port}` });
  await node.stop();
  header = "";
  await node.start();
  await node.stop();

  header = "deskside-protocols: 6-7\r\n";
  const waiting = node.run("start", "--attend");
  const advice = /the node speaks protocol \S+ and the server 6-7: upgrade the node/;
  await until("the node to say why", () => advice.test(waiting.stderr));
  assert.equal((await node.read()).online, false);
  await waiting.stop();

  const { code } = await server.api("node-enrolments", { json: { name: "Later" } });
  const { token } = await server.api("node/enrol", { json: { code, name: "Later" }, token: null });
  const link = new WebSocket(`${server.url.replace("http", "ws")}/api/v1/node/link`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const [[answer]] = await Promise.all([once(link, "upgrade"), once(link, "open")]);
  assert.match(answer.headers["deskside-protocols"], /^1(-\d+)?$/);
  const hello = { boot: node.id, version: "99.0.0", platform: "linux", has_browser: true };
  link.send(JSON.stringify({ type: "hello", protocol: 99, ...hello }));
  const [, reason] = await once(link, "close");
  assert.match(String(reason), /the node speaks protocol 99 .*: upgrade the server/);
});
