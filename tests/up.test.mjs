// Starting and stopping `deskside up`, and what it says when it cannot start.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { chmod, mkdir, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { browserProcesses, defer, launch, temporaryFolder, until, up } from "./support/index.mjs";

const NO_BROWSER = { browser: "/nowhere/chromium" };

/** Runs an `up` that must fail, and returns what it said. */
async function refusal(t, { data, listen = "127.0.0.1:0", args = [], ...options }) {
  data ??= await temporaryFolder(t);
  const run = launch(t, ["up", "--data", data, "--listen", listen, ...args], options);
  const { code } = await run.exit();
  assert.ok(code === 1 || code === 2, `exit code ${code}: ${run.stderr}`);
  assert.equal(run.stdout, "");
  return run.stderr;
}

const browserRuns = (desk) =>
  until("a page", () => browserProcesses(desk).some(({ type }) => type === "renderer"));

test("the banner's link signs the owner in, once, to a page that is inside the binary", async (t) => {
  const data = await temporaryFolder(t);
  const run = launch(t, ["up", "--data", data, "--listen", "127.0.0.1:0"]);
  await until("the banner", () => run.stdout.includes("Ctrl+C"));
  const [, link, watchUrl, cdpUrl] = run.stdout.match(/(http|ws):\/\/\S+/g);
  assert.match(cdpUrl, /^ws:\/\/127\.0\.0\.1:/);

  const follow = async () => (await fetch(link, { redirect: "manual" })).headers.get("set-cookie");
  const headers = { cookie: (await follow()).split(";")[0] };
  assert.equal(await follow(), null);
  const page = await (await fetch(watchUrl, { headers, redirect: "error" })).text();
  const script = await fetch(new URL(page.match(/src="(.+?)"/)[1], watchUrl), { headers });
  assert.match(await script.text(), /RTCPeerConnection/);
});

test("ids and tokens stay the same across a restart, and the sign-in link does not", async (t) => {
  const first = await up(t);
  await first.process.stop();
  const second = await up(t, { data: first.data, listen: new URL(first.url).host });
  for (const field of ["url", "token", "agent", "node"]) {
    assert.deepEqual(second[field], first[field]);
  }
  assert.notEqual(second.login_url, first.login_url);
  assert.equal((await second.api(`agents/${first.agent.id}`)).name, first.agent.name);
  assert.equal((await stat(join(first.data, "tokens.json"))).mode & 0o777, 0o600);
});

test("SIGINT and SIGTERM stop it cleanly, browser and all", async (t) => {
  for (const signal of ["SIGINT", "SIGTERM"]) {
    const desk = await up(t);
    await browserRuns(desk);
    assert.deepEqual(await desk.process.stop(signal), { code: 0, signal: null });
    await until("the browser to end", () => browserProcesses(desk).length === 0);
    assert.doesNotMatch(desk.process.stderr, /WARN(?!.*as root)|ERROR|panicked/);
    assert.equal(desk.process.stdout.trimEnd().split("\n").length, 1);
  }
});

test("a second up on the same data folder is refused, and the first carries on", async (t) => {
  const desk = await up(t, { settings: NO_BROWSER });
  const said = await refusal(t, { data: desk.data });
  assert.ok(
    said.includes(`already in use by another deskside (process ${desk.process.pid})`),
    said,
  );
  assert.equal((await desk.fetch("/readyz")).status, 200);
});

test("a busy TCP or UDP port is named", async (t) => {
  const tcp = createServer().listen(0, "127.0.0.1");
  const udp = createSocket("udp4").bind(0, "127.0.0.1");
  defer(t, () => [tcp.close(), udp.close()]);
  await Promise.all([once(tcp, "listening"), once(udp, "listening")]);
  const [listen, media_listen] = [tcp, udp].map((socket) => `127.0.0.1:${socket.address().port}`);

  assert.match(await refusal(t, { listen }), new RegExp(`${listen}.*in use.*listen`));
  const said = await refusal(t, { settings: { media_listen } });
  assert.match(said, new RegExp(`${media_listen}.*in use.*media_listen`));
});

test("an unwritable data folder is named", async (t) => {
  const folder = await temporaryFolder(t);
  const [locked, file] = [join(folder, "locked"), join(folder, "file")];
  await mkdir(locked);
  await chmod(locked, 0o500);
  await writeFile(file, "");
  // Root writes anywhere, until it gives up the capability.
  const prefix = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  for (const data of [locked, join(locked, "new"), file]) {
    const said = await refusal(t, { data, prefix });
    assert.ok(said.includes(`cannot write to the data folder ${data}: `), said);
  }
});

test("a missing browser is named at the start and to a viewer, and the server runs", async (t) => {
  const desk = await up(t, { settings: NO_BROWSER });
  await until("a warning", () => desk.process.stderr.includes(NO_BROWSER.browser));
  const response = await desk.fetch(`/api/v1/agents/${desk.agent.id}/sessions`, { json: {} });
  assert.equal((await response.json()).code, "no-browser");
  assert.equal((await desk.fetch("/healthz")).status, 200);
});

test("a mistyped setting stops the start, with the name that was meant", async (t) => {
  const config = join(await temporaryFolder(t), "deskside.toml");
  await writeFile(config, 'agent_nmae = "Ada"\n');
  const said = await refusal(t, { args: ["--config", config], settings: { sharp_fps: "fast" } });
  assert.match(said, /`agent_nmae` in .*deskside\.toml .*Did you mean `agent_name`\?/);
  assert.match(said, /DESKSIDE_SHARP_FPS must be a whole number/);
});

test("a settings file with a byte order mark and CRLF reads like a clean one", async (t) => {
  const config = join(await temporaryFolder(t), "deskside.toml");
  await writeFile(config, '\ufeffagent_name = "Zoë"\r\nbrand = "ACME"\r\n');
  const desk = await up(t, { args: ["--config", config], settings: NO_BROWSER });
  assert.equal(desk.agent.name, "Zoë");
  assert.equal((await desk.api("me")).brand, "ACME");
});
