// The baseline: a Chromium with a debug port, and its screencast sent straight to a canvas.

import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { defer, findChromium, temporaryFolder, until } from "../../tests/support/index.mjs";
import { Tab } from "../rig/cdp.mjs";
import { relayTcp } from "../rig/link.mjs";

function endWith(scope, child) {
  const exited = once(child, "exit");
  defer(scope, () => child.kill() && exited);
  return child;
}

async function launch(scope, productArgs) {
  const profile = await temporaryFolder(scope);
  const shared = productArgs.filter((arg) => !/^--(remote-debugging|user-data-dir)/.test(arg));
  const args = ["--remote-debugging-port=0", `--user-data-dir=${profile}`, ...shared];
  endWith(scope, spawn(findChromium(), args, { stdio: "ignore" }));
  const [, port, path] = await until("the baseline's Chromium", async () =>
    (await readFile(join(profile, "DevToolsActivePort"), "utf8")).match(/^(\d+)\n(.+)/),
  );
  const origin = `127.0.0.1:${port}`;
  const targets = await (await fetch(`http://${origin}/json/list`)).json();
  if (!targets.some(({ type }) => type === "page")) {
    await fetch(`http://${origin}/json/new?about:blank`, { method: "PUT" });
  }
  return `ws://${origin}${path}`;
}

export async function startJpeg(scope, productArgs, picture) {
  const cdpUrl = await launch(scope, productArgs);
  const tab = await Tab.attach(cdpUrl);
  defer(scope, () => tab.close());
  const { windowId } = await tab.send("Browser.getWindowForTarget");
  await tab.send("Browser.setContentsSize", {
    windowId,
    width: picture.width,
    height: picture.height,
  });

  // A process of its own, as the product has, so that the benchmark's work never delays it.
  const script = new URL("jpeg-server.mjs", import.meta.url);
  const server = endWith(scope, fork(script, [JSON.stringify({ cdpUrl, ...picture })]));
  const [port] = await once(server, "message", { signal: AbortSignal.timeout(30_000) });

  return {
    name: "jpeg",
    tab,
    cdpUrl,
    stopped: async () => (await (await fetch(`http://127.0.0.1:${port}/viewers`)).json()) === 0,

    async newViewer(scope, browser, link) {
      const url = `http://127.0.0.1:${link ? await relayTcp(scope, port, link) : port}/`;
      const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
      defer(scope, () => page.close());
      async function takeOver() {
        const box = await page.locator("canvas").boundingBox();
        return { at: (x, y) => [box.x + x * box.width, box.y + y * box.height], giveBack() {} };
      }
      return { page, url, takeOver, counters: () => page.evaluate(() => window.counters) };
    },
  };
}
