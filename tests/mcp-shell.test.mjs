// The files and terminal tools, through the official MCP client, on real files and processes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmod, readdir, readFile, rm, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import WebSocket from "ws";
import { defer, temporaryFolder, until, up } from "./support/index.mjs";
import { inRun } from "./support/journal.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { download, readCast } from "./support/ocr.mjs";

async function computer(t, options) {
  const desk = await up(t, options);
  await allow(desk, { access: "terminal" });
  const agent = await mcpAgent(t, desk);
  const run = (cmd, more) => agent.call("exec_command", { cmd, ...more });
  const start = async (cmd, more) =>
    Number((await run(cmd, { yield_ms: 0, ...more })).match(/^Session (\d+)/)[1]);
  const awaits = (session, pattern) => agent.call("wait_for_output", { session, pattern });
  const type = (session, chars) => agent.call("write_stdin", { session, chars, yield_ms: 0 });
  return { desk, ...agent, run, start, awaits, type, at: (path) => join(desk.agent.files, path) };
}

/** A `sleep` that no other process on this machine has, and the states of those that run it. */
function sleeper() {
  const seconds = `600.${String(Math.random()).slice(2)}`;
  async function states() {
    const read = (id, file) => readFile(`/proc/${id}/${file}`, "utf8").catch(() => "");
    let found = "";
    for (const id of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
      if ((await read(id, "cmdline")) !== `sleep\0${seconds}\0`) continue;
      found += (await read(id, "stat")).match(/\) (\w)/)?.[1] ?? "";
    }
    return found;
  }
  const are = (wanted) => until(`states "${wanted}"`, async () => (await states()) === wanted);
  return { sleep: `sleep ${seconds}`, states, are };
}

/** A person on the terminal channel, over the page's socket. */
async function visitor(t, desk) {
  const json = { channel: "terminal" };
  const { id, ticket } = await desk.api(`agents/${desk.agent.id}/sessions`, { json });
  const origin = desk.url.replace("http", "ws");
  const socket = new WebSocket(`${origin}/api/v1/sessions/${id}/socket?ticket=${ticket}`);
  defer(t, () => socket.terminate());
  const say = (message) => socket.send(JSON.stringify(message));
  const send = (terminal, frame) =>
    socket.send(Buffer.from(`\x02${JSON.stringify({ type: "terminal", terminal, frame })}`));
  const shown = {};
  let mode;
  socket.on("message", (data, isBinary) => {
    if (!isBinary) mode = JSON.parse(data).view?.control.mode.type ?? mode;
    const { terminal, frame } = isBinary && data[0] === 2 ? JSON.parse(data.subarray(1)) : {};
    if (!frame) return;
    shown[terminal] = (shown[terminal] ?? "") + (frame.data ?? "");
    send(terminal, { type: "ack", seq: frame.seq });
  });
  await once(socket, "open");
  say({ type: "pipe" });
  return {
    say,
    type: (terminal, data) => send(terminal, { type: "stdin", data }),
    sees: (terminal, text) =>
      until(`"${text}" in terminal ${terminal}`, () => {
        if (shown[terminal] === undefined) send(terminal, { type: "attach" });
        return shown[terminal]?.includes(text);
      }),
    async take() {
      say({ type: "take-control" });
      await until("control", () => mode === "yours");
    },
    leave: () => desk.api(`sessions/${id}`, { method: "DELETE" }),
  };
}

test("an agent's files and commands over MCP", async (t) => {
  const { desk, call, attempt, refused, run, start, awaits, type, at } = await computer(t);

  await t.test("about has its rows in order", async () => {
    const { rows } = JSON.parse(await call("about"));
    const labels = rows.map(({ label }) => label);
    assert.equal(labels.join(), "Where,Folder,Reaches,Isolation,Acting now,CPU,Memory,Disk");
    assert.equal(rows[2].value, "Files and terminal, Browser");
    assert.deepEqual(rows[1], { label: "Folder", value: desk.agent.files, path: true });
    assert.match(rows.at(-1).value, /^[\d.]+ of [\d.]+ GB$/);
  });

  await t.test("files are written, edited, read, listed and searched", async () => {
    await call("edit", { path: "notes/a.txt", content: "one\r\ntwo\r\ntwo\r\n" });
    await chmod(at("notes/a.txt"), 0o750);
    await symlink("notes/a.txt", at("link"));
    await refused("NOT_FOUND", "edit", { path: "link", old: "three", new: "3" });
    const twice = await refused("BAD_ARGUMENTS", "edit", { path: "link", old: "two", new: "2" });
    assert.match(twice, /2 times, first on lines 2, 3/);
    await call("edit", { path: "link", old: "one\ntwo", new: "1\n2" });
    assert.equal(await readFile(at("notes/a.txt"), "utf8"), "1\r\n2\r\ntwo\r\n");
    assert.equal((await stat(at("notes/a.txt"))).mode & 0o777, 0o750);
    assert.equal(await call("read", { path: at("notes/a.txt"), offset: 2 }), "2\t2\n3\ttwo\n");
    assert.match(await call("list", { depth: 2 }), /link\tlink\nnotes\/\nnotes\/a.txt\t11 bytes/);
    assert.equal(
      await call("search", { pattern: "t.o$", glob: "*.{md,txt}" }),
      "notes/a.txt:3:two",
    );
    assert.match(await refused("BAD_ARGUMENTS", "search", { pattern: "(" }), /unclosed group/);

    const gif = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";
    await writeFile(at("dot"), Buffer.from(gif, "base64"));
    const { content } = await attempt("read", { path: "dot" });
    assert.deepEqual(content, [{ type: "image", data: gif, mimeType: "image/gif" }]);
    execFileSync("mkfifo", [at("pipe")]);
    await refused("FAILED", "read", { path: "pipe" });
  });

  await t.test("no path leaves the file root, by .. or by a link", async (t) => {
    const outside = await temporaryFolder(t);
    await writeFile(join(outside, "secret"), "elsewhere");
    await symlink(outside, at("out"));
    await symlink("..", at("up"));
    await symlink(join(outside, "new"), at("dangling"));
    for (const path of ["../x", "notes/../../x", outside, "out/secret", "up/x/y", "dangling"]) {
      await refused("OUTSIDE_ROOT", "read", { path });
      await refused("OUTSIDE_ROOT", "list", { path });
      await refused("OUTSIDE_ROOT", "search", { path, pattern: "." });
      await refused("OUTSIDE_ROOT", "edit", { path, content: "x" });
      await refused("OUTSIDE_ROOT", "exec_command", { workdir: path, cmd: "true" });
    }
    assert.equal(await call("search", { pattern: "elsewhere" }), "Nothing matches.");
    assert.deepEqual(await readdir(outside), ["secret"]);
    assert.doesNotMatch(await run("cat out/secret"), /elsewhere/);
  });

  await t.test("huge files and outputs are cut, and the rest can be had", async () => {
    const cut = await run("seq 30000 | tee many; printf '%03000d!' 0 > long");
    assert.match(cut, /exited with code 0.\n1\n2\n.*\n30000$/s);
    const [, session, from] = cut
      .match(/wait_for_output {session: (\d+), from: (\d+)}/)
      .map(Number);
    const whole = await readFile(at("many"), "utf8");
    const page = await call("wait_for_output", { session, from });
    assert.ok(page.includes(`code 0.\n${whole.slice(from, from + 40_000)}`));
    assert.match(await call("read", { path: "many" }), /\n2000\t2000\n\[Cut.* offset 2001/);
    assert.match(await call("read", { path: "long" }), /column 2001/);
    assert.match(await call("read", { path: "long", column: 2001 }), /^1\t0{1000}!\n$/);
    assert.match(await call("search", { path: "many", pattern: "1" }), /offset 200\.]$/);
    assert.match(await run("yes | head -c 5000000; echo end"), /are not kept.*end$/s);
  });

  await t.test("auto takes a PTY by its four rules, and repeats no side effect", async () => {
    const plain = await run("basename $PWD; echo oops >&2; exit 3", { workdir: "notes" });
    assert.match(plain, /^Session \d+ \(exec\) exited with code 3.\nnotes\noops$/);
    const session = await start("cd notes; kept=6", { persistent: true });
    await run("echo $((kept * 7)) in $(basename $PWD)", { session });
    await awaits(session, "^42 in notes$");
    assert.match(await run("vim --version"), /^Session \d+ \(pty\)/);
    assert.match(await run("tty"), /\(pty\) exited with code 0.\n\/dev\/.*a second time/s);
    assert.match(await run("tty", { lane: "exec" }), /\(exec\) exited with code 1/);
    assert.match(await run("echo once >> count; tty"), /\(exec\).*not run again/s);
    assert.equal(await readFile(at("count"), "utf8"), "once\n");
    assert.match(await run("echo once >> count; tty"), /\(pty\) exited with code 0/);
  });

  await t.test("a watcher gets the load, who is acting, and commands without secrets", async () => {
    const id = await start(`cat # ghp_${"zqzq".repeat(9)}`);
    await desk.api(`agents/${desk.agent.id}/file?path=given`, { method: "PUT", body: "x" });
    const { load, acting, terminals } = await desk.api(`agents/${desk.agent.id}/computer`);
    assert.ok(
      load.cpu_percent <= 100 && load.memory_used < load.memory_total && load.disk_used > 0,
    );
    const latest = acting.slice(0, 2).map(({ who, part }) => `${who} ${part}`);
    assert.deepEqual(latest, ["person files", "agent terminal"]);
    assert.deepEqual(terminals.at(-1), { id, command: "cat # hidden-by-deskside", running: true });
    assert.match(await call("list"), /The person changed a file here \d+ s ago.$/);
    await type(id, "\x04");
    assert.match(await awaits(id), /exited with code 0/);
  });

  await t.test("the mark of a hidden secret is never written in its place", async () => {
    await writeFile(at("kept"), "key=value\n");
    const edit = { path: "kept", content: "key=hidden-by-deskside\n" };
    assert.match(await refused("BAD_ARGUMENTS", "edit", edit), /stands for a secret/);
    assert.equal(await readFile(at("kept"), "utf8"), "key=value\n");
  });

  await t.test("prompts are answered, and a full-screen program is read", async () => {
    for (const lane of ["exec", "pty"]) {
      const script = "trap 'echo spared; exit 4' INT; printf 'Name: '; read a; echo hi $a; read b";
      const session = await start(script, { lane });
      await awaits(session, "Name: ");
      await type(session, "Ada\n");
      await awaits(session, "hi Ada");
      await refused("TIMEOUT", "wait_for_output", { session, pattern: "hi", timeout_ms: 0 });
      await type(session, "\x03");
      assert.match(await awaits(session), /exited with code 4/);
      await refused("FAILED", "write_stdin", { session, chars: "late\n" });
    }
    const session = await start("vim -u NONE made.txt");
    await awaits(session, "made.txt");
    await type(session, "ifrom vim\x1b");
    await until("the text", async () =>
      /:\nfrom vim\n~/.test(await call("read_screen", { session })),
    );
    await type(session, ":wq\n");
    await awaits(session);
    assert.equal(await readFile(at("made.txt"), "utf8"), "from vim\n");
    await refused("NOT_FOUND", "write_stdin", { session: 0, chars: "ls\n" });
  });

  await t.test("commands outlive their calls, are bounded, and stop as a group", async () => {
    const { sleep, are } = sleeper();
    const abort = new AbortController();
    const cmd = `trap '' TERM; (setsid ${sleep} &); ${sleep}`;
    const given = attempt("exec_command", { cmd, group: "g" }, { signal: abort.signal });
    await are("SS");
    abort.abort();
    await assert.rejects(given);
    for (let count = 2; count < 16; count++) await start("cat", { group: "g" });
    await refused("BUSY", "exec_command", { cmd: "true" });
    await are("SS");
    assert.match(await call("end_session", { group: "g" }), /^Stopped 15\./);
    await are("");
    assert.match(await call("list_sessions"), /is running. Started \d+ s ago: cd notes/);
  });
});

for (const sandbox of ["auto", "landlock", "off"]) {
  test(`a grant freezes the agent's commands, with the sandbox ${sandbox}`, async (t) => {
    const made = await computer(t, { settings: { sandbox } });
    const { desk, call, refused, run, start, awaits, type } = made;
    const [background, foreground] = [sleeper(), sleeper()];
    const piped = await start(`echo piped$((1 + 1)); (setsid ${background.sleep} &); cat`);
    const shell = await start(foreground.sleep, { persistent: true });
    const asking = await start(
      "read -sp 'Word: ' word; echo got $(printf $word | wc -c); read last",
      {
        lane: "pty",
      },
    );
    await Promise.all([background.are("S"), foreground.are("S"), awaits(asking, "Word: ")]);
    const person = await visitor(t, desk);
    await person.sees(piped, "piped2");
    await person.sees(asking, "Word: ");

    const dropped = refused("PAUSED", "wait_for_output", { session: piped });
    await person.take();
    assert.equal((await background.states()) + (await foreground.states()), "TT");
    await dropped;
    await refused("PAUSED", "exec_command", { cmd: "true" });
    await refused("PAUSED", "read_screen", { session: asking });
    person.type(asking, "marmalade\r");
    await person.sees(asking, "got 9");
    assert.equal(await background.states(), "T");

    await until("the PTY in the recording", async () => {
      const { items } = await desk.api("recordings");
      const { output } = await readCast(await download(t, desk, items[0].id));
      return output.includes("got 9");
    });
    if (sandbox === "auto") person.say({ type: "give-back" });
    else await person.leave();
    await Promise.all([background.are("S"), foreground.are("S")]);
    const after = await until("the agent to resume", () => awaits(asking, "got"));
    assert.match(after, /got 9\nThe person used the terminal \d+ s ago/);

    // The job is still the shell's foreground job, so Ctrl+C reaches it.
    await type(shell, "\x03");
    await foreground.are("");
    await call("end_session", { session: piped });
    await background.are("");
    await run(`(setsid ${background.sleep} &); echo left`);
    await background.are("");
    await start(foreground.sleep);
    await foreground.are("S");
    await desk.process.stop();
    await foreground.are("");
  });
}

test("commands are journalled without secrets, held back by class, and replayed", async (t) => {
  const { desk, call, refused, run, start, awaits, type, at } = await computer(t);
  const journal = async (id) => (await desk.api(`runs/${id}/journal`)).items;

  await t.test("typing that is not echoed is left out, and so is a token", async () => {
    const id = await inRun(desk, async () => {
      const cmd = "read -p 'Name? ' a; read -sp 'And? ' b; echo thanks";
      const session = await start(cmd, { lane: "pty" });
      await awaits(session, "Name");
      await type(session, "Ada\n");
      await awaits(session, "And");
      await type(session, "marmalade\n");
      await awaits(session, "thanks");
      await run(`true ghp_${"zqzq".repeat(9)}`);
    });
    const rows = await journal(id);
    assert.deepEqual(
      rows.map(({ act }) => act.redacted),
      [false, false, true, true],
    );
    assert.equal(rows[1].act.arguments.chars, "Ada\n");
    assert.doesNotMatch(JSON.stringify(rows), /marmalade|zq/);
  });

  await t.test("a replay finds its own sessions, and stops at a new failure", async () => {
    await writeFile(at("needed"), "");
    const id = await inRun(desk, async () => {
      const session = await start("read name; echo $name >> names");
      await type(session, "Ada\n");
      await awaits(session);
      await run("cat needed names");
    });
    const script = await desk.api(`runs/${id}/script`, { json: { name: "Names" } });
    const replay = async () => {
      const { run_id } = await desk.api(`scripts/${script.id}/replays`, { json: {} });
      await until("the replay to end", async () => {
        return (await desk.api(`runs/${run_id}/replay`)).state !== "running";
      });
      return (await journal(run_id)).map(({ code }) => code);
    };
    assert.deepEqual(await replay(), [null, null, null]);
    assert.equal(await readFile(at("names"), "utf8"), "Ada\nAda\n");
    await rm(at("needed"));
    assert.deepEqual(await replay(), [null, null, "FAILED"]);
  });

  await t.test("a class comes from the command, the typing or the file", async () => {
    await call("edit", { path: "kept", content: "first" });
    await allow(desk, { needs_approval: ["delete", "overwrite"] });
    await refused("CLASS_UNARMED", "exec_command", { cmd: "ls | xargs rm", intent: "Only look" });
    await refused("CLASS_UNARMED", "exec_command", { cmd: "echo second > kept" });
    await refused("CLASS_UNARMED", "edit", { path: "kept", content: "second" });
    await run("echo rm > fresh");
    const session = await start("true", { persistent: true });
    await type(session, "r");
    await refused("CLASS_UNARMED", "write_stdin", { session, chars: "m kept\n" });
    assert.equal(await readFile(at("kept"), "utf8"), "first");
  });
});
