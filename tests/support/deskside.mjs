import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseMetrics } from "./metrics.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const target = process.env.CARGO_TARGET_DIR ?? join(root, "target");
export const BINARY = process.env.DESKSIDE_TEST_BINARY ?? join(target, "debug/deskside");

/** Starts the binary with exactly `args`. `settings` reach it as `DESKSIDE_*` variables. */
export function launch(
  scope,
  args,
  { settings = {}, env = {}, binary = BINARY, prefix = [] } = {},
) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("DESKSIDE_"));
  // What else runs on this machine must not change a test's frame rates.
  const given = Object.entries({ cpu_busy_percent: 0, ...settings }).map(([name, value]) => [
    `DESKSIDE_${name.toUpperCase()}`,
    Array.isArray(value) ? JSON.stringify(value) : String(value),
  ]);
  const [program, ...rest] = [...prefix, binary, ...args];
  const child = spawn(program, rest, {
    env: { ...Object.fromEntries([...inherited, ...given]), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const run = {
    pid: child.pid,
    stdout: "",
    stderr: "",
    /** `{ code, signal }` once the process has ended. */
    ended: undefined,
    exit: () => until("deskside to exit", () => run.ended),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return run.exit();
    },
  };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      run[stream] += text;
      if (process.env.DESKSIDE_TEST_LOGS) process.stderr.write(text);
    });
  }
  once(child, "close").then(
    ([code, signal]) => Object.assign(run, { ended: { code, signal } }),
    (error) => Object.assign(run, { ended: { code: -1 }, stderr: error.message }),
  );
  defer(scope, async () => {
    try {
      await run.stop();
    } finally {
      child.kill("SIGKILL");
      await keepLog(scope, run);
    }
  });
  return run;
}

async function keepLog(scope, run) {
  if (!scope.name) return;
  const folder = join(root, "tests/results");
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, `${scope.name.replace(/\W+/g, "-")}.log`), run.stderr);
}

/**
 * Starts `deskside up` and waits until it is ready. The result has the fields of its JSON line,
 * and the process as `process`. With `listen: null` it takes its default address.
 */
export async function up(
  scope,
  { command = "up", data, listen = "127.0.0.1:0", args = [], ...options } = {},
) {
  data ??= join(await temporaryFolder(scope), "data");
  const flags = ["--json", "--data", data, ...(listen ? ["--listen", listen] : [])];
  const run = launch(scope, [command, ...flags, ...args], options);
  await until("deskside to be ready", () => run.stdout.includes("\n") || run.ended);
  if (run.ended) throw new Error(`deskside did not start:\n${run.stderr}`);

  const ready = JSON.parse(run.stdout);
  const desk = {
    ...ready,
    data,
    process: run,

    /** `fetch` with the owner's token, or `token`; `null` sends none. `json` is a body. */
    fetch(path, { token = ready.token, json, headers, ...init } = {}) {
      return fetch(new URL(path, ready.url), {
        redirect: "manual",
        ...(json !== undefined && { method: "POST", body: JSON.stringify(json) }),
        ...init,
        headers: {
          ...(token && { authorization: `Bearer ${token}` }),
          ...(json !== undefined && { "content-type": "application/json" }),
          ...headers,
        },
      });
    },

    /** Calls a route under /api/v1 that must succeed, and returns its JSON. */
    async api(path, init) {
      const response = await desk.fetch(`/api/v1/${path}`, init);
      const body = await response.text();
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${body}`);
      return body ? JSON.parse(body) : undefined;
    },

    metrics: async () => parseMetrics(await (await desk.fetch("/metrics")).text()),
  };
  return desk;
}
