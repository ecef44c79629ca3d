// An installation as a whole: the kept data folders, what the API shows of one, and its raw rows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { launch } from "./deskside.mjs";
import { frameOf } from "./journal.mjs";
import { temporaryFolder } from "./scope.mjs";

export const FIXTURES = fileURLToPath(new URL("../fixtures", import.meta.url));

/** It keeps changing, so that its recording keeps growing. */
export const CLOCK_PAGE =
  "<body><script>setInterval(() => (document.body.innerText = Date.now()), 200)</script>";

/** The versions whose data folder is kept, oldest first. */
export const VERSIONS = readdirSync(FIXTURES)
  .filter((name) => /^\d/.test(name))
  .sort((one, other) => one.localeCompare(other, "en", { numeric: true }));

/** Unpacks a kept folder as `data`, with the `backup` that was made of it, and what it `showed`. */
export async function fixture(scope, version = VERSIONS.at(-1)) {
  const [folder, kept] = [await temporaryFolder(scope), join(FIXTURES, version)];
  execFileSync("tar", ["-xzf", join(kept, "data.tar.gz"), "--no-same-owner", "-C", folder]);
  const notes = JSON.parse(await readFile(join(kept, "expected.json"), "utf8"));
  return { data: join(folder, "data"), backup: join(folder, "backup"), ...notes };
}

export async function emptyFolder(scope) {
  const folder = join(await temporaryFolder(scope), "data");
  await mkdir(folder);
  return folder;
}

/** Runs a command to its end. `options` go to `launch`. */
export async function command(scope, args, options) {
  const run = launch(scope, args, options);
  const { code } = await run.exit();
  return { code, stdout: run.stdout, said: run.stdout + run.stderr };
}

/** The `--json` report of a command that must succeed. */
export async function report(scope, args, options) {
  const { code, stdout, said } = await command(scope, [...args, "--json"], options);
  assert.equal(code, 0, said);
  return JSON.parse(stdout);
}

/** Runs a command that must fail, with these words. */
export async function refused(scope, words, args, options) {
  const { code, said } = await command(scope, args, options);
  assert.match(said, words);
  assert.notEqual(code, 0, said);
  return said;
}

export async function assertChainsHold(scope, data, options) {
  for (const chain of ["audit", "journal"]) {
    const { intact, chains } = await report(scope, [chain, "verify", "--data", data], options);
    assert.ok(intact && chains.some(({ rows }) => rows > 0), JSON.stringify(chains));
  }
}

export async function recordingOf(desk, id) {
  const response = await desk.fetch(`/api/v1/recordings/${id}/file`);
  assert.equal(response.status, 200);
  return Buffer.from(await response.arrayBuffer());
}

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** What the API shows of all that is stored for good, with a hash of each recording and frame. */
export async function portrait(desk, agent) {
  const list = async (path) => (await desk.api(`${path}?limit=1000`)).items.reverse();
  const only = async (path, ...names) =>
    (await list(path)).map((item) => Object.fromEntries(names.map((name) => [name, item[name]])));
  const shown = {
    agents: await only("agents", "id", "name", "node_id"),
    nodes: await only("nodes", "id", "name", "watch_policy", "control_policy", "retention_days"),
    people: await only("people", "id", "name", "role", "email"),
    files: {},
  };
  for (const path of ["audit", "runs", "sessions", "recordings"]) shown[path] = await list(path);
  for (const path of ["journal", "logins", "scripts", "skills", "messages"]) {
    shown[path] = await list(`agents/${agent}/${path}`);
  }
  // One that stands for a decision goes with it, after a year.
  shown.messages = shown.messages.filter(({ body }) => !body.decision);
  for (const { id } of shown.recordings) shown.files[id] = sha256(await recordingOf(desk, id));
  for (const row of shown.journal) {
    for (const moment of ["before", "after"].filter((it) => row[it])) {
      shown.files[`${row.seq}/${moment}`] = sha256(await frameOf(desk, row, moment));
    }
  }
  return shown;
}

/** Every value of `old` is in `now`, which may have more fields, and more items in its lists. */
export function assertHolds(now, old, place = "") {
  if (old === null || typeof old !== "object") return assert.equal(now, old, place);
  const key = (item) => item?.seq ?? item?.id;
  for (const [name, value] of Object.entries(old)) {
    const byKey = Array.isArray(old) && key(value) !== undefined;
    const found = byKey ? now?.find((item) => key(item) === key(value)) : now?.[name];
    assertHolds(found, value, `${place}/${name}`);
  }
}

const SQLITE = `import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.row_factory = sqlite3.Row
db.executescript(sys.argv[2])
names = [row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
tables = {name: [dict(row) for row in db.execute(f'SELECT * FROM "{name}"')] for name in names}
db.close()
print(json.dumps(tables, default=lambda blob: "\\\\x" + blob.hex()))`;
const NOT_CARRIED = /^(_sqlx_migrations|sqlite_.*|replicas|node_homes|replica_mail|rates)$/;

function inOrder(tables) {
  const line = (row) => JSON.stringify(row, Object.keys(row).sort());
  const carried = Object.entries(tables).filter(([name]) => !NOT_CARRIED.test(name));
  return Object.fromEntries(carried.map(([name, rows]) => [name, rows.map(line).sort()]));
}

/** Runs `script` on a SQLite file, and gives each table's rows, as sorted lines of JSON. */
export function sqliteRows(file, script = "") {
  const printed = execFileSync("python3", ["-c", SQLITE, file, script], { maxBuffer: 1 << 26 });
  return inOrder(JSON.parse(printed));
}

/** The same of a Postgres database. */
export async function postgresRows(database, url) {
  const names = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'";
  const each = (await database.sql(names, url))
    .split("\n")
    .map((name) => `SELECT '${name}', (SELECT coalesce(json_agg(t), '[]') FROM "${name}" t)`);
  const all = `SELECT json_object_agg(name, rows) FROM (${each.join(" UNION ALL ")}) a(name, rows)`;
  return inOrder(JSON.parse(await database.sql(all, url)));
}
