import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findChromium, findProgram } from "./browsers.mjs";
import { freePort } from "./ports.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

const [WIDTH, HEIGHT] = [1000, 700];

function start(scope, program, args, options) {
  const child = spawn(program, args, options);
  const exited = once(child, "exit");
  defer(scope, () => child.kill() && exited);
  return child;
}

/**
 * A Chromium with a window, on a display of its own, at `url`. Its owner has turned remote
 * debugging on, so it asks about each connection. The page there must not be white.
 */
export async function personsBrowser(scope, { folder, url }) {
  const screen = await temporaryFolder(scope);
  const shape = ["-screen", "0", `${WIDTH}x${HEIGHT}x24`, "-nolisten", "tcp", "-fbdir", screen];
  const xvfb = start(scope, findProgram("Xvfb"), ["-displayfd", "1", ...shape]);
  const env = { ...process.env, DISPLAY: `:${String(await once(xvfb.stdout, "data")).trim()}` };

  const state = { devtools: { remote_debugging: { "user-enabled": true } } };
  await writeFile(join(folder, "Local State"), JSON.stringify(state));
  // It listens where it last did, and otherwise on a fixed port.
  await writeFile(join(folder, "DevToolsActivePort"), `${await freePort()}\n/`);
  const home = await temporaryFolder(scope);
  const flags = [
    `--user-data-dir=${folder}`,
    `--window-size=${WIDTH},${HEIGHT}`,
    "--window-position=0,0",
    "--ozone-platform=x11",
    "--disable-gpu",
    "--no-first-run",
    "--password-store=basic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
  ];
  const browser = start(scope, findChromium(), [...flags, url], {
    env: { ...env, HOME: home, XDG_CONFIG_HOME: home },
    stdio: "ignore",
  });

  const xdotool = (...words) =>
    execFileSync(findProgram("xdotool"), words.map(String), { env, encoding: "utf8" });

  /** The title of the tab in front. */
  const front = () =>
    xdotool("search", "--onlyvisible", "--name", " - ", "getwindowname").replace(/ - .*\n/, "");

  /** The bottom right of the question, which is the one white thing while the window is dimmed. */
  async function question() {
    const pixels = (await readFile(join(screen, "Xvfb_screen0"))).subarray(-WIDTH * HEIGHT * 4);
    const isWhite = (x, y) => pixels.readUIntLE((y * WIDTH + x) * 4, 3) === 0xffffff;
    let [x, y] = [WIDTH / 2, HEIGHT - 20];
    while (y > 200 && !isWhite(x, y)) y--;
    while (x < WIDTH - 1 && isWhite(x, y - 12)) x++;
    return y > 200 && x < WIDTH - 100 ? [x, y] : undefined;
  }

  return {
    isOpen: () => browser.exitCode === null && browser.signalCode === null,
    isAsked: async () => Boolean(await question()),
    front,
    /** Presses a shortcut that brings another tab to the front. */
    async press(keys) {
      const before = front();
      xdotool("mousemove", 20, HEIGHT - 20, "key", keys);
      await until(`${keys} to change the tab`, () => front() !== before);
    },
    /** Presses Allow or Cancel. The browser ignores a press that comes at once, or after another. */
    async answer(button) {
      await until("the browser's question", question);
      let last = performance.now();
      await until("the question to be answered", async () => {
        const [right, bottom] = (await question()) ?? [];
        if (right && performance.now() - last > 700) {
          xdotool("mousemove", right - { Allow: 60, Cancel: 150 }[button], bottom - 38, "click", 1);
          last = performance.now();
        }
        return !right;
      });
    },
  };
}
