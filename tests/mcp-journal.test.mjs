// What an agent does is journalled, held back until it is armed, replayed, and verified.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFile, cp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { addPerson } from "./support/fleet.mjs";
import { launch, serveSite, temporaryFolder, until, up } from "./support/index.mjs";
import { frameOf, inRun, refOf } from "./support/journal.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";

const SQL =
  "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); db.close()";
const sql = (data, script) =>
  execFileSync("python3", ["-c", SQL, join(data, "deskside.db"), script]);

const invoices = (label) => `<!doctype html><title>Invoices</title>
<script>const tell = (what) => fetch("/did?" + what)</script>
<label>Supplier <input id="supplier"></label> <label>Password <input type="password"></label>
<button onclick="tell(supplier.value)">${label}</button>
<button onclick="tell('deleted')">Delete invoice</button>`;

test("an agent's actions are journalled, armed, replayed and verified", async (t) => {
  const [desk, did] = [await up(t), []];
  const routes = {
    "/": invoices("Look up"),
    "/did": (request, response) => response.end(String(did.push(request.url.split("?")[1]))),
  };
  const [site, agent] = [await serveSite(t, routes), await mcpAgent(t, desk)];
  const own = `agents/${desk.agent.id}`;
  const on = async (name, more) => ({
    ref: refOf(await agent.call("browser_snapshot"), name),
    ...more,
  });
  const cli = async (...args) => {
    const run = launch(t, args);
    return { code: (await run.exit()).code, said: run.stdout + run.stderr };
  };
  const scripts = (...args) => cli("scripts", ...args, "--data", desk.data);
  const heard = async (what) => {
    await until("the site to hear", () => did.length > 0);
    assert.deepEqual(did.splice(0), [what]);
  };
  const pending = async (as = desk) => (await as.api("decisions?state=pending")).items;
  let run;

  await t.test(
    "a Run's rows hold each action and refusal, with its intent and frames",
    async () => {
      run = await inRun(desk, async () => {
        const intent = `Open it with ghp_${"a1B2c3D4e5F6".repeat(3)}`;
        await agent.call("browser_navigate", { url: site.url, intent });
        const stale = await on("Look up");
        await agent.call(
          "browser_type",
          await on("Supplier", { text: "Northwind", intent: "Name it" }),
        );
        await agent.refused("FRAME_STALE", "browser_click", stale);
        await agent.call("browser_click", await on("Look up"));
      });
      await heard("Northwind");
      const rows = (await desk.api(`runs/${run}/journal`)).items;
      assert.deepEqual(
        rows.map(({ seq, tool, intent, code }) => [seq, tool, intent, code]),
        [
          [1, "browser_navigate", "Open it with hidden-by-deskside", null],
          [2, "browser_type", "Name it", null],
          [3, "browser_click", null, "FRAME_STALE"],
          [4, "browser_click", null, null],
        ],
      );
      assert.notEqual(rows[1].before, rows[1].after);
      for (const moment of ["before", "after"]) {
        const frame = await frameOf(desk, rows[1], moment);
        assert.equal(createHash("sha256").update(frame).digest("hex"), rows[1][moment]);
      }
    },
  );

  await t.test(
    "a replay does it again, and stops at the step whose target has changed",
    async () => {
      assert.equal((await scripts("save", run, "Find")).code, 0);
      assert.match((await scripts("replay", "Agent", "Find")).said, /did 3 of 3 steps/);
      await heard("Northwind");
      routes["/"] = invoices("Archive");
      const { code, said } = await scripts("replay", "Agent", "Find");
      assert.equal(code, 1);
      const [, id] =
        said.match(/Run (\S+) stopped at step 3 of 3 \(.*Look up.*\)\. ELEMENT_/) ?? [];
      assert.ok(id, said);
      assert.equal((await desk.api(`runs/${id}`)).state, "failed");
      const rows = (await desk.api(`runs/${id}/journal`)).items;
      assert.deepEqual([rows.map(({ code }) => code === null), did], [[true, true, false], []]);
    },
  );

  await t.test("a Run with a typed password is not saved", async () => {
    const typed = await inRun(desk, async () =>
      agent.call("browser_type", await on("Password", { text: "tangerine-walrus" })),
    );
    assert.match((await scripts("save", typed, "Sign in")).said, /Step 1 .* cannot be repeated/);
    assert.doesNotMatch(JSON.stringify(await desk.api(`${own}/journal`)), /tangerine/);
  });

  await t.test("a class waits for a person, and a replay never asks for it", async () => {
    await allow(desk, { needs_approval: ["delete"] });
    await desk.api(`nodes/${desk.node.id}`, {
      method: "PATCH",
      json: { watch_policy: "members", control_policy: "admins" },
    });
    const [admin, member] = [await addPerson(desk, "A", "admin"), await addPerson(desk, "M")];
    const remove = async () => [
      "browser_click",
      await on("Delete invoice", { intent: "Only look" }),
    ];
    let decision;
    const deleting = await inRun(desk, async () => {
      await agent.call("browser_navigate", { url: site.url });
      for (const _ of [1, 2]) {
        assert.match(await agent.refused("CLASS_UNARMED", ...(await remove())), /try again once/);
      }
      const asked = await pending(admin.desk);
      assert.deepEqual([asked.length, await pending(member.desk), did], [1, [], []]);
      [decision] = asked;
      assert.match(decision.subject.action, /Delete invoice/);
      for (const token of [desk.agent.token, member.token]) {
        const path = `/api/v1/decisions/${decision.id}/approve`;
        assert.equal((await desk.fetch(path, { token, json: {} })).status, 403);
      }
      const approved = await admin.desk.api(`decisions/${decision.id}/approve`, { json: {} });
      assert.equal(
        Date.parse(approved.subject.armed_until) - Date.parse(approved.decided_at),
        300_000,
      );
      await agent.call(...(await remove()));
      await heard("deleted");
    });
    await desk.api(`decisions/${decision.id}/revoke`, { json: {} });
    await scripts("save", deleting, "Remove");
    assert.match((await scripts("replay", "Agent", "Remove")).said, /step 2 of 2 .*CLASS_UNARMED/);
    assert.deepEqual([await pending(), did], [[], []]);

    await agent.refused("CLASS_UNARMED", ...(await remove()));
    await desk.api(`decisions/${(await pending())[0].id}/reject`, { json: {} });
    assert.match(await agent.refused("CLASS_UNARMED", ...(await remove())), /has declined/);
    await desk.api(`${own}/armings`, { json: { class: "delete" } });
    assert.equal((await scripts("replay", "Agent", "Remove")).code, 0);
    await heard("deleted");
    const rows = (await desk.api("audit")).items.filter(({ kind }) => kind.startsWith("arming."));
    assert.deepEqual(
      rows.reverse().map(({ kind, subject }) => `${kind} ${subject}`),
      ["approved", "revoked", "rejected", "approved"].map((it) => `arming.${it} delete`),
    );
  });

  await t.test("an action that cannot be written down is done, and counted", async () => {
    await desk.api(`${own}/journal`);
    sql(
      desk.data,
      "CREATE TRIGGER broken BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'full'); END",
    );
    const gappy = await inRun(desk, async () => {
      await agent.call("browser_navigate", { url: site.url });
      await desk.api(`${own}/journal`);
      sql(desk.data, "DROP TRIGGER broken");
      await agent.call("browser_navigate", { url: site.url });
    });
    assert.deepEqual(
      (await desk.api(`runs/${gappy}/journal`)).items.map(({ lost }) => lost),
      [1],
    );
    assert.match((await scripts("save", gappy, "Gappy")).said, /may lack/);
  });

  await t.test(
    "verification names a row or a frame that was changed, removed or moved",
    async () => {
      const verify = (data, ...more) => cli("journal", "verify", "--data", data, ...more);
      const [newest] = (await desk.api(`${own}/journal`)).items;
      const { code, said } = await verify(desk.data, "--head", newest.hash);
      assert.equal(code, 0, said);
      assert.ok(said.includes(`${newest.seq} rows, head ${newest.hash}`), said);
      assert.equal((await verify(desk.data, "--head", "0".repeat(64))).code, 1);
      await desk.process.stop();

      const frames = join("journal", desk.agent.id);
      const names = (await readdir(join(desk.data, frames))).sort();
      const last = (data) =>
        join(
          data,
          frames,
          names.findLast((it) => it.endsWith(".after.jpg")),
        );
      const swap = [
        [2, -1],
        [3, 2],
        [-1, 3],
      ].map(([a, b]) => `UPDATE journal SET seq = ${b} WHERE seq = ${a};`);
      for (const [alter, words] of [
        [(data) => sql(data, "UPDATE journal SET code = NULL WHERE seq = 3"), "row 3 was changed"],
        [(data) => sql(data, "DELETE FROM journal WHERE seq = 2"), "row 2 is missing"],
        [
          (data) => sql(data, `DELETE FROM journal WHERE seq = ${newest.seq}`),
          `row ${newest.seq} is missing`,
        ],
        [(data) => sql(data, swap.join("")), "row 2 was reordered, and is now row 3"],
        [(data) => appendFile(last(data), "x"), `after frame of row ${newest.seq} was changed`],
        [(data) => rm(last(data)), `after frame of row ${newest.seq} is missing`],
      ]) {
        const copy = await temporaryFolder(t);
        for (const name of await readdir(desk.data)) {
          if (!/^(deskside\.db|journal)/.test(name)) continue;
          await cp(join(desk.data, name), join(copy, name), { recursive: true });
        }
        await alter(copy);
        const { code, said } = await verify(copy);
        assert.ok(code === 1 && said.includes(words), said);
      }
    },
  );
});
