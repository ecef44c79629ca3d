import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { takeOver } from "./support/control.mjs";
import { launch, scene, signIn, temporaryFolder, until, up, watch } from "./support/index.mjs";
import { button, forbidErrors, inspect, sees } from "./support/page.mjs";

const PYTHON = fileURLToPath(new URL("../.venv/bin/python", import.meta.url));
const python = (script, args, input) =>
  execFileSync(PYTHON, ["-c", script, ...args], { input, encoding: "utf8" });

const sql = (data, statements) =>
  python(
    "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); db.close()",
    [join(data, "deskside.db"), statements],
  );

/** Reads CSV with a parser that is not ours. */
const parseCsv = (bytes) =>
  JSON.parse(
    python(
      `import csv, io, json, sys
text = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", newline="")
print(json.dumps(list(csv.DictReader(text, strict=True))))`,
      [],
      bytes,
    ),
  );
const parseLines = (bytes) => String(bytes).trimEnd().split("\n").map(JSON.parse);

/** Opens a session and ends it, which writes two rows. */
async function visit(desk, token = desk.token) {
  const { id } = await desk.api(`agents/${desk.agent.id}/sessions`, { token, json: {} });
  await desk.api(`sessions/${id}`, { token, method: "DELETE" });
  await until("both rows", async () => (await desk.api(`audit?session=${id}`)).items.length === 2);
  return id;
}

async function addPerson(desk, name, role) {
  const policy = { method: "PATCH", json: { watch_policy: "members" } };
  await desk.api(`nodes/${desk.node.id}`, policy);
  return desk.api("people", { json: { name, role } });
}

async function verify(t, ...args) {
  const run = launch(t, ["audit", "verify", ...args]);
  const { code } = await run.exit();
  return { code, said: run.stdout + run.stderr };
}

test("a take-over shows on the Activity page, which filters, pages and exports", async (t) => {
  const settings = { owner_name: "Ada", session_opens_per_minute: 100 };
  const { desk, chromium } = await scene(t, { settings });
  const timezoneId = "Asia/Kolkata";
  const context = forbidErrors(t, await signIn(t, chromium, desk, { timezoneId }));
  let page = await context.newPage();
  const link = (name) => page.getByRole("link", { name, exact: true });
  const field = (name) => page.getByLabel(name, { exact: true });
  const rows = () => page.locator("tbody tr");
  const shows = (count) => until(`${count} rows`, async () => (await rows().count()) === count);
  const download = async (name) => {
    const [file] = await Promise.all([page.waitForEvent("download"), link(name).click()]);
    return readFile(await file.path());
  };

  await page.goto(desk.url);
  await link("Activity").click();
  await sees(page, "Nothing has happened yet");
  await page.close();

  for (let count = 0; count < 25; count++) await visit(desk);
  const member = await addPerson(desk, "<b>Grace</b>", "member");
  await visit(desk, member.token);
  const viewer = await watch(context, desk);
  await (await takeOver(viewer)).giveBack();
  await viewer.page.getByRole("button", { name: /^More/ }).click();
  [page] = await Promise.all([
    context.waitForEvent("page"),
    viewer.page.getByRole("menuitem", { name: "Activity" }).click(),
  ]);

  await shows(50);
  assert.equal(new URL(page.url()).search, `?agent=${desk.agent.id}`);
  const newest = (await rows().first().innerText()).replace(/\s+/g, " ");
  assert.match(newest, /Control ended They gave it back Ada Agent .*\ds since \d\d:\d\d:\d\d/);
  await link("Older").click();
  await shows(5);
  await link("Newest").click();
  await shows(50);

  await field("Event").selectOption("All about control");
  await button(page, "Apply").click();
  await shows(2);
  const [released, granted] = parseLines(await download("Export JSON Lines"));
  assert.deepEqual([released.reason, granted.kind], ["given-back", "control.granted"]);
  assert.equal(released.duration_ms, Date.parse(released.at) - Date.parse(released.started_at));
  assert.equal(released.started_at, granted.at);
  const table = await download("Export CSV");
  assert.deepEqual(
    parseCsv(table).map((row) => [row.id, row.person, row.duration_ms]),
    [
      [released.id, "Ada", String(released.duration_ms)],
      [granted.id, "Ada", ""],
    ],
  );

  await rows()
    .first()
    .getByRole("link", { name: /^Show only session/ })
    .click();
  await shows(3);
  await inspect(page, "activity");
  await page.setViewportSize({ width: 360, height: 1000 });
  await inspect(page, "activity-narrow");

  await page.getByRole("checkbox", { name: /^Only session/ }).uncheck();
  await field("Person").selectOption(member.name);
  await button(page, "Apply").click();
  await shows(2);
  await sees(rows().first(), member.name);
  await field("Before").fill("2020-01-01T05:30");
  await button(page, "Apply").click();
  await sees(page, "Nothing matches these filters");
  assert.deepEqual(Object.fromEntries(new URL(page.url()).searchParams), {
    person: member.id,
    to: "2020-01-01T00:00:00.000Z",
  });
  assert.equal(await field("Before").inputValue(), "2020-01-01T05:30");

  await page.goto(`${desk.url}/activity?from=yesterday`);
  await page.getByRole("alert").getByText("from is not a time").waitFor();
  await inspect(page, "activity-bad-filter");
  await link("Clear").click();
  await shows(50);
});

test("a member exports only their own rows, and names stay text in a spreadsheet", async (t) => {
  const desk = await up(t, { settings: { agent_name: "007", node_name: "1e5" } });
  const exported = async (format, token) => {
    const response = await desk.fetch(`/api/v1/audit/export?format=${format}`, { token });
    assert.equal(response.status, 200);
    return Buffer.from(await response.arrayBuffer());
  };
  const converted = ["=1+1", "+1", "-1", "@x"];
  const plain = ['Zoë "Z", Jr', "tab\there", "two\r\nlines"];
  const people = [];
  for (const name of [...converted, ...plain]) {
    const person = await addPerson(desk, "Someone", people.length ? "member" : "admin");
    // Straight into the database, since the API takes no tab or line break in a name.
    sql(desk.data, `UPDATE users SET name = '${name}' WHERE id = '${person.id}'`);
    await visit(desk, person.token);
    people.push(person);
  }
  const [admin, member] = people;

  const closings = (rows) => rows.filter((row) => row.kind === "session.closed").reverse();
  const table = closings(parseCsv(await exported("csv", admin.token)));
  assert.deepEqual(
    table.map((row) => row.person),
    [...converted.map((name) => `'${name}`), ...plain],
  );
  assert.deepEqual([table[0].agent, table[0].node], ["'007", "'1e5"]);
  const lines = parseLines(await exported("jsonl", desk.token));
  assert.deepEqual(lines, (await desk.api("audit")).items);
  assert.deepEqual(
    closings(lines).map((row) => row.actor.name),
    [...converted, ...plain],
  );

  const own = lines.filter((row) => row.actor.id === member.id);
  const asMember = async (path) => (await desk.api(path, { token: member.token })).items;
  assert.equal(own.length, 2);
  assert.deepEqual(parseLines(await exported("jsonl", member.token)), own);
  assert.deepEqual(await asMember("audit"), own);
  assert.deepEqual(await asMember(`audit?person=${admin.id}`), []);
  assert.deepEqual(await asMember("audit/people"), [own[0].actor]);
});

test("audit verify passes a live trail, names a tampered row, and writes nothing", async (t) => {
  const desk = await up(t);
  const folder = await temporaryFolder(t);
  const report = async (...args) => JSON.parse((await verify(t, "--json", ...args)).said);
  assert.match((await verify(t, "--data", desk.data)).said, /is intact.*no rows yet/s);
  await visit(desk);
  const [{ head: early }] = (await report("--data", desk.data)).chains;
  await visit(desk);
  const config = join(folder, "deskside.toml");
  await writeFile(config, `data = '${desk.data}'`);
  const live = await report("--config", config, "--head", early);
  const [{ head, rows }] = live.chains;
  assert.deepEqual([live.intact, rows, live.earlier_head], [true, 4, { seq: 2 }]);

  // Killed, so that its rows are still in SQLite's log.
  await desk.process.stop("SIGKILL");
  const stopped = await verify(t, "--data", desk.data);
  assert.equal(stopped.code, 0);
  assert.ok(stopped.said.includes(`4 rows, head ${head}`), stopped.said);

  const move = (from, to) => `UPDATE audit SET seq = ${to} WHERE seq = ${from};`;
  const truncate = `DELETE FROM audit WHERE seq > 2; UPDATE audit_heads SET seq = 2, hash = '${early}'`;
  for (const [change, code, words] of [
    ["UPDATE audit SET actor_name = 'Another' WHERE seq > 1", 1, "row 2 was changed"],
    ["DELETE FROM audit WHERE seq = 3", 1, "row 3 is missing"],
    [move(1, 9) + move(3, 1) + move(9, 3), 1, "row 1 was reordered, and is now row 3"],
    [truncate, 1, "No row has the earlier head"],
    ["UPDATE _sqlx_migrations SET version = 999 WHERE version = 1", 2, "newer Deskside"],
    ["DROP TABLE audit_heads", 2, "Nothing was verified"],
  ]) {
    const copy = await temporaryFolder(t);
    for (const name of ["deskside.db", "deskside.db-wal"]) {
      await cp(join(desk.data, name), join(copy, name));
    }
    sql(copy, change);
    const contents = async () => [await readdir(copy), await readFile(join(copy, "deskside.db"))];
    const before = await contents();
    const { said, ...ended } = await verify(t, "--data", copy, "--head", head);
    assert.ok(said.includes(words), said);
    assert.equal(ended.code, code, said);
    assert.deepEqual(await contents(), before);
  }

  for (const data of [folder, join(folder, "absent")]) {
    const { code, said } = await verify(t, "--data", data);
    assert.deepEqual([code, await readdir(folder)], [2, ["deskside.toml"]]);
    assert.match(said, /there is no database at .*--data/);
  }
});
