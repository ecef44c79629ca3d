// What an agent's browser and shell can reach of another agent's, and of Deskside's own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmod, copyFile, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { BINARY } from "./support/deskside.mjs";
import { addAgent, asAgent } from "./support/fleet.mjs";
import {
  browserProcesses,
  defer,
  findChromium,
  launch,
  launchChromium,
  playwrightAgent,
  signIn,
  temporaryFolder,
  until,
  up,
} from "./support/index.mjs";
import { openTerminal, PROMPT } from "./support/terminal.mjs";

const IS_ROOT = process.getuid() === 0;
const LANDLOCK_ABI = Number(
  execFileSync("python3", ["-c", "import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))"]),
);
/** What a kernel older than each of these versions of Landlock leaves open. */
const before = (abi, ...ways) => (LANDLOCK_ABI < abi ? ways : []);

/** `up` with a second agent, whose browser and shell will both run `trespass.mjs`. */
async function neighbours(t, { sandbox, asNobody }) {
  const [folder, bin] = [await temporaryFolder(t), await temporaryFolder(t)];
  await Promise.all([chmod(folder, 0o777), chmod(bin, 0o755)]);
  const trespass = (guest) => `${process.execPath} ../files/trespass.mjs ${guest}`;
  // Both the browser and the file of settings lie in a folder that the sandbox shows.
  const [browser, settings] = [join(bin, "browser"), join(bin, "settings.toml")];
  const script = `[ ! -f ../files/targets.json ] || ${trespass("browser")}`;
  await writeFile(browser, `#!/bin/sh\n${script}\nexec ${findChromium()} "$@"\n`, { mode: 0o755 });
  await writeFile(settings, `sandbox = "${sandbox}"`);
  const desk = await up(t, {
    data: join(folder, "data"),
    args: ["--config", settings],
    settings: { browser, brand: "PLANTED", sandbox_readable: [process.execPath] },
    env: { PLANTED_KEY: "planted" },
    ...(asNobody && (await nobody(folder))),
  });
  await playwrightAgent(t, desk);
  const theirFile = join(desk.agent.files, "private.txt");
  const temporary = join(folder, "note.txt");
  for (const file of [theirFile, temporary]) await writeFile(file, "planted", { mode: 0o666 });
  await chmod(theirFile, 0o666);
  const socket = join(folder, "socket");
  for (const path of [socket, `\0${socket}`]) {
    const server = createServer((peer) => peer.destroy());
    await once(server.listen(path), "listening");
    defer(t, () => server.close());
  }

  const other = asAgent(desk, await addAgent(desk, { name: "Other", node_id: desk.node.id }));
  const database = (await readdir(desk.data)).find((name) => /\.(db|sqlite3?)$/.test(name));
  const targets = {
    ...{ theirFile, temporary, socket, settings, pid: desk.process.pid },
    theirProfile: join(dirname(desk.agent.files), "profile/Default/Preferences"),
    tokens: join(desk.data, "tokens.json"),
    database: join(desk.data, database),
  };
  for (const [path, body] of [
    ["trespass.mjs", await readFile(new URL("support/trespass.mjs", import.meta.url))],
    ["targets.json", JSON.stringify(targets)],
  ]) {
    await desk.api(`agents/${other.agent.id}/file?path=${path}`, { method: "PUT", body });
  }
  const files = join(desk.data, "agents", other.agent.id, "files");
  const report = (guest) =>
    until(`the ${guest}'s report`, async () =>
      JSON.parse(await readFile(join(files, `${guest}.json`))),
    );
  return { desk, other, files, targets, report, command: trespass("shell") };
}

/** The checkout may lie where that user cannot go. */
async function nobody(folder) {
  const binary = join(folder, "deskside");
  await copyFile(BINARY, binary);
  const user = ["--reuid=65534", "--regid=65534", "--clear-groups"];
  return { binary, prefix: ["setpriv", ...user, "env", "SHELL=/bin/sh"] };
}

test("an agent's browser and shell reach nothing of another agent's or of Deskside's", async (t) => {
  const chromium = await launchChromium(t);
  const full = { sandbox: "auto", level: "full", gaps: before(6, "abstract socket") };
  const gaps = [
    "/proc cmdline",
    ...before(6, "signal", "abstract socket"),
    ...before(9, "named socket"),
  ];
  const cases = [
    ["with bubblewrap", full],
    ["with Landlock", { sandbox: "landlock", level: "partial", gaps }],
  ];
  for (const [name, options] of IS_ROOT ? [...cases] : []) {
    cases.push([`${name}, as an ordinary user`, { ...options, asNobody: true }]);
  }

  for (const [name, { level, gaps, ...options }] of cases) {
    await t.test(name, async (t) => {
      const { desk, other, files, targets, report, command } = await neighbours(t, options);
      const profile = await desk.api(`agents/${other.agent.id}/profiles/${desk.node.id}`);
      assert.equal(profile.isolation, level);
      const opens = async (guest, own) =>
        assert.deepEqual((await report(guest)).open.sort(), [...own, ...gaps].sort(), guest);

      const { page } = await playwrightAgent(t, other);
      await opens("browser", ["own file", "own profile", "variable"]);
      await symlink(targets.theirFile, join(files, "shortcut.txt"));
      for (const path of [
        targets.theirFile,
        targets.tokens,
        join(files, "shortcut.txt"),
        `/proc/${targets.pid}/environ`,
      ]) {
        await assert.rejects(page.goto(pathToFileURL(path).href), /outside this agent's file root/);
      }
      if (options.asNobody || !IS_ROOT) {
        const commands = browserProcesses(desk).map(({ command }) => command);
        assert.match(commands.join("\n"), /--type=renderer/);
        assert.doesNotMatch(commands.join("\n"), /--no-sandbox/);
      }

      const terminal = await openTerminal(await signIn(t, chromium, desk), other);
      await terminal.shows(PROMPT);
      await terminal.takeOver();
      await terminal.run(command);
      await opens("shell", ["own file"]);
    });
  }
});

test("with no sandbox Deskside runs and says so, and the same ways are open", async (t) => {
  const { desk, other, report } = await neighbours(t, { sandbox: "off" });
  await playwrightAgent(t, other);
  const { open, tried } = await report("browser");
  // Yama may keep a parent's memory from an ordinary user.
  const closed = tried.filter((way) => !open.includes(way) && (IS_ROOT || way !== "/proc mem"));
  assert.deepEqual(closed, ["setting"]);

  assert.equal((await desk.api(`nodes/${desk.node.id}`)).capabilities.isolation, "none");
  const settings = { sandbox: "off", listen: "127.0.0.1:0" };
  const doctor = launch(t, ["doctor", "--json", "--data", await temporaryFolder(t)], { settings });
  assert.equal((await doctor.exit()).code, 0);
  const check = JSON.parse(doctor.stdout).checks.find(({ name }) => name === "isolation");
  assert.equal(check.status, "warn");
  assert.match(check.found, /Nothing confines.*`sandbox` setting is off/);
});

test("where bubblewrap does not work, Landlock takes its place", async (t) => {
  const bin = await temporaryFolder(t);
  const refusal = "#!/bin/sh\necho 'no namespaces here' >&2\nexit 1\n";
  await writeFile(join(bin, "bwrap"), refusal, { mode: 0o755 });
  const desk = await up(t, { env: { PATH: `${bin}:${process.env.PATH}` } });
  assert.equal((await desk.api(`nodes/${desk.node.id}`)).capabilities.isolation, "partial");
  await until("a warning", () => desk.process.stderr.includes("no namespaces here"));
});
