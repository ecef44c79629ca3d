// Postgres and a bucket: moving there, working there, and backups between there and a folder.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { barePage } from "./support/bare-page.mjs";
import { addPerson, serve } from "./support/fleet.mjs";
import { BINARY, defer, serveSite, until, up } from "./support/index.mjs";
import {
  assertChainsHold,
  assertHolds,
  CLOCK_PAGE,
  command,
  emptyFolder,
  fixture,
  portrait,
  postgresRows,
  recordingOf,
  refused,
  report,
  sqliteRows,
} from "./support/installation.mjs";
import { inRun } from "./support/journal.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { download, probe } from "./support/ocr.mjs";
import { postgres } from "./support/postgres.mjs";
import { refusal } from "./support/refusal.mjs";
import { seaweed } from "./support/seaweed.mjs";
import { wire } from "./support/wire.mjs";

/** More than the pipe and the buffers hold, in a table that is read before those that load adds to. */
const BULK = 3_300_000;

/** Takes over a page that keeps changing, and waits until some of it is recorded. */
async function takeOver(desk) {
  const page = await barePage(desk);
  await page.take();
  const read = async () => (await desk.api(`recordings?session_id=${page.session}`)).items[0];
  const grows = async () => {
    const { bytes = 0 } = (await read()) ?? {};
    return until("the recording to grow", async () => (await read()).bytes > bytes && read());
  };
  const ends = () => until("its end", async () => (await read()).state !== "recording" && read());
  return { ...page, grows, ends };
}

async function openClock(t, desk) {
  const site = await serveSite(t, { "/": CLOCK_PAGE });
  const agent = await mcpAgent(t, desk);
  await agent.call("browser_navigate", { url: site.url });
  return () => agent.call("browser_navigate", { url: site.url });
}

/**
 * Backs a busy server up into a pipe that is not read until more has been written, restores that,
 * and compares. `from` and `to` each have a `data` folder, `settings`, and a way to read `rows`.
 */
async function backUpUnderLoad(t, desk, from, to) {
  await openClock(t, desk);
  const page = await takeOver(desk);
  const live = await page.grows();
  const acknowledged = [];
  let isBusy = true;
  const load = [1, 2].map(async () => {
    while (isBusy) acknowledged.push(await inRun(desk, () => {}));
  });
  const more = (count) => until("more Runs", () => acknowledged.length > count + 4);
  defer(t, () => (isBusy = false));
  await more(0);
  const [before, earlier] = [await from.rows(), [...acknowledged]];

  const named = Object.entries(from.settings).map(([name, it]) => [
    `DESKSIDE_${name.toUpperCase()}`,
    it,
  ]);
  const env = Object.fromEntries(named);
  const backup = spawn(BINARY, ["backup", "-", "--json", "--data", from.data], { env });
  const [closed, said] = [once(backup, "close"), text(backup.stderr)];
  defer(t, () => backup.kill());
  await once(backup.stdout, "readable");
  const latecomer = await addPerson(desk, "Latecomer");
  await Promise.all([more(acknowledged.length), page.grows()]);
  assert.equal(backup.exitCode, null, "all of that was written during the backup");
  const file = join(await emptyFolder(t), "backup");
  await writeFile(file, await buffer(backup.stdout));
  assert.equal((await closed)[0], 0, await said);
  isBusy = false;
  await Promise.all(load);
  await page.close();
  await page.ends();
  const [after, original] = [await from.rows(), await portrait(desk, desk.agent.id)];
  const longer = await recordingOf(desk, live.id);
  await desk.process.stop();

  const restored = await report(t, ["restore", file, "--data", to.data], to);
  assert.deepEqual(restored, JSON.parse(await said));
  assert.equal(restored.missing, 0);
  const rows = await to.rows();
  for (const [table, found] of Object.entries(rows)) {
    const lasting = before[table].filter((row) => after[table].includes(row));
    assert.deepEqual(
      lasting.filter((row) => !found.includes(row)),
      [],
      table,
    );
  }
  assert.ok(rows.audit.every((row) => after.audit.includes(row)));
  assert.ok(earlier.every((id) => rows.runs.some((row) => row.includes(id))));
  assert.ok(rows.runs.length < after.runs.length && !String(rows.users).includes(latecomer.id));
  await assertChainsHold(t, to.data, to);

  const copy = await up(t, to);
  assert.equal(copy.token, desk.token);
  const { [live.id]: _, ...finished } = original.files;
  assertHolds((await portrait(copy, copy.agent.id)).files, finished);
  const begun = await recordingOf(copy, live.id);
  assert.ok(begun.length >= live.bytes && begun.length < longer.length);
  assert.ok(begun.equals(longer.subarray(0, begun.length)));
  assert.ok((await probe(await download(t, copy, live.id))).frames > 0);
  return copy;
}

test("an installation on Postgres and a bucket", async (t) => {
  const [database, store] = await Promise.all([postgres(t), seaweed(t)]);
  const road = await wire(t, new URL(store.settings.s3_endpoint).port);
  async function remote(name, data) {
    await database.sql(`CREATE DATABASE ${name}`);
    const database_url = database.url.replace(/postgres$/, name);
    const bucket = { s3_endpoint: road.url, s3_bucket: `${store.settings.s3_bucket}/${name}` };
    const settings = { ...store.settings, ...bucket, database_url };
    return { data, settings, rows: () => postgresRows(database, database_url) };
  }
  const local = (data) => ({
    data,
    settings: {},
    rows: (script) => sqliteRows(join(data, "deskside.db"), script),
  });
  const kept = await fixture(t);
  const moved = await remote("moved", kept.data);
  const here = ["--data", kept.data];
  const listen = ["--listen", "127.0.0.1:0"];
  const failures = async (desk, operation) =>
    (await desk.metrics()).sum("deskside_object_store_failures_total", { operation });

  await t.test("a move that fails changes nothing, and the next takes every row", async (t) => {
    await report(t, ["organization", "list", ...here]);
    const [rows, move] = [local(kept.data).rows(), ["move-to-postgres", ...here]];
    await refused(t, /set `database_url`/, move);
    await refused(t, /Run `deskside move-to-postgres`/, ["serve", ...listen, ...here], moved);
    const wrong = { ...moved.settings, s3_secret_access_key: "not-the-key" };
    const said = await refused(t, /nothing was moved.*Signature/, move, { settings: wrong });
    assert.doesNotMatch(said, /not-the-key/);
    assert.deepEqual(local(kept.data).rows(), rows);

    const { recordings, frames } = await report(t, move, moved);
    assert.deepEqual(await moved.rows(), rows);
    assert.equal((await store.keys("moved/")).length, recordings + frames);
    await refused(t, /was moved to Postgres/, ["serve", ...listen, ...here]);
    await refused(t, /has been moved already/, move, moved);
    const second = ["move-to-postgres", "--data", (await fixture(t)).data];
    await refused(t, /is not empty/, second, moved);
    for (const name of ["recordings", "journal"])
      await rm(join(kept.data, name), { recursive: true });
  });

  await t.test("the commands of the machine use the same database and bucket", async (t) => {
    const elsewhere = await emptyFolder(t);
    await assertChainsHold(t, elsewhere, moved);
    await report(t, ["organization", "add", "Second", "--data", elsewhere], moved);
    const { stdout } = await command(t, ["organization", "list", "--data", elsewhere], moved);
    assert.match(stdout, /Second/);
    const recover = ["owner", "recover", kept.account.email, "--data", elsewhere];
    assert.match(JSON.stringify(await report(t, recover, moved)), /http:/);
    const noBucket = { settings: { database_url: moved.settings.database_url } };
    const backup = ["backup", join(elsewhere, "backup"), "--data", elsewhere];
    await refused(t, /none of the recordings.*`s3_` settings/, backup, noBucket);
    assert.deepEqual(await readdir(elsewhere), []);

    const doctor = async (more) => {
      const settings = { ...moved.settings, browser: "/nonexistent", ...more };
      const { stdout } = await command(t, ["doctor", "--json", ...listen, ...here], { settings });
      const checks = JSON.parse(stdout).checks.filter(({ name }) => /database|bucket/.test(name));
      return checks.map(({ status, found }) => `${status}: ${found}`).join("\n");
    };
    assert.match(await doctor(), /^ok: .*up to date.\nok: .*can be written/);
    const database_url = `${moved.settings.database_url}2`;
    const wrong = { database_url, s3_access_key_id: "unknown" };
    assert.match(await doctor(wrong), /^fail: .*does not exist.*\nfail: .*InvalidAccessKeyId/);
    const start = ["serve", ...listen, "--data", elsewhere];
    await refused(t, /does not exist\. Check/, start, { settings: { database_url } });
  });

  await t.test("it shows all that it did, and outlasts a store that is away", async (t) => {
    await database.sql("UPDATE recordings SET touched_at = 0", moved.settings.database_url);
    const desk = await up(t, moved);
    const joined = `moved/recordings/${kept.showed.recordings.at(-1).id}.mp4`;
    await until("the sweep to join", async () => (await store.keys("moved/")).includes(joined));
    assertHolds(await portrait(desk, kept.agent), kept.showed);
    const navigate = await openClock(t, desk);
    const page = await takeOver(desk);
    const { id } = await page.grows();

    road.cut();
    defer(t, road.mend);
    const away = join(await emptyFolder(t), "backup");
    const [{ why }] = await Promise.all([
      page.ends(),
      refusal(desk, "unavailable", `recordings/${id}/file`),
      refused(t, /cannot use the store for recordings/, ["backup", away, ...here], moved),
      refused(t, /cannot reach the store/, ["journal", "verify", ...here], moved),
    ]);
    assert.deepEqual([why, page.view().control.mode.type], ["storage-unavailable", "yours"]);
    assert.ok((await failures(desk, "write")) > 0 && !existsSync(away));
    assert.match(desk.process.stderr, /cannot store a recording/);
    assert.equal(
      (await desk.api("audit?kind=session.unrecorded")).items[0].session_id,
      page.session,
    );
    assert.equal((await desk.fetch("/readyz")).status, 200);
    await page.close();
    await until("the agent to work on", navigate);

    road.mend();
    assert.ok((await probe(await download(t, desk, id))).frames > 0);
    const next = await takeOver(desk);
    const again = await next.grows();
    assert.ok((await store.keys(`moved/recordings/${again.id}/`)).length > 0);
    assert.ok(!existsSync(join(kept.data, "recordings")));
    assert.ok(!desk.process.stderr.includes(moved.settings.s3_secret_access_key));
  });

  await t.test("a bucket in use is restored into only if told, and survives a move", async (t) => {
    // Rows from before a recording's parts were joined, beside a bucket from after.
    const [old, data] = [await fixture(t), await emptyFolder(t)];
    const [{ id }, file] = [kept.showed.recordings.at(-1), join(await emptyFolder(t), "backup")];
    await report(t, ["backup", file, "--without-recordings", "--data", old.data]);
    const { database_url, ...bucket } = moved.settings;
    await database.sql("UPDATE recordings SET touched_at = 0", database_url);
    const tidying = await serve(t, moved);
    const parts = () => store.keys(`moved/recordings/${id}/`);
    await until("the parts to be deleted", async () => (await parts()).length === 0);
    await tidying.process.stop();

    const [keys, options] = [await store.keys("moved/"), { data, settings: bucket }];
    const trial = ["restore", old.backup, "--data", data];
    await refused(t, /already holds recordings.*--adopt-recordings/, trial, options);
    assert.deepEqual(await store.keys("moved/"), keys);
    await report(t, ["restore", file, "--data", data, "--adopt-recordings"], options);

    const again = await remote("again", data);
    again.settings.s3_bucket = bucket.s3_bucket;
    const { code, said } = await command(t, ["move-to-postgres", "--data", data], again);
    assert.ok(code === 0 && /stay there/.test(said) && !/Missing|not copied/.test(said), said);
    const sql = (statement) => database.sql(statement, again.settings.database_url);
    const layout = () => sql(`SELECT layout FROM recordings WHERE id = '${id}'`);
    await sql(`UPDATE recordings SET touched_at = ${2 ** 50}`);
    const reading = await serve(t, again);
    assertHolds((await portrait(reading, kept.agent)).files, kept.showed.files);
    assert.equal(await layout(), "parts");
    await reading.process.stop();
    await sql("UPDATE recordings SET touched_at = 0");
    const sweeping = await serve(t, again);
    await until("the sweep to find it joined", async () => (await layout()) === "both");
    assertHolds((await portrait(sweeping, kept.agent)).files, kept.showed.files);
  });

  await t.test("a backup taken under load restores to the same rows and recordings", async (t) => {
    const first = local((await fixture(t)).data);
    first.rows(`UPDATE messages SET body = replace(body, 'second', hex(zeroblob(${BULK / 2})))`);
    // And one recording that takes an upload of several parts.
    const [{ id }] = kept.showed.recordings;
    await writeFile(join(first.data, `recordings/${id}.mp4`), randomBytes(2 * BULK));
    first.rows(`UPDATE recordings SET bytes = ${2 * BULK} WHERE id = '${id}'`);
    const second = await remote("restored", await emptyFolder(t));
    const copy = await backUpUnderLoad(t, await up(t, first), first, second);
    await backUpUnderLoad(t, copy, second, local(await emptyFolder(t)));
  });
});

test("a bucket with no key is refused before anything is sent", async (t) => {
  // With no network at all, so that it could ask nobody for one.
  const prefix = ["unshare", ...(process.getuid() ? ["--map-root-user"] : []), "--net"];
  const args = ["serve", "--data", await emptyFolder(t)];
  const bucket = { s3_bucket: "deskside", s3_endpoint: "http://127.0.0.1:1" };
  for (const [settings, words] of [
    [bucket, /`s3_bucket` needs `s3_access_key_id` and `s3_secret_access_key`/],
    [{ ...bucket, s3_access_key_id: "half" }, /`s3_bucket` needs/],
    [{ s3_endpoint: bucket.s3_endpoint }, /need `s3_bucket`/],
    [{ ...bucket, s3_bucket: "deskside/../other" }, /a bucket's name/],
  ]) {
    await refused(t, words, args, { settings, prefix });
  }
});
