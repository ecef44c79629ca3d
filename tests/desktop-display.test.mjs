import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { rawAgent } from "./support/agents.mjs";
import { barePage } from "./support/bare-page.mjs";
import { desktopProcess, upDesktop } from "./support/desktop.mjs";
import { addAgent, asAgent } from "./support/fleet.mjs";
import { browserProcesses, launch, temporaryFolder, until } from "./support/index.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";

const PARTS = ["Xvfb", "dbus-daemon", "at-spi2-registryd", "jwm"];

async function shellOf(t, desk) {
  await allow(desk, { access: "terminal" });
  const agent = await mcpAgent(t, desk);
  return { agent, run: (cmd) => agent.call("exec_command", { cmd, yield_ms: 30_000 }) };
}

test("an agent's desktop", async (t) => {
  const folder = await temporaryFolder(t);
  const bin = join(folder, "bin");
  const xvfb = execFileSync("sh", ["-c", "command -v Xvfb"], { encoding: "utf8" }).trim();
  const installXvfb = (more) =>
    writeFile(join(bin, "Xvfb"), `#!/bin/sh\nexec ${xvfb} "$@" ${more}\n`, { mode: 0o755 });
  await mkdir(bin);
  await installXvfb("");
  const desk = await upDesktop(t, {
    asleep: true,
    // Longer than a socket's path may be.
    data: join(folder, "data-".repeat(20)),
    env: { PATH: `${bin}:${process.env.PATH}`, CLOUD_KEY: "the node's own" },
    settings: { desktop_apps: "not-installed, mousepad --opening-mode=window" },
  });
  const { agent, run } = await shellOf(t, desk);
  const order = (what, { id } = desk.agent) => desk.api(`agents/${id}/${what}`, { method: "POST" });
  const pidOf = (name) => desktopProcess(desk, name)?.pid;
  const isOwn = ({ type, command }) => type === "browser" && command.includes(desk.agent.id);
  const browser = () => browserProcesses(desk).find(isOwn)?.pid;
  const restarts = async (what) =>
    (await desk.metrics()).sum("deskside_screen_restarts_total", { what });
  const logs = (pattern) => until(`${pattern}`, () => pattern.test(desk.process.stderr));
  const windowOf = (name) => run(`xdotool search --sync --onlyvisible --name ${name}`);
  const isOffered = async () => (await desk.api(`nodes/${desk.node.id}`)).capabilities.desktop;
  async function chooseFromMenu() {
    await run("xdotool mousemove 30 705 click 1");
    // The menu has no name, and is the only small window at the left edge.
    const windows = "xdotool search --onlyvisible --maxdepth 1 --name '' getwindowgeometry %@";
    await until("the menu", async () => /Position: 0,6.*\n.*: \d{2,3}x/.test(await run(windows)));
    await run("xdotool mousemove 40 675 click 1");
    await windowOf("Mousepad");
  }

  await t.test("starts on first use, with the agent's browser in a window", async () => {
    assert.equal(await isOffered(), true);
    assert.equal(pidOf("Xvfb"), undefined);
    assert.match(await run("xdotool getdisplaygeometry"), /1280 720/);
    await agent.call("browser_navigate", { url: "data:text/html,<title>Ledger</title>" });
    const window = "xdotool search --sync --onlyvisible --name Ledger getwindowgeometry";
    assert.match(await run(window), /Geometry: 12[78]\dx6\d\d/);
  });

  await t.test("gives the browser neither the screen nor the node's variables", async (t) => {
    await writeFile(join(desk.agent.files, "page.html"), "<title>Share</title>");
    const send = await (await rawAgent(t, desk)).page();
    await send("Page.navigate", { url: `file://${desk.agent.files}/page.html` });
    await windowOf("Share");
    const expression = "navigator.mediaDevices.getDisplayMedia().catch((error) => error.name)";
    const asked = { expression, awaitPromise: true, userGesture: true };
    assert.equal((await send("Runtime.evaluate", asked)).result.result.value, "NotAllowedError");
    // Chromium writes over its own environment, so ask the sandbox around it.
    const status = await readFile(`/proc/${browser()}/status`, "utf8");
    const variables = await readFile(`/proc/${status.match(/PPid:\s+(\d+)/)[1]}/environ`, "utf8");
    assert.match(variables, /DISPLAY=/);
    assert.doesNotMatch(variables, /CLOUD_KEY/);
  });

  await t.test("opens to nobody without its cookie, and to no other agent with it", async (t) => {
    const opens = "xdotool getdisplaygeometry";
    assert.match(await run(`XAUTHORITY=/dev/null ${opens}`), /Authorization required/);

    const added = await addAgent(desk, { name: "Other", node_id: desk.node.id, screen: "desktop" });
    const other = asAgent(desk, added);
    const theirs = await shellOf(t, other);
    assert.match(await theirs.run(opens), /1280 720/);
    const { DISPLAY } = desktopProcess(desk, "Xvfb").env;
    const name = `\\0/tmp/.X11-unix/X${DISPLAY.slice(1)}`;
    const pose = `python3 -c 'import socket as s; s.socket(s.AF_UNIX).bind("${name}")'`;
    assert.match(await theirs.run(pose), /Address already in use/);
    const seat = join(desk.data, "agents", desk.agent.id, "desktop");
    const body = await readFile(join(seat, "etc/cookie"));
    await desk.api(`agents/${added.id}/file?path=cookie`, { method: "PUT", body });
    assert.match(await theirs.run(`XAUTHORITY=cookie ${opens}`), /Invalid MIT-MAGIC-COOKIE/);
    const tried = await theirs.run(`DISPLAY=${DISPLAY} XAUTHORITY=cookie ${opens}`);
    assert.doesNotMatch(tried, /1280 720/);
    assert.match(await theirs.run(`ls ${seat}/x`), /No such file/);
    assert.match(await run("touch /tmp/.X11-unix/a /tmp/.desktop/etc/a"), /(Read-only.*){2}/s);

    await order("sleep", added);
    await theirs.agent.client.close();
    await until("their desktop to stop", () => PARTS.every((it) => !desktopProcess(other, it)));
  });

  await t.test("runs a listed program from its menu, in the sandbox", async () => {
    await chooseFromMenu();
    const { pid, env } = desktopProcess(desk, "mousepad");
    assert.equal(env.HOME, desk.agent.files);
    assert.equal(env.CLOUD_KEY, undefined);
    await readFile(`/proc/${pid}/root/tmp/.desktop/etc/cookie`);
    await assert.rejects(readFile(`/proc/${pid}/root/${desk.data}/tokens.json`), /ENOENT/);
  });

  await t.test("keeps its programs when the browser crashes, and reports theirs", async () => {
    const editor = pidOf("mousepad");
    process.kill(browser(), "SIGKILL");
    await until("a new browser", async () => (await restarts("browser")) === 1);
    assert.equal(pidOf("mousepad"), editor);
    process.kill(editor, "SIGKILL");
    await logs(/mousepad was ended by signal 9/);
    assert.match(await agent.call("apps"), /mousepad was ended by signal 9/);
    await chooseFromMenu();
  });

  await t.test("comes back after a crash, also for a shell that was running", async () => {
    const cmd = "read go; xdotool getdisplaygeometry";
    const started = await agent.call("exec_command", { cmd, yield_ms: 0 });
    const session = Number(started.match(/^Session (\d+)/)[1]);
    process.kill(pidOf("Xvfb"), "SIGKILL");
    await until("a new desktop", async () => (await restarts("desktop")) === 1);
    await logs(/the display ended: Xvfb was ended by signal 9/);
    assert.equal(pidOf("mousepad"), undefined);
    const answer = await agent.call("write_stdin", { session, chars: "\n", yield_ms: 30_000 });
    assert.match(answer, /1280 720/);
  });

  await t.test(
    "restarts only after a take-over, and names an extension that it lacks",
    async () => {
      const [person, server] = [await barePage(desk, { channel: "terminal" }), pidOf("Xvfb")];
      person.say({ type: "pipe" });
      await person.take();
      await installXvfb("-extension DAMAGE");
      await order("restart");
      process.kill(browser(), "SIGKILL");
      await until("a new browser", async () => (await restarts("browser")) === 2);
      assert.equal(pidOf("Xvfb"), server);
      await person.close();
      await logs(/the desktop did not start: Xvfb lacks the extension DAMAGE/);
      await until("the offer to end", async () => !(await isOffered()));
      await installXvfb("");
      await until("the offer to return", isOffered);
    },
  );

  await t.test("leaves nothing behind a node that is killed", async () => {
    await until("every part", () => PARTS.every(pidOf));
    await desk.process.stop("SIGKILL");
    await until("every part to end", () => !PARTS.some(pidOf) && !browser());
  });
});

test("doctor names what a desktop lacks, and fails only if one is asked for", async (t) => {
  const folder = await temporaryFolder(t);
  async function check(settings, env) {
    const all = { browser: join(folder, "none"), listen: "127.0.0.1:0", ...settings };
    const run = launch(t, ["doctor", "--json", "--data", folder], { settings: all, env });
    await run.exit();
    const { status, advice } = JSON.parse(run.stdout).checks.find((it) => it.name === "desktop");
    return `${status}: ${advice}`;
  }
  assert.match(await check({}, { PATH: folder }), /^ok: .*apt install xvfb dbus-daemon jwm`/);
  assert.match(await check({ screen: "desktop", sandbox: "off" }), /^fail: .*bubblewrap.* is off/);
  assert.match(await check({ desktop_apps: ["mousepad", "gone -n"] }), /^ok: .*installed: gone\./);
});
