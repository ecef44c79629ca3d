// The commands on SQLite and files. storage.test.mjs has backups under load, and Postgres.
import assert from "node:assert/strict";
import { readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { serve } from "./support/fleet.mjs";
import { emptyFolder, fixture, refused, report, sqliteRows } from "./support/installation.mjs";

const rowsIn = (data) => sqliteRows(join(data, "deskside.db"));

test("backup and restore refuse what would lose something, and say why", async (t) => {
  const { data, showed } = await fixture(t);
  const folder = await emptyFolder(t);
  const [file, other] = [join(folder, "whole"), join(folder, "other")];
  const saved = await report(t, ["backup", file, "--data", data]);
  const [whole, rows] = [await readFile(file), rowsIn(data)];

  await t.test("a backup is private, and counts what it holds", async () => {
    assert.equal((await stat(file)).mode & 0o777, 0o600);
    assert.equal(saved.rows, Object.values(rows).flat().length);
    assert.equal(saved.recordings + saved.frames, Object.keys(showed.files).length);
    assert.deepEqual(await report(t, ["restore", file, "--check"]), saved);
  });

  await t.test("a backup replaces no file, and needs a database", async () => {
    await refused(t, /already exists/, ["backup", file, "--data", data]);
    await refused(t, /cannot write/, ["backup", join(folder, "no/file"), "--data", data]);
    await refused(t, /there is no database at/, ["backup", other, "--data", folder]);
    assert.deepEqual(await readdir(folder), ["whole"]);
  });

  await t.test("a bad file restores nothing, and the folder then takes a good one", async () => {
    const into = await emptyFolder(t);
    const changed = (at) => Buffer.from(whole).fill(whole[at] ^ 1, at, at + 1);
    for (const [bytes, words] of [
      ["", /not a Deskside backup/],
      [gzipSync(whole), /unpack it first/],
      [whole.subarray(0, -100), /cut short/],
      [changed(whole.indexOf("Studio")), /damaged/],
      [changed(whole.lastIndexOf("moov")), /damaged/],
    ]) {
      await writeFile(other, bytes);
      await refused(t, words, ["restore", other, "--check"]);
      await refused(t, words, ["restore", other, "--data", into]);
      assert.doesNotMatch(
        String(await readdir(into)),
        /deskside\.db|vault|tokens|recordings|journal/,
      );
    }
    await rm(other);
    await report(t, ["restore", file, "--data", into]);
    assert.deepEqual(rowsIn(into), rows);
    assert.equal((await stat(join(into, "vault.key"))).mode & 0o777, 0o600);
  });

  await t.test("a restore replaces no rows and no key", async (t) => {
    await refused(t, /is not empty/, ["restore", file, "--data", data]);
    assert.deepEqual(rowsIn(data), rows);
    const into = await emptyFolder(t);
    await writeFile(join(into, "vault.key"), "ab".repeat(32));
    await refused(t, /vault.key holds another key/, ["restore", file, "--data", into]);
    await serve(t, { data: into });
    await refused(t, /already in use/, ["restore", file, "--data", into]);
  });

  await t.test("secrets and recordings can be left out, and a lost file is counted", async () => {
    const without = ["--without-secrets", "--without-recordings"];
    const bare = await report(t, ["backup", other, "--data", data, ...without]);
    assert.deepEqual([bare.rows, bare.bytes, bare.secrets], [saved.rows, 0, []]);
    const key = (await readFile(join(data, "vault.key"), "utf8")).trim();
    assert.deepEqual([whole.includes(key), (await readFile(other)).includes(key)], [true, false]);

    await rm(join(data, "journal"), { recursive: true });
    const short = join(dirname(file), "short");
    await report(t, ["backup", short, "--data", data]);
    const back = await report(t, ["restore", short, "--data", await emptyFolder(t)]);
    assert.deepEqual([back.missing, back.frames], [saved.frames, 0]);
    assert.equal(back.recordings, saved.recordings);
  });
});
