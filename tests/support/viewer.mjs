import assert from "node:assert/strict";
import { defer } from "./scope.mjs";
import { PATIENCE_MS, until } from "./wait.mjs";

/** Out of 255. Flat colours come through far closer; a wrong range or matrix does not. */
const TOLERANCE = 10;

export const sameColours = (seen, colours) =>
  colours.flat().every((value, n) => Math.abs(value - seen.flat()[n]) <= TOLERANCE);

/** Near the outer corner of each quarter, where cropping or padding would show first. */
const CORNERS = [
  [0.03, 0.03],
  [0.97, 0.03],
  [0.03, 0.97],
  [0.97, 0.97],
];

/** Reads the `<video>` of a Playwright or Puppeteer page. */
export class Viewer {
  constructor(page) {
    this.page = page;
  }

  /** The decoded picture's size, and its colours at `points`, given as fractions of that size. */
  picture(points = CORNERS) {
    return this.page.evaluate((points) => {
      const video = document.querySelector("video");
      if (!video?.videoWidth) return null;
      const { videoWidth: width, videoHeight: height } = video;
      const canvas = new OffscreenCanvas(width, height).getContext("2d");
      canvas.drawImage(video, 0, 0);
      const at = ([x, y]) => [...canvas.getImageData(x * width, y * height, 1, 1).data.slice(0, 3)];
      return { width, height, colours: points.map(at) };
    }, points);
  }

  /** Waits for a test card's four colours, or `colours` at `points`, and for the size if given. */
  shows(colours, { width, height, points } = {}) {
    return until(`${JSON.stringify({ width, height, colours })} on screen`, async () => {
      const seen = await this.picture(points);
      const matches =
        seen &&
        seen.width === (width ?? seen.width) &&
        seen.height === (height ?? seen.height) &&
        sameColours(seen.colours, colours);
      assert.ok(matches, JSON.stringify(seen));
      return seen;
    });
  }

  /** The browser's `inbound-rtp` statistics for the newest connection, and how many there were. */
  stats() {
    return this.page.evaluate(async () => {
      const report = [...(await window.testPeers.at(-1).getStats()).values()];
      const video = report.find((entry) => entry.type === "inbound-rtp");
      const codec = report.find((entry) => entry.id === video?.codecId);
      return { framesDecoded: 0, ...video, codec, connections: window.testPeers.length };
    });
  }

  /** Waits until `count` more frames have been decoded. */
  async decodes(count) {
    const { framesDecoded: before } = await this.stats();
    await until(
      `${count} more frames`,
      async () => (await this.stats()).framesDecoded >= before + count,
    );
  }
}

/** Runs in a page before its scripts, so that `Viewer.stats` can reach its connections. */
export function trackPeers() {
  window.testPeers = [];
  window.RTCPeerConnection = class extends RTCPeerConnection {
    constructor(...args) {
      super(...args);
      window.testPeers.push(this);
    }
  };
}

/** A browser context in which the owner is signed in. `options` go to Playwright's `newContext`. */
export async function signIn(scope, browser, desk, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
  defer(scope, () => context.close());
  context.setDefaultTimeout(PATIENCE_MS);
  await context.addInitScript(trackPeers);
  const response = await context.request.post(`${desk.url}/api/v1/sign-in`, {
    data: { token: desk.token },
    headers: { origin: desk.url },
  });
  assert.equal(response.status(), 204, await response.text());
  return context;
}

/** Opens the product's own page in a signed-in context. */
export async function watch(context, desk, url = desk.agent.watch_url) {
  const page = await context.newPage();
  await page.goto(url);
  return new Viewer(page);
}
