import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { chown } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { freePort } from "./ports.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

const run = promisify(execFile);
const output = (...command) => String(execFileSync(...command)).trim();

/** Postgres refuses to run as root. */
function owner() {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(output("id", [flag, "nobody"])));
  return { uid, gid };
}

/** A Postgres of the test's own on loopback, which it may stop, kill and start again. */
export async function postgres(scope) {
  const bin = output(fileURLToPath(new URL("../../scripts/find-postgres", import.meta.url)));
  const [folder, port] = [await temporaryFolder(scope), await freePort()];
  const as = { ...owner(), cwd: folder };
  if (as.uid) await chown(folder, as.uid, as.gid);
  const made = "-D data -U deskside -A trust -E UTF8 --no-locale --no-sync";
  await run(join(bin, "initdb"), made.split(" "), as);

  let child;
  let hung = [];
  function resume() {
    for (const pid of hung.splice(0)) process.kill(pid, "SIGCONT");
  }
  async function end(signal) {
    if (child.exitCode !== null || child.signalCode) return;
    resume();
    child.kill(signal);
    await once(child, "exit");
  }
  const database = {
    port,
    url: `postgres://deskside@127.0.0.1:${port}/postgres`,
    /** The rows, a line each, with `|` between columns. */
    async sql(statement, url = database.url) {
      const args = ["-XAtq", "-c", statement, url];
      return (await run(join(bin, "psql"), args, { maxBuffer: 1 << 26 })).stdout.trim();
    },
    async start() {
      const settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"];
      const args = ["-D", "data", "-p", port, ...settings.flatMap((it) => ["-c", it])];
      child = spawn(join(bin, "postgres"), args, { ...as, stdio: "ignore" });
      await until("Postgres to answer", () => database.sql("SELECT 1").catch(() => false));
    },
    /** Every process of it stands still, with its connections open. Gives what lets them go on. */
    hang() {
      child.kill("SIGSTOP");
      const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8");
      hung = [...children.match(/\d+/g).map(Number), child.pid];
      for (const pid of hung) process.kill(pid, "SIGSTOP");
      return resume;
    },
    stop: () => end("SIGINT"),
    /** Every process of it ends at once, and the next start recovers from its log. */
    kill: () => end("SIGQUIT"),
  };
  defer(scope, () => child && database.kill());
  await database.start();
  return database;
}
