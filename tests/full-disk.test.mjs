// The server's data folder is on a small disk of its own, in a mount namespace.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { barePage } from "./support/bare-page.mjs";
import { controlOf } from "./support/control.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import { defer, serveSite, temporaryFolder, until } from "./support/index.mjs";
import { CLOCK_PAGE, command, refused, report } from "./support/installation.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { download, probe } from "./support/ocr.mjs";
import { refusal } from "./support/refusal.mjs";

const SIZE = 16 << 20;

/** Programs that start with `prefix` find the disk at `folder`. */
async function smallDisk(scope) {
  const [folder, isRoot] = [await temporaryFolder(scope), process.getuid() === 0];
  const script = `mount -t tmpfs -o size=${SIZE} tmpfs "$0" && echo ready && exec cat`;
  const flags = [...(isRoot ? [] : ["--map-root-user"]), "--mount"];
  const holder = spawn("unshare", [...flags, "sh", "-c", script, folder]);
  defer(scope, () => holder.kill());
  const [first] = await Promise.race([once(holder.stdout, "data"), once(holder.stderr, "data")]);
  assert.equal(String(first), "ready\n");
  const asUser = isRoot ? [] : ["--user", "--preserve-credentials"];
  const inside = `/proc/${holder.pid}/root${folder}`;
  const ballast = join(inside, "ballast");
  return {
    folder,
    prefix: ["nsenter", `--target=${holder.pid}`, "--mount", ...asUser],
    names: () => readdir(inside),
    fill: () =>
      assert.rejects(writeFile(ballast, Buffer.alloc(SIZE), { flag: "a" }), { code: "ENOSPC" }),
    free: () => rm(ballast),
  };
}

test("a full disk is reported, holds no agent, and loses no row", async (t) => {
  const disk = await smallDisk(t);
  const [data, { prefix }] = [join(disk.folder, "data"), disk];
  const server = await serve(t, { data, prefix });
  const node = await enrolNode(t, server);
  const desk = asAgent(server, await addAgent(server, { name: "Clerk", node_id: node.id }));
  const [site, agent] = [await serveSite(t, { "/": CLOCK_PAGE }), await mcpAgent(t, desk)];
  await agent.call("browser_navigate", { url: site.url });
  const recorded = async ({ session }) => {
    const read = async () => (await desk.api(`recordings?session_id=${session}`)).items[0];
    return until("some of a recording", async () => (await read()).bytes > 0 && read());
  };
  const metric = async (name) => (await desk.metrics()).sum(`deskside_${name}`);
  const page = await barePage(desk);
  await page.take();
  const { id } = await recorded(page);

  // SQLite goes on for as long as its log has room that it has used before.
  const added = [];
  await until("a write to be refused", async () => {
    await disk.fill();
    const response = await desk.fetch("/api/v1/people", { json: { name: "P", role: "member" } });
    const body = await response.json();
    if (response.ok) added.push(body.id);
    return response.status === 503 && /disk is full/.test(body.detail);
  });
  assert.equal(await metric("data_free_bytes"), 0);
  await until("the log to say so", () => /disk is full/.test(server.process.stderr));
  assert.equal((await desk.api("people")).items.length, added.length + 1);

  page.say({ type: "give-back" });
  await until("the agent to be free", async () => !(await controlOf(desk)).paused);
  await agent.call("browser_snapshot");
  const opening = { json: {}, method: "POST" };
  await page.close();
  const detail = await refusal(desk, "unavailable", `agents/${desk.agent.id}/sessions`, opening);
  assert.match(detail, /disk is full|audit trail cannot be written/);
  const here = ["--data", data];
  const backup = ["backup", join(disk.folder, "backup"), ...here];
  await refused(t, /no backup .* was made: No space left/, backup, { prefix });
  assert.deepEqual((await disk.names()).sort(), ["ballast", "data"]);
  const settings = { browser: "/nonexistent", listen: "127.0.0.1:0" };
  const doctor = await command(t, ["doctor", ...here], { prefix, settings });
  assert.match(doctor.said, /has 0 MB free/);

  await disk.free();
  for (const kind of ["control.released", "session.closed"]) {
    await until(kind, async () => (await desk.api(`audit?kind=${kind}`)).items.length === 1);
  }
  assert.ok((await probe(await download(t, desk, id))).frames > 0);
  const next = await barePage(desk);
  await next.take();
  await recorded(next);
  assert.ok((await report(t, ["audit", "verify", ...here], { prefix })).intact);
});
