import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readdir, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { defer, launch, temporaryFolder } from "./support/index.mjs";

async function doctor(t, data, settings, flags = ["--json"]) {
  const run = launch(t, ["doctor", "--data", data, ...flags], { settings });
  const { code } = await run.exit();
  if (!flags.includes("--json")) return { code, text: run.stdout };
  const { ready, checks } = JSON.parse(run.stdout);
  return { code, ready, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

test("doctor starts the browser, finds SIMD and free ports, and leaves nothing behind", async (t) => {
  const folder = await temporaryFolder(t);
  const report = await doctor(t, join(folder, "data"), { listen: "127.0.0.1:0" });
  assert.deepEqual([report.code, report.ready], [0, true], JSON.stringify(report));
  assert.match(report.browser.found, /starts.* \d+\.\d+/);
  assert.match(report.encoder.found, /with SIMD/);
  assert.match(report.buffers.found, /\d+ KiB to receive/);
  for (const name of ["encoder", "data", "http-port", "media-port", "addresses"]) {
    assert.equal(report[name].status, "ok", name);
  }
  assert.deepEqual(await readdir(folder), []);
});

test("doctor names every fault in one run, each with what to change", async (t) => {
  const [tcp, udp] = [createServer(), createSocket("udp4")];
  defer(t, () => [tcp.close(), udp.close()]);
  await once(tcp.listen(0, "127.0.0.1"), "listening");
  await once(udp.bind(0, "127.0.0.1"), "listening");
  const broken = join(await temporaryFolder(t), "broken");
  await writeFile(broken, "#!/bin/sh\necho 'libnss3.so is missing' >&2\nexit 127\n", {
    mode: 0o755,
  });
  const file = join(await temporaryFolder(t), "file");
  await writeFile(file, "");
  const settings = {
    listen: `127.0.0.1:${tcp.address().port}`,
    media_listen: `127.0.0.1:${udp.address().port}`,
    public_url: "https://desk.example.com",
    browser: broken,
    openh264_library: broken,
  };
  const report = await doctor(t, file, settings);
  assert.deepEqual([report.code, report.ready], [1, false]);
  for (const [name, status, found, advice] of [
    ["browser", "fail", /libnss3\.so is missing/, /`browser`/],
    ["encoder", "fail", /not a release/, /`openh264_library`/],
    ["data", "fail", /cannot be written/, /`--data`/],
    ["http-port", "fail", /TCP .* in use/, /`listen`/],
    ["media-port", "fail", /UDP .* in use/, /`media_listen`/],
    ["addresses", "warn", /loopback/, /media_listen = "0\.0\.0\.0:/],
  ]) {
    assert.equal(report[name].status, status, name);
    assert.match(report[name].found, found);
    assert.match(report[name].advice, advice);
  }

  const { code, text } = await doctor(t, file, { ...settings, browser: `${broken}-not` }, []);
  assert.equal(code, 1);
  assert.match(text, /^FAIL +browser +.*\s+is not a program\.\n +Install Chromium/);
  assert.match(text, /\nNot ready/);
});

test("doctor reports a bad setting as JSON, lists a TURN server, and advises no port 0", async (t) => {
  const data = join(await temporaryFolder(t), "data");
  const bad = await doctor(t, data, { public_addresses: "192.0.2.1, desk" });
  assert.deepEqual([bad.code, bad.ready], [2, false]);
  assert.match(bad.settings.found, /PUBLIC_ADDRESSES .* entry 2/);

  const turn = { turn_urls: "turn:127.0.0.1:3478", turn_secret: "a-secret-of-enough-length" };
  const report = await doctor(t, data, { listen: "127.0.0.1:0", browser: "none", ...turn });
  assert.match(report.turn.found, /turn:127\.0\.0\.1:3478/);
  assert.match(report.addresses.advice, /0\.0\.0\.0:7420/);
});
