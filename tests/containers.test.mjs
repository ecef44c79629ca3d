// Contained computers: what is in sight, the three kinds of workspace, and their life.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdir, readdir, readFile, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { addAgent } from "./support/fleet.mjs";
import { launch, launchChromium, signIn, temporaryFolder, until, up } from "./support/index.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { button, inspect, sees } from "./support/page.mjs";
import { openTerminal } from "./support/terminal.mjs";

test("contained computers", async (t) => {
  const host = await temporaryFolder(t);
  const at = (path) => join(host, path);
  const [site, planted, data] = ["projects/site", "shown/planted", "data"].map(at);
  for (const folder of [join(site, "src"), dirname(planted)])
    await mkdir(folder, { recursive: true });
  await writeFile(planted, "host secret");
  await writeFile(join(site, "src/a.sh"), "echo from the host\n", { mode: 0o755 });
  await symlink(planted, join(site, "out"));
  await symlink(dirname(planted), at("projects/link"));
  execFileSync("mkfifo", [join(site, "pipe")]);

  const settings = { workspace_folders: [at("projects")], sandbox_readable: [dirname(planted)] };
  let desk = await up(t, { data, settings });
  await allow(desk, { access: "terminal" });
  let agent = await mcpAgent(t, desk);
  const { id, name, files } = desk.agent;
  const restart = async (settings) => {
    await desk.process.stop();
    desk = await up(t, { data, settings });
    agent = await mcpAgent(t, desk);
  };
  const run = async (cmd) => (await agent.attempt("exec_command", { cmd, yield_ms: 20_000 })).text;
  // A change waits only so long for a browser that is starting, and that depends on speed.
  const settled = () =>
    until("the browser to settle", async () => {
      const { browser_state: state } = await desk.api(`agents/${id}`);
      return state !== "starting" && state !== "unstarted";
    });
  const cli = async (...args) => {
    await settled();
    const command = launch(t, ["containers", ...args, "--data", data]);
    assert.equal((await command.exit()).code, 0, command.stderr);
    return command.stdout;
  };
  const refused = async (path, init, detail) => {
    const problem = await (await desk.fetch(`/api/v1/agents/${path}`, init)).json();
    assert.equal(problem.code, "container-conflict", problem.detail);
    assert.match(problem.detail, detail);
  };
  const mount = (folder, mode = "mounted") => ({ json: { workspace: { folder, mode } } });
  const seconds = `600.${process.pid}`;
  const sleeps = async () => {
    const read = (pid) => readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
    return (await Promise.all((await readdir("/proc")).map(read))).includes(`sleep\0${seconds}\0`);
  };
  const sleep = async () => {
    await agent.call("exec_command", { cmd: `sleep ${seconds}`, yield_ms: 0 });
    await until("the command to run", sleeps);
  };

  await t.test("only the folders that the node's owner lists can be workspaces", async () => {
    for (const folder of [host, at("projects/link"), `${site}/../../shown`, at("none"), "site"]) {
      for (const mode of ["mounted", "copied"]) {
        await refused(`${id}/container`, mount(folder, mode), /is not a folder within .*projects/);
      }
    }
    assert.deepEqual((await desk.api("containers")).items, []);
  });

  await t.test("a contained computer cannot read a planted host file", async () => {
    const look = `cat ${planted} workspace/out; ls -d /opt /etc/fstab /sys/class`;
    assert.match(await run(look), /host secret[\s\S]*^\/etc\/fstab$/m);
    assert.match(await cli("create", name, "--workspace", site), /State +running/);
    assert.equal((await run(look)).match(/No such file/g).length, 5);
    assert.match(
      await run("echo $(whoami) $(uname -n) $(wc -l </etc/passwd)"),
      /agent container 1/,
    );
    await agent.refused("OUTSIDE_ROOT", "read", { path: "workspace/out" });
    const url = "data:text/html,<h1>Inside</h1>";
    assert.match(await agent.call("browser_navigate", { url }), /Inside/);
    assert.match(await agent.call("about"), /A container of its own/);
  });

  await t.test("the shell, the tools and the API share a mounted workspace", async () => {
    assert.match(
      await run("workspace/src/a.sh; echo one >workspace/new; echo kept >note"),
      /from the/,
    );
    await agent.call("edit", { path: "workspace/new", old: "one", new: "two" });
    assert.equal(await readFile(join(site, "new"), "utf8"), "two\n");
    assert.match(await agent.call("search", { pattern: "from the" }), /workspace\/src\/a\.sh/);
    const got = await desk.fetch(`/api/v1/agents/${id}/file?path=workspace/new`);
    assert.equal(await got.text(), "two\n");
  });

  await t.test("nothing lets it out, and no workspace lies inside a writable one", async () => {
    await refused(`${id}/container`, { json: {} }, /already has a container/);
    await refused(`${id}/node`, { method: "PUT", json: { node_id: null } }, /before you move/);
    const other = await addAgent(desk, { name: "Other", node_id: desk.node.id });
    await refused(`${other.id}/container`, mount(join(site, "src")), /Another container has/);
    await refused(`${other.id}/container`, mount(at("projects")), /Another container has/);
    await refused(`${other.id}/container/stop`, { method: "POST" }, /has no container/);
  });

  await t.test("a stop and a time-out end its programs, and refuse the agent", async () => {
    await sleep();
    assert.match(await cli("stop", name), /State +stopped/);
    await until("the command to end", async () => !(await sleeps()));
    await agent.refused("STOPPED", "read", { path: "note" });
    await refused(`${id}/files`, { token: desk.agent.token }, /container is stopped/);
    await refused(`${id}/wake`, { method: "POST" }, /container is stopped/);
    await cli("start", name);
    await sleep();
    await cli("start", name, "--timeout", "1s");
    await until("the time-out", async () => !(await sleeps()));
    await agent.refused("STOPPED", "exec_command", { cmd: "true" });
    assert.match(await cli("list"), new RegExp(`${name} .* stopped +${site} +mounted`));
    await cli("start", name, "--timeout", "0");
  });

  await t.test("its desktop runs inside, and stops with it", async () => {
    const show = (screen) => ({ method: "PATCH", json: { screen } });
    await desk.api(`agents/${id}`, show("desktop"));
    assert.match(await agent.call("apps", { launch: "mousepad" }), /Mousepad/);
    assert.match(await run("xdotool search --name Mousepad getwindowname %@"), /Untitled/);
    await cli("stop", name);
    await agent.refused("STOPPED", "see");
    await cli("start", name);
    assert.doesNotMatch(desk.process.stderr, /ERROR.*container is stopped/);
    await desk.api(`agents/${id}`, show("browser"));
  });

  await t.test(
    "it keeps its home and its walls across a restart, even with no record",
    async () => {
      await rm(join(files, "../container.json"));
      await restart(settings);
      assert.match(await run(`cat note workspace/new ${planted}`), /kept\ntwo\n.*No such file/);
    },
  );

  await t.test("an owner who takes the folder off the list takes it away", async () => {
    await restart({ workspace_folders: [at("shown"), data] });
    assert.match(await agent.refused("STOPPED", "exec_command", { cmd: "ls" }), /no longer allows/);
    await refused(`${id}/file?path=workspace/new`, {}, /no longer allows/);
    await cli("remove", name);
    await refused(`${id}/container`, mount(join(data, "agents")), /overlaps Deskside's data/);
    const kept = (await readdir(files)).filter((name) => !name.startsWith("."));
    assert.deepEqual(kept, ["note"]);
    await restart(settings);
  });

  await t.test("a read-only workspace is not changed, nor deleted with the home", async () => {
    await cli("create", name, "--workspace", site, "--read-only");
    assert.match(await run("cat workspace/new; rm workspace/new"), /two\n.*Read-only/);
    const edit = { path: "workspace/new", content: "three" };
    assert.match(await agent.refused("FAILED", "edit", edit), /read-only/);
    const gone = await desk.fetch(`/api/v1/agents/${id}/file?path=workspace/new`, {
      method: "DELETE",
    });
    assert.equal(gone.status, 409);
    await cli("remove", name, "--delete-home");
    assert.deepEqual(await readdir(files), []);
    assert.equal(await readFile(join(site, "new"), "utf8"), "two\n");
  });

  await t.test("nor is a writable one deleted with the home", async () => {
    await cli("create", name, "--workspace", site);
    assert.match(await run("echo more > workspace/more; cat workspace/new"), /two/);
    await cli("remove", name, "--delete-home");
    assert.deepEqual(await readdir(files), []);
    assert.equal(await readFile(join(site, "more"), "utf8"), "more\n");
    await rm(join(site, "more"));
  });

  await t.test("one with a copy is made, stopped, started and removed on the page", async (t) => {
    const context = await signIn(t, await launchChromium(t), desk);
    const page = await context.newPage();
    const [section, dialog] = [
      page.getByRole("region", { name: "Container" }),
      page.getByRole("dialog"),
    ];
    await page.goto(`${desk.url}/agents/${id}/capabilities`);
    await button(section, "Create container").click();
    await dialog.getByLabel("Workspace").selectOption("copied");
    await dialog.getByLabel("Time-out in minutes").fill("90");
    await dialog.getByLabel("Folder").fill(host);
    await button(dialog, "Create container").click();
    await dialog.getByText(/is not a folder within/).waitFor();
    await inspect(page, "container-create");
    await settled();
    await dialog.getByLabel("Folder").fill(site);
    await button(dialog, "Create container").click();
    await section.getByText(/^Running until/).waitFor();
    await inspect(page, "container-running");

    assert.match(await run("workspace/src/a.sh; rm workspace/new"), /from the host/);
    assert.deepEqual((await readdir(join(files, "workspace"))).sort(), ["out", "src"]);
    assert.equal(await readlink(join(files, "workspace/out")), planted);
    assert.equal(await readFile(join(site, "new"), "utf8"), "two\n");

    await settled();
    await button(section, "Stop").click();
    await sees(section, "Stopped");
    const terminal = await openTerminal(context, desk);
    await terminal.page
      .getByText(/container is stopped/)
      .first()
      .waitFor();
    await inspect(terminal.page, "container-terminal");
    await terminal.page.close();
    await button(section, "Start").click();
    await section.getByText(/^Running until/).waitFor();
    assert.ok((await desk.api(`nodes/${desk.node.id}`)).capabilities.terminal);
    await button(section, "Remove").click();
    await inspect(page, "container-remove");
    await settled();
    await button(dialog, "Remove").click();
    await button(section, "Create container").waitFor();
    await refused(`${id}/container`, mount(site), /home already has `workspace`/);
    const kinds = (await desk.api("audit")).items.map(({ kind }) => kind);
    assert.deepEqual(
      kinds.filter((kind) => kind.startsWith("container.")).slice(0, 4),
      ["removed", "started", "stopped", "created"].map((verb) => `container.${verb}`),
    );
  });
});

test("a node with no sandbox offers neither containers nor desktops, and says why", async (t) => {
  const desk = await up(t, { settings: { sandbox: "off" } });
  const read = async () => (await desk.api(`nodes/${desk.node.id}`)).capabilities;
  const { containers, desktop } = await until("its capabilities", read);
  assert.deepEqual([containers, desktop], [false, false]);
  const refusal = await desk.fetch(`/api/v1/agents/${desk.agent.id}/container`, { json: {} });
  assert.match((await refusal.json()).detail, /bubblewrap/);
});
