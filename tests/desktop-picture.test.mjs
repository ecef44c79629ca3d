// A desktop's live picture and its recording.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { takeOver } from "./support/control.mjs";
import { outside, upDesktop } from "./support/desktop.mjs";
import {
  BLUE,
  FIRST,
  findProgram,
  launchChromium,
  playwrightAgent,
  RED,
  SECOND,
  sameColours,
  serveSite,
  signIn,
  until,
  watch,
} from "./support/index.mjs";
import { download, framesOf, ocr } from "./support/ocr.mjs";

const SIZE = { width: 1280, height: 720 };
/** One in each quarter of the page, which is below the browser's toolbars. */
const points = [0.3, 0.85].flatMap((y) => [0.1, 0.9].map((x) => [x, y]));
const SECRETS = `<body style="font:32px DejaVu Sans"><p>Quarterly invoices</p>
  <p>sk-falcon-${"x".repeat(20)}</p><p>Below the key</p>`;

test("a desktop's picture", async (t) => {
  const held = [];
  const site = await serveSite(t, { "/secrets": SECRETS, "/held": (_, reply) => held.push(reply) });
  const [desk, chromium] = await Promise.all([upDesktop(t), launchChromium(t)]);
  const { page, context } = await playwrightAgent(t, desk);
  const { pid: _, ...env } = await outside(t, desk);
  const xdotool = (...args) => execFileSync(findProgram("xdotool"), args.map(String), { env });
  const total = async (name, labels) => (await desk.metrics()).sum(`deskside_${name}`, labels);
  await page.goto(site.cardUrl(FIRST));
  await page.bringToFront();
  assert.equal(await total("captures"), 0);
  const viewer = await watch(await signIn(t, chromium, desk), desk);

  await t.test("is the display's, read through shared memory, and follows changes", async () => {
    await viewer.shows(FIRST, { ...SIZE, points });
    await page.evaluate((colours) => window.paint(colours), SECOND);
    await viewer.shows(SECOND, { ...SIZE, points });
    assert.equal(await total("screencast_frames_total"), 0);
    assert.doesNotMatch(desk.process.stderr, /no shared memory|cannot capture/);
  });

  await t.test("shows the tab that the agent uses", async () => {
    const other = await context.newPage();
    await other.goto(site.cardUrl(FIRST));
    await viewer.shows(FIRST, { points });
    await page.goto(site.cardUrl([BLUE, BLUE, BLUE, BLUE]));
    await viewer.shows([BLUE, BLUE, BLUE, BLUE], { points });
    await other.close();
  });

  await t.test("has the pointer, which leaves no trail", async () => {
    // No stock pointer is red.
    await page.evaluate((colour) => {
      const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
      const brush = Object.assign(canvas.getContext("2d"), { fillStyle: `rgb(${colour})` });
      brush.fillRect(0, 0, 32, 32);
      document.body.style.cursor = `url(${canvas.toDataURL()}) 16 16, auto`;
    }, RED);
    const at = (x) => [[x / SIZE.width, 400 / SIZE.height]];
    // Chromium sets the page's pointer at a move, but not at each: some bring its own arrow back.
    let moves = 0;
    const pointAt = (x) =>
      until(`the page's pointer at ${x}`, async () => {
        xdotool("mousemove", x + (moves++ % 3), 400);
        return sameColours((await viewer.picture(at(x))).colours, [RED]);
      });
    await pointAt(320);
    await viewer.shows([BLUE], { points: at(960) });
    await pointAt(960);
    await viewer.shows([BLUE], { points: at(320) });
  });

  await t.test("is only heartbeats while nothing changes", async () => {
    const others = async () => {
      const [{ sum }, name] = [await desk.metrics(), "deskside_encoded_frames_total"];
      return sum(name) - sum(name, { kind: "heartbeat" });
    };
    await until("a heartbeat", () => total("encoded_frames_total", { kind: "heartbeat" }));
    await until("two frames in a row that are heartbeats", async () => {
      const before = await others();
      await viewer.decodes(2);
      return (await others()) === before;
    });
  });

  await t.test("is recorded with its pages masked, and says that the rest is not", async () => {
    await page.goto(`${site.url}/secrets`);
    const cdp = await context.newCDPSession(page);
    const { windowId } = await cdp.send("Browser.getWindowForTarget");
    const place = (bounds) =>
      until("the window", () => cdp.send("Browser.setWindowBounds", { windowId, bounds }));
    const maximized = await page.evaluate(() => outerWidth);
    await place({ windowState: "normal" });
    // The window manager restores it later, which would undo a move asked for meanwhile.
    await page.waitForFunction((width) => outerWidth < width, maximized);
    await place({ left: 300, top: 150, width: 900, height: 480 });
    await page.waitForFunction(() => screenY === 150);
    await until("OCR to read it live", async () =>
      /falcon/.test(await ocr(await viewer.page.screenshot())),
    );
    // A page that does not answer is covered whole, and shows again though nothing is repainted.
    await page.evaluate(() => {
      const request = new XMLHttpRequest();
      request.open("GET", "/held", false);
      setTimeout(() => request.send());
    });
    await until("the page to hang", () => held.length);
    await takeOver(viewer);
    await until("a picture", () => total("node_recorded_pictures_total", { outcome: "masked" }));
    held.pop().end();
    const [frame, text] = await until("the page in the recording", async () => {
      const { id } = (await desk.api("recordings")).items.find(({ bytes }) => bytes);
      const frame = (await framesOf(t, await download(t, desk, id))).at(-1);
      const text = await ocr(frame);
      assert.match(text, /Quarterly invoices.*Below the key/);
      return [frame, text];
    });
    assert.doesNotMatch(text, /falcon|xxx/);
    // Tesseract takes the band for part of the dark task bar, unless it stands alone.
    const crop = [
      "-v",
      "error",
      "-i",
      "-",
      "-vf",
      "crop=iw:36:0:ih-36",
      "-c:v",
      "png",
      "-f",
      "image2pipe",
      "-",
    ];
    const band = execFileSync(findProgram("ffmpeg"), crop, { input: frame });
    assert.match(await ocr(band), /Secrets outside web pages are not masked.*DESKSIDE/i);
  });

  await t.test("is not captured once nobody watches", async () => {
    assert.equal(await total("captures"), 1);
    await viewer.page.close();
    for (const { id } of (await desk.api("sessions")).items) {
      await desk.api(`sessions/${id}`, { method: "DELETE" });
    }
    await until("the capture to end", async () => (await total("captures")) === 0);
  });
});
