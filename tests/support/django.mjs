import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { serveOpenSite } from "./driving.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Django's admin, with one user. Its pages can be looked into like those of `serveOpenSite`. */
export async function serveDjango(scope, user, password) {
  const open = await serveOpenSite(scope, {});
  const args = [path("django-site.py"), await temporaryFolder(scope), user, password];
  const child = spawn(path("../../.venv/bin/python"), args, { env: { PROBE: open.probe } });
  defer(scope, () => child.kill());
  const said = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].on("data", (text) => {
      said[stream] += text;
    });
  }
  await until("Django to start", () => {
    if (!said.stdout.includes("\n")) throw new Error(said.stderr);
    return true;
  });
  const url = `http://127.0.0.1:${said.stdout.trim()}`;
  return { ...open, url, saved: async () => (await fetch(`${url}/saved`)).json() };
}
