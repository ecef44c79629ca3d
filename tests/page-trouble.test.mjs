import assert from "node:assert/strict";
import { test } from "node:test";
import { browserProcesses, FIRST, SECOND, scene, signIn, until, watch } from "./support/index.mjs";
import {
  button,
  forbidErrors,
  freeze,
  inspect,
  relay,
  runUntil,
  sees,
  stage,
  strip,
} from "./support/page.mjs";
import { details } from "./support/routes.mjs";

async function setUp(t, options) {
  const setting = await scene(t, options);
  const context = forbidErrors(t, await signIn(t, setting.chromium, setting.desk));
  const [node] = (await setting.desk.api("nodes")).items;
  return { ...setting, context, node };
}

const freezeBrowser = (t, desk) =>
  freeze(t, browserProcesses(desk).findLast(({ type }) => type === "browser").pid);

/** The colour of the picture's first quarter as a person sees it, through whatever dims it. */
async function seenColour(page) {
  const { x, y } = await page.locator("video").boundingBox();
  const png = await page.screenshot({ clip: { x: x + 20, y: y + 20, width: 1, height: 1 } });
  return page.evaluate(
    async (bytes) => {
      const canvas = new OffscreenCanvas(1, 1).getContext("2d");
      canvas.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
      return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    },
    [...png],
  );
}

async function assertDimmed(page) {
  const seen = await seenColour(page);
  const expected = FIRST[0].map((value) => 0.4 * value + 0.6 * 255);
  assert.ok(
    seen.every((value, n) => Math.abs(value - expected[n]) < 10),
    `${seen}`,
  );
}

test("a stall dims the last frame, says its age, and ends with Reconnect", async (t) => {
  const { desk, context } = await setUp(t);
  await context.clock.install();
  const viewer = await watch(context, desk);
  const { page } = viewer;
  await viewer.shows(FIRST);
  await strip(page).getByText("local").waitFor();

  const thaw = freeze(t, desk.process.pid);
  await runUntil(page, /^Stream stalled — last frame \d+s ago$/);
  await page.getByRole("status").getByText("The picture is stale; the work is not.").waitFor();
  await runUntil(page, "(stale)");
  await button(page, "Refresh now").click();
  await assertDimmed(page);
  await inspect(page, "stalled");
  thaw();
  await sees(page, "LIVE");

  const thawBrowser = freezeBrowser(t, desk);
  await page.getByText("Stream stalled").waitFor();
  await runUntil(page, "The stream stopped.");
  await sees(page, "The computer may be busy or asleep.");
  await assertDimmed(page);
  await inspect(page, "stopped");
  thawBrowser();
  await button(page, "Reconnect").click();
  await sees(page, "LIVE");
});

test("a node that sends no picture is waited for, then named", async (t) => {
  const { desk, context, node } = await setUp(t);
  await context.clock.install();
  const thaw = freezeBrowser(t, desk);
  const viewer = await watch(context, desk);
  const { page } = viewer;

  await sees(page, "Waking up the view…");
  await sees(page, `Asking ${node.name} for a picture.`);
  await sees(strip(page), "CONNECTING");
  await page.waitForFunction(() => testPeers[0]?.connectionState === "connected");
  await inspect(page, "connecting");
  await runUntil(page, `${node.name} has not answered yet. It may be busy.`);
  await button(page, "Cancel").waitFor();
  await runUntil(page, `${node.name} did not answer`);
  await sees(page, "deskside node start --attend");
  await inspect(page, "abandoned");
  thaw();
  await button(page, "Try again").click();
  await viewer.shows(FIRST);
});

test("the view comes back by itself after a short network drop", async (t) => {
  const { desk, chromium, paint } = await scene(t);
  const path = await relay(t, desk);
  const viewer = await watch(forbidErrors(t, await signIn(t, chromium, path.desk)), path.desk);
  await viewer.shows(FIRST);
  await sees(viewer.page, "LIVE");

  path.cut();
  await sees(viewer.page, "The connection dropped. Reconnecting…");
  await assertDimmed(viewer.page);
  await paint(SECOND);
  path.mend();
  await viewer.shows(SECOND);
  await sees(viewer.page, "LIVE");
  await until("the held frame to go", async () => (await seenColour(viewer.page))[0] < 60);
});

test("a network that stays away is named, and its return is noticed", async (t) => {
  const { desk, chromium } = await scene(t);
  const path = await relay(t, desk);
  const context = forbidErrors(t, await signIn(t, chromium, path.desk));
  await context.clock.install();
  const { page } = await watch(context, path.desk);
  await sees(page, "LIVE");

  path.cut();
  await context.setOffline(true);
  await runUntil(page, "The server cannot be reached.");
  await inspect(page, "unreachable");
  path.mend();
  await context.setOffline(false);
  await sees(page, "LIVE");
});

test("a tab that was hidden for ten minutes is live on return", async (t) => {
  const { desk, context, paint } = await setUp(t);
  await context.clock.install();
  const viewer = await watch(context, desk);
  const { page } = viewer;
  await viewer.shows(FIRST);
  await sees(page, "LIVE");

  // A headless tab is never hidden, so it is told so, and woken once a minute as a hidden one is.
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await setHidden(true);
  for (let minute = 0; minute < 10; minute++) await page.clock.fastForward(60_000);
  await setHidden(false);
  await paint(SECOND);
  await viewer.shows(SECOND);
  await sees(page, "LIVE");
  assert.equal((await viewer.stats()).connections, 1);
});

test("each reason for having no picture gets its own message", async (t) => {
  const { desk, context, node } = await setUp(t);
  async function refused(prepare, words, query = "") {
    const page = await context.newPage();
    await prepare(page);
    await page.goto(desk.agent.watch_url + query);
    await stage(page).getByRole("alert").getByText(words).first().waitFor();
    return page;
  }

  const noCodec = await refused(
    (page) =>
      page.addInitScript(() => {
        delete window.VideoDecoder;
        delete window.MediaSource;
        const { createOffer } = RTCPeerConnection.prototype;
        RTCPeerConnection.prototype.createOffer = function () {
          const { codecs } = RTCRtpReceiver.getCapabilities("video");
          const others = codecs.filter(({ mimeType }) => mimeType !== "video/H264");
          this.getTransceivers()[0].setCodecPreferences(others);
          return createOffer.call(this);
        };
      }),
    "This browser cannot play H.264 video",
  );
  await inspect(noCodec, "no-h264");
  await refused(() => {}, "names a computer that is not here", "?node=mistyped");

  // One owner and one agent cannot fill a node, so this refusal is the test's own.
  const at = (minute) => new Date(2026, 0, 1, 9, minute).toISOString();
  const past = { started_at: at(3), ended_at: at(4) };
  const sessions = [
    { user: { name: "First" }, opened_at: at(1), spans: [past, { started_at: at(12) }] },
    { user: { name: "Second" }, opened_at: at(2), spans: [past] },
  ];
  const json = { code: "node-session-limit", status: 409, title: "", detail: "", sessions };
  const full = await refused(
    (page) =>
      page.route("**/sessions", (route) =>
        route.fulfill({ status: 409, contentType: "application/problem+json", json }),
      ),
    `${node.name} already has 2 live views`,
  );
  await sees(full, "First — in control since 09:12");
  await sees(full, "Second — watching since 09:02");
  await sees(full, "Close one to open another.");
  await inspect(full, "over-limit");
});

test("a browser with WebRTC switched off gets the picture over the socket", async (t) => {
  const { desk, context } = await setUp(t);
  await context.addInitScript(() => delete window.RTCPeerConnection);
  const viewer = await watch(context, desk);
  await viewer.shows(FIRST);
  await (await details(viewer, "WebSocket")).getByText("WebRTC is switched off").waitFor();
});

test("a lowered quality is shown in the strip and explained", async (t) => {
  const { desk, context } = await setUp(t);
  // When to lower is the server's rule, with tests of its own. Here its verdict is rewritten.
  await context.routeWebSocket(/socket/, (socket) => {
    socket.connectToServer().onMessage((message) => {
      socket.send(message.replace?.('"active":"sharp"', '"active":"steady"') ?? message);
    });
  });
  const { page } = await watch(context, desk);
  await sees(page, "LIVE");
  await strip(page).getByText("Screen · Steady ⚠").waitFor();
  await sees(
    page,
    "Lowered to Steady — the connection is slow. It will go back to Sharp on its own.",
  );
  await inspect(page, "lowered");
});
