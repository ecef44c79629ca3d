import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { takeOver } from "./support/control.mjs";
import {
  launchChromium,
  playwrightAgent,
  serveSite,
  signIn,
  until,
  up,
  watch,
} from "./support/index.mjs";
import { refusal } from "./support/refusal.mjs";

test("an agent's files", async (t) => {
  const desk = await up(t, { settings: { upload_max_mib: 8 } });
  const { id, token, files: root } = desk.agent;
  const file = (path) => `agents/${id}/file?${new URLSearchParams({ path })}`;
  const list = (query) => desk.api(`agents/${id}/files?${new URLSearchParams(query)}`, { token });
  const put = (path, body) => desk.api(file(path), { method: "PUT", body, token });
  const get = (path) => desk.fetch(`/api/v1/${file(path)}`, { token });
  const refused = (code, path, method = "GET", body = method === "PUT" ? "x" : undefined) =>
    refusal(desk, code, file(path), { method, body, token });
  const drafts = async () => (await readdir(root)).filter((name) => name.startsWith(".deskside"));

  /** An upload of unknown length that the caller feeds. `answer` is its status. */
  function stream(path) {
    const headers = { authorization: `Bearer ${token}` };
    const upload = request(`${desk.url}/api/v1/${file(path)}`, { method: "PUT", headers });
    upload.on("error", () => upload.destroy());
    upload.on("response", (response) => Object.assign(upload, { answer: response.statusCode }));
    upload.write("part");
    return upload;
  }

  await t.test("a file goes there and back whole, under any name", async () => {
    const [path, bytes] = [`a b/<ü>"#+*.html`, randomBytes((5 << 20) + 1)];
    const entry = await put(path, bytes);
    assert.deepEqual([entry.path, entry.kind, entry.size], [path, "file", bytes.length]);
    const response = await get(path);
    assert.equal(response.headers.get("content-type"), "application/octet-stream");
    assert.match(response.headers.get("content-disposition"), /^attachment; .*%3C%C3%BC%3E/);
    assert.ok(bytes.equals(Buffer.from(await response.arrayBuffer())));
    await put(path, "");
    assert.equal(await (await get(path)).text(), "");
    assert.match(await refused("file-conflict", "a b", "DELETE"), /not empty/);
    await refused("file-conflict", "a b", "PUT");
    await refused("file-conflict", `${path}/below`, "PUT");
    for (const gone of [path, "a b"]) await desk.api(file(gone), { method: "DELETE", token });
    await refused("not-found", path);
  });

  await t.test("a list comes in pages that miss nothing", async () => {
    const paths = [1, 2, 3, 4, 5].map((n) => `many/${n}`);
    for (const path of paths) await put(path, path);
    const seen = [];
    for (let cursor = {}; cursor; ) {
      const { items, next } = await list({ path: "many", limit: 2, ...cursor });
      seen.push(...items.map(({ path }) => path));
      cursor = next && { cursor: next };
    }
    assert.deepEqual(seen, paths.reverse());
  });

  await t.test("the browser reads what is put, and its downloads can be got", async (t) => {
    const site = await serveSite(t, { "/": "<a download href='/report'>Get</a>", "/report": "Q3" });
    const { page } = await playwrightAgent(t, desk);
    await put("note.txt", "from afar");
    await page.goto(`file://${(await list({})).root}/note.txt`);
    assert.equal(await page.textContent("pre"), "from afar");
    await page.goto(site.url);
    await page.click("a");
    await until("the download", async () => {
      const [{ path }] = (await list({ path: "downloads" })).items;
      return (await (await get(path)).text()) === "Q3";
    });
  });

  await t.test("no path or link leads out of the file root", async () => {
    const outside = join(desk.data, "outside");
    await mkdir(outside);
    await writeFile(join(outside, "kept"), "theirs");
    await symlink(outside, join(root, "whole"));
    await symlink("../../../outside", join(root, "relative"));
    await symlink(join(outside, "kept"), join(root, "direct"));
    for (const method of ["GET", "PUT", "DELETE"]) {
      for (const path of ["../../../outside/kept", `${outside}/kept`, "", "a\0", "n".repeat(256)]) {
        await refused("bad-request", path, method);
      }
      for (const path of ["whole/kept", "relative/kept"]) {
        const response = await desk.fetch(`/api/v1/${file(path)}`, { method, token });
        assert.ok([403, 409].includes(response.status), `${method} ${path}: ${response.status}`);
      }
    }
    await refusal(desk, "forbidden", `agents/${id}/files?path=whole`, { token });
    await refused("forbidden", "direct");
    await put("direct", "ours");
    assert.equal(await readFile(join(outside, "kept"), "utf8"), "theirs");
    assert.deepEqual(await readdir(outside), ["kept"]);
    execFileSync("mkfifo", [join(root, "pipe")]);
    await refused("file-conflict", "pipe");
  });

  await t.test("an upload that is too large or breaks off leaves the old file", async () => {
    await put("old", "old");
    const large = Buffer.alloc((8 << 20) + 1);
    assert.match(await refused("too-large", "old", "PUT", large), /upload_max_mib/);
    const endless = stream("old").end(large);
    assert.equal(await until("an answer", () => endless.answer), 413);
    await until("no upload", async () => (await drafts()).length === 0);

    const held = Array.from({ length: 8 }, () => stream("old"));
    await until("eight uploads", async () => (await drafts()).length === 8);
    await refused("client-limit", "old");
    for (const upload of held) upload.destroy();
    await until("no upload", async () => (await drafts()).length === 0);
    await until("the old file", async () => (await (await get("old")).text()) === "old");
  });

  await t.test(
    "an upload under way ends with the right to make it, but not on a drain",
    async () => {
      const patch = (path, json) => desk.api(path, { method: "PATCH", json });
      const node = (state) => patch(`nodes/${desk.node.id}`, { state });
      const pause = (paused) => patch(`agents/${id}`, { paused });
      const stop = (method, json) => desk.api("fleet/stop", { method, json });
      for (const [bar, lift, kept] of [
        [() => stop("PUT", { reason: "Drill" }), () => stop("DELETE"), "old"],
        [() => pause(true), () => pause(false), "old"],
        [() => node("draining"), () => node("active"), "part"],
      ]) {
        await put("barred", "old");
        const upload = stream("barred");
        await until("the upload", async () => (await drafts()).length === 1);
        await bar();
        upload.end();
        assert.equal((await until("an answer", () => upload.answer)) === 200, kept === "part");
        await lift();
        await until("no upload", async () => (await drafts()).length === 0);
        assert.equal(await readFile(join(root, "barred"), "utf8"), kept);
      }
    },
  );

  await t.test("during a take-over they are the person's alone", async (t) => {
    const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
    const upload = stream("old");
    await until("the upload", async () => (await drafts()).length === 1);
    const person = await takeOver(viewer);
    assert.equal(await until("an answer", () => upload.answer), 409);
    upload.destroy();
    for (const method of ["GET", "PUT", "DELETE"]) await refused("agent-paused", "old", method);
    await refusal(desk, "agent-paused", `agents/${id}/files`, { token });

    await desk.api(file("old"), { method: "PUT", body: "a person's" });
    const { items } = await desk.api("audit?limit=1000");
    const rows = items.filter(({ kind }) => kind.startsWith("file."));
    assert.deepEqual(
      rows.map((row) => [row.kind, row.agent_id]),
      [["file.written", id]],
    );
    await person.giveBack();
    await until("the file", async () => (await (await get("old")).text()) === "a person's");
  });
});
