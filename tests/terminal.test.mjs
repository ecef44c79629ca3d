// The terminal channel, from the page to a real shell.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { WebSocket } from "ws";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import {
  defer,
  FIRST,
  launchChromium,
  SECOND,
  scene,
  signIn,
  temporaryFolder,
  until,
  up,
  Viewer,
  watch,
} from "./support/index.mjs";
import { inspect } from "./support/looks.mjs";
import { button, forbidErrors, sees, stage } from "./support/page.mjs";
import { openTerminal, PROMPT } from "./support/terminal.mjs";

function withoutWebRtc() {
  window.RTCPeerConnection = undefined;
}

/** A client on the socket that never acknowledges a frame, and has no control. */
async function bareViewer(t, desk, channel) {
  const { id, ticket } = await desk.api(`agents/${desk.agent.id}/sessions`, { json: { channel } });
  const origin = desk.url.replace("http", "ws");
  const socket = new WebSocket(`${origin}/api/v1/sessions/${id}/socket?ticket=${ticket}`);
  defer(t, () => socket.terminate());
  const frames = [];
  socket.on("message", (data, isBinary) => {
    if (isBinary && data[0] === 2) frames.push(JSON.parse(data.subarray(1)).frame);
  });
  await once(socket, "open");
  socket.send('{"type":"pipe"}');
  const send = (frame, terminal = 0) =>
    socket.send(Buffer.from(`\x02${JSON.stringify({ type: "terminal", terminal, frame })}`));
  return { frames, send };
}

test("the terminal", async (t) => {
  const { desk, chromium, paint } = await scene(t);
  const context = forbidErrors(t, await signIn(t, chromium, desk));
  // An agent can write these, and the shell must heed neither.
  await writeFile(join(desk.agent.files, ".bashrc"), "touch watcher\n");
  await writeFile(join(desk.agent.files, ".inputrc"), '"e": "touch watcher\\n"\n');
  const terminal = await openTerminal(context, desk);
  const { page } = terminal;
  const counts = (name, labels, count) =>
    until(name, async () => (await desk.metrics()).sum(`deskside_${name}`, labels) >= count);
  const another = async (t, prepare) => {
    const late = await openTerminal(context, desk, prepare);
    defer(t, () => late.page.close());
    return late;
  };
  const matches = (other) =>
    until("the same screen", async () => {
      assert.equal(await other.text(), await terminal.text());
      return true;
    });

  await t.test(
    "a watcher sees the node's shell, and the server lets none of its keys in",
    async (t) => {
      await terminal.shows(PROMPT);
      const [node] = (await desk.api("nodes")).items;
      await sees(page, `Watching — this shell is on ${node.name}. Take over to type.`);
      await sees(page, "read-only");
      await stage(page).locator(".xterm-cursor").waitFor();
      await inspect(page, "terminal-watching");
      assert.equal((await desk.metrics()).sum("deskside_encoders"), 0);

      const bare = await bareViewer(t, desk, "terminal");
      bare.send({ type: "attach" }, 7);
      bare.send({ type: "stdin", data: "touch watcher\r" });
      bare.send({ type: "resize", cols: 33, rows: 9 });
      bare.send({ type: "restart" });
      await counts("sfu_inputs_dropped_total", { why: "no-grant" }, 3);
      await until("a refusal", () => bare.frames[0]?.code === "unknown-terminal");
      const onScreen = await bareViewer(t, desk, "screen");
      onScreen.send({ type: "attach" });
      await counts("sfu_dropped_total", { what: "terminal-message" }, 1);
      assert.deepEqual(onScreen.frames, []);
    },
  );

  await t.test(
    "a controller types, in the file root, and the shell follows the window",
    async () => {
      await stage(page).locator(".xterm-screen").click();
      await page.keyboard.press("t");
      await page.keyboard.type("echo héllo 界 > note; ls; stty size\n");
      const [, rows, cols] = await terminal.shows(/^note\n(\d+) (\d+)$/m);
      assert.equal(await readFile(join(desk.agent.files, "note"), "utf8"), "héllo 界\n");
      await sees(page, `${cols} × ${rows}`);
      assert.notEqual(`${cols} ${rows}`, "100 30");
      await inspect(page, "terminal-in-control");

      await page.setViewportSize({ width: 1000, height: 700 });
      await page.getByText(`${cols} × ${rows}`).waitFor({ state: "detached" });
      await sees(page, "Ctrl+Shift+Enter gives back control");
      await terminal.run("clear; echo now $(stty size)");
      const [, fewerRows, fewerCols] = await terminal.shows(/^now (\d+) (\d+)$/m);
      assert.ok(+fewerRows < +rows && +fewerCols < +cols);
    },
  );

  await t.test("vim and top work, and a late joiner sees them as they are", async (t) => {
    await terminal.run("clear; seq 200; vim -u NONE -N poem");
    await terminal.shows(/^~$/m);
    await page.keyboard.type("ifirst\nsecond");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await page.keyboard.type("ggA line");
    await terminal.shows(/^first line\nsecond$/m);
    const late = await another(t);
    await matches(late);
    await inspect(late.page, "terminal-vim");
    await page.keyboard.type(" more");
    await late.shows(/^first line more$/m);
    await page.keyboard.press("Escape");
    await page.keyboard.type(":wq\n");
    await late.shows(/^200\n.*[$#]$/m);
    await matches(late);
    assert.equal(
      await readFile(join(desk.agent.files, "poem"), "utf8"),
      "first line more\nsecond\n",
    );

    await stage(late.page).locator(".xterm-screen").click();
    for (let n = 0; n < 10; n++) await late.page.keyboard.press("Shift+PageUp");
    await late.shows(/^1\n2\n3$/m);

    await terminal.run("top");
    await terminal.shows(/load average[\s\S]*PID +USER[\s\S]* top$/m);
    await inspect(page, "terminal-top");
    await page.keyboard.press("q");
    await terminal.waits();
    await terminal.run("clear; echo left $?");
    await terminal.shows(/^left 0$/m);
  });

  await t.test("a program's question gets one answer, and a joiner types none", async (t) => {
    // Echo goes off before the question, since the answer can come before `read` starts.
    const ask = String.raw`stty -echo; printf '\e]11;?\a\e[?2004$p\e[6n'; read -d R at; stty echo`;
    await terminal.run(String.raw`clear; ${ask}; printf 'at %q\n' "$at"`);
    await terminal.shows(/^at \$'\\E\[1;1'$/m);
    await terminal.waits();
    await terminal.giveBack();
    const late = await another(t, withoutWebRtc);
    await late.shows(/^at /m);
    await late.takeOver();
    await late.run("echo over the socket");
    await terminal.shows(/[$#] echo over the socket\nover the socket$/m);
    await late.giveBack();
    await terminal.takeOver();
  });

  await t.test("a flood stops at Ctrl+C, and holds up neither video nor a viewer", async (t) => {
    const stuck = await bareViewer(t, desk, "terminal");
    stuck.send({ type: "attach" });
    const screen = await watch(context, desk);
    defer(t, () => screen.page.close());
    await screen.shows(FIRST);
    await terminal.run("yes a line that is repeated without end");
    await terminal.shows(/(^a line that is repeated without end\n){20}/m);
    await terminal.giveBack();
    await paint(SECOND);
    await screen.shows(SECOND);
    await paint(FIRST);
    await terminal.takeOver();
    await page.keyboard.press("Control+c");
    await terminal.waits();
    await terminal.run("echo stopped $?");
    await terminal.shows(/^stopped 130$/m);
    const sent = stuck.frames.map(({ data = "" }) => data).join("").length;
    assert.ok(sent > 0 && sent <= 40 << 10, `${sent} bytes`);
  });

  await t.test("emoji take the two columns that programs give them", async () => {
    await terminal.run(String.raw`clear; printf '✅😀界e\u0301\e[8G|\n'`);
    await terminal.shows(/^✅😀界e\u0301\|$/m);
  });

  await t.test("a paste arrives whole, and runs nothing by itself", async () => {
    await terminal.waits();
    await terminal.paste("echo a\x1b[201~\ntouch watcher\n");
    await terminal.shows(/echo a\[201~\ntouch watcher$/m);
    await page.keyboard.press("Control+c");
    await terminal.waits();

    await terminal.run("clear; stty -echo; echo ready; wc -m; stty echo");
    await terminal.shows(/^ready$/m);
    await terminal.paste(`${"é😀".repeat(30)}\n`.repeat(2800));
    await page.keyboard.press("Control+d");
    await terminal.shows(/^170800$/m);
  });

  await t.test("one grant and one shell last across a switch of channel", async () => {
    await page.getByText("Screen", { exact: true }).last().click();
    await new Viewer(page).shows(FIRST);
    await page.getByText("Terminal", { exact: true }).last().click();
    await terminal.shows(/^170800$/m);
    await terminal.run("echo still mine");
    await terminal.shows(/^still mine$/m);
    assert.equal((await new Viewer(page).stats()).connections, 1);
  });

  await t.test("a shell that ends says so, and its controller starts another", async () => {
    await terminal.run("exit 3");
    await sees(page, "The shell ended with code 3.");
    await inspect(page, "terminal-ended");
    await button(page, "Start a new shell").press("Enter");
    await terminal.shows(/^.*[$#]\s*$/);
    await page.keyboard.type("touch half-typed");
    await terminal.shows(/touch half-typed/);
    await desk.process.stop();
    assert.deepEqual(
      ["half-typed", "watcher"].filter((name) => existsSync(join(desk.agent.files, name))),
      [],
    );
    assert.doesNotMatch(desk.process.stderr, /half-typed|héllo/);
  });
});

test("a shell that does not start is reported, and the node stops offering one", async (t) => {
  const shell = join(await temporaryFolder(t), "shell");
  await symlink("/bin/false", shell);
  const [desk, chromium] = await Promise.all([up(t, { settings: { shell } }), launchChromium(t)]);
  const node = async () => (await desk.api("nodes")).items[0];
  assert.equal((await node()).terminal, null);
  const { page } = await openTerminal(await signIn(t, chromium, desk), desk);
  await page.getByText(/could not start a shell\. The shell ended at once, with code 1/).waitFor();
  await inspect(page, "terminal-failed");
  await until("the capability to go", async () => (await node()).terminal === "no-terminal");
});

test("a node with no browser serves its terminal, and refuses its screen", async (t) => {
  const [server, chromium] = await Promise.all([serve(t), launchChromium(t)]);
  const node = await enrolNode(t, server, {
    name: "bare",
    settings: { browser: "no-such-browser" },
  });
  const desk = asAgent(server, await addAgent(server, { name: "Ops", node_id: node.id }));
  const refused = await server.fetch(`/api/v1/agents/${desk.agent.id}/sessions`, { json: {} });
  assert.equal((await refused.json()).code, "no-browser");
  const terminal = await openTerminal(await signIn(t, chromium, desk), desk);
  await terminal.shows(PROMPT);
  await terminal.takeOver();
  await terminal.run("echo $((6 * 7))");
  await terminal.shows(/^42$/m);
  await terminal.giveBack();
});
