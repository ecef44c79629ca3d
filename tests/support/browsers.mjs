import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { defer } from "./scope.mjs";

/** The first of `names` that is on PATH or is a path. */
export function findProgram(...names) {
  const folders = ["", ...process.env.PATH.split(delimiter)];
  const found = names
    .filter(Boolean)
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error(`${names.find(Boolean)} was not found: run scripts/setup test`);
  return found;
}

export const findChromium = () =>
  findProgram(
    process.env.DESKSIDE_TEST_CHROMIUM,
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  );

/** Each window would load the address bar's popups, which takes a second of CPU. */
const UNUSED = "WebUIOmniboxAimPopup,WebUIOmniboxPopup,MediaRouter,OptimizationHints,Translate";

/** These keep a viewer's ICE on loopback and stop it announcing itself by mDNS. */
const LOOPBACK_WEBRTC = [
  "--allow-loopback-in-peer-connection",
  `--disable-features=${UNUSED},WebRtcHideLocalIpsWithMdns`,
];

/** A Chromium for viewers. Without `webrtcFlags`, use it only inside a network namespace. */
export async function launchChromium(scope, { webrtcFlags = true, args = [] } = {}) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    chromiumSandbox: process.getuid?.() !== 0,
    args: ["--disable-gpu", "--disable-quic", ...(webrtcFlags ? LOOPBACK_WEBRTC : []), ...args],
  });
  defer(scope, () => browser.close());
  return browser;
}

/** Connects to the agent's browser with Playwright. `page` is the one that it finds open. */
export async function playwrightAgent(scope, desk) {
  const browser = await chromium.connectOverCDP(desk.agent.cdp_url);
  defer(scope, () => browser.close());
  const [context] = browser.contexts();
  return { browser, context, page: context.pages()[0] };
}

/** The same with Puppeteer. `options` go to its `connect`. */
export async function puppeteerAgent(scope, desk, options = { defaultViewport: null }) {
  const { connect } = await import("puppeteer-core");
  const browser = await connect({ browserWSEndpoint: desk.agent.cdp_url, ...options });
  defer(scope, () => browser.disconnect());
  return { browser, page: (await browser.pages())[0] };
}
