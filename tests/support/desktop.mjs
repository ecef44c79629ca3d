import { readdirSync, readFileSync } from "node:fs";
import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { up } from "./deskside.mjs";
import { browserProcesses } from "./processes.mjs";
import { defer } from "./scope.mjs";
import { until } from "./wait.mjs";

/** `up` with a desktop for its agent. Unless it is to stay `asleep`, its browser is running. */
export async function upDesktop(scope, { args = [], asleep = false, ...options } = {}) {
  const desk = await up(scope, { ...options, args: ["--screen", "desktop", ...args] });
  if (!asleep) {
    await until("the desktop to start", async () => {
      await desk.api(`agents/${desk.agent.id}/wake`, { method: "POST" });
      return (await desk.metrics()).sum("deskside_browsers") > 0;
    });
    await until("a page", () => browserProcesses(desk).some(({ type }) => type === "renderer"));
  }
  return desk;
}

/** The agent's process with this name, such as `Xvfb`, as `{ pid, env }`, if it runs. */
export function desktopProcess(desk, name) {
  for (const pid of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
    try {
      if (readFileSync(`/proc/${pid}/comm`, "utf8").trim() !== name.slice(0, 15)) continue;
      const variables = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
      const env = Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/)));
      if (env.HOME?.includes(desk.agent.id)) return { pid: Number(pid), env };
    } catch {
      // It ended after the listing, or is another user's.
    }
  }
}

/** What a program outside the sandbox needs to use the agent's display, and the X server's `pid`. */
export async function outside(scope, desk) {
  const { pid, env } = await until("the X server", () => desktopProcess(desk, "Xvfb"));
  const seat = join(desk.data, "agents", desk.agent.id, "desktop");
  const socket = `X${env.DISPLAY.slice(1)}`;
  const link = join("/tmp/.X11-unix", socket);
  await mkdir("/tmp/.X11-unix", { recursive: true, mode: 0o1777 });
  await symlink(join(seat, "x", socket), link);
  defer(scope, () => rm(link, { force: true }));
  return { DISPLAY: env.DISPLAY, XAUTHORITY: join(seat, "etc/cookie"), pid };
}
