// What the node puts in a recording, read back with FFmpeg, Tesseract and browsers.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { barePage } from "./support/bare-page.mjs";
import { click, serveOpenSite, watchWithChannel } from "./support/driving.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import {
  defer,
  findProgram,
  launchChromium,
  playwrightAgent,
  serveSite,
  signIn,
  until,
  up,
} from "./support/index.mjs";
import { download, ocr, probe, readCast, readVideo } from "./support/ocr.mjs";
import { openTerminal } from "./support/terminal.mjs";

/** A key by its shape, and one that OCR reads well. */
const key = (word) => `sk-${word}-${"x".repeat(20)}`;
const STYLE = "<style>*{font:24px DejaVu Sans}p{margin:8px}input{width:330px;margin:4px}</style>";

const SIGN_IN = `${STYLE}<body style="margin:0;height:3000px"><div style="height:500px"></div>
<p>Quarterly invoices</p>
<input id="a" type="password"><input id="b" value="Northwind"><input id="c"><br>
<label>Kennwort <input value="walrus"></label><input autocomplete="one-time-code" value="badger">
<select><option>${key("heron")}</select>
<p id="echo">Nothing yet</p>
<p style="white-space:pre">Above the key\n${key("falcon")}\nBelow the key</p>
<p><b>sk-</b>otter-<i>${"x".repeat(20)}</i></p>
<div id="host"></div>
<iframe src="/near" width="560" height="90" style="padding:20px"></iframe>
<iframe id="far" width="700" height="220" style="transform:scale(0.8)"></iframe>
<script>
  far.src = location.origin.replace("127.0.0.1", "localhost") + "/far";
  host.attachShadow({ mode: "closed" }).innerHTML =
    '<p style="font-size:24px">${key("lizard")}</p><input name="pin" value="gopher" style="font-size:24px">';
  a.oninput = () => (echo.textContent = "You typed " + a.value.toUpperCase());
  document.body.append("\\ud83d");
  scrollTo(0, 500);
</script>`;
const NEAR = `${STYLE}<p>Nearby frame</p><p>${key("beaver")}</p>`;
const FAR = `${STYLE}<p>Distant frame</p><p>${key("jaguar")}</p><p id="echo"></p><input id="d">`;
const PLANTED = "walrus badger heron falcon otter lizard gopher beaver jaguar".split(" ");

const only = (desk) =>
  until("a recording", async () => (await desk.api("recordings")).items.find((it) => it.bytes));

const ended = (desk, id) =>
  until("the recording to end", async () => {
    const recording = await desk.api(`recordings/${id}`);
    return recording.state !== "recording" && recording;
  });

/** Waits until the recording's last frame shows this. */
const shows = (t, desk, id, pattern) =>
  until(`${pattern} in the recording`, async () => {
    assert.match((await readVideo(t, await download(t, desk, id))).at(-1), pattern);
    return true;
  });

/** What a browser's own player makes of a file: its length, and its grey at the end and at `earlier`. */
async function play(page, url, earlier) {
  await page.goto(url);
  return page.evaluate(async (earlier) => {
    const video = Object.assign(document.createElement("video"), { src: "/file", preload: "auto" });
    const next = (type) =>
      new Promise((resolve, reject) => {
        video.addEventListener(type, resolve, { once: true });
        video.onerror = () => reject(new Error(video.error.message));
      });
    await next("canplaythrough");
    const greys = [];
    for (const time of [video.duration - 0.5, earlier]) {
      video.currentTime = time;
      await next("seeked");
      const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
      context.drawImage(video, 0, 0);
      greys.push(context.getImageData(2, 2, 1, 1).data[0] > 128 ? "light" : "dark");
    }
    return { seconds: video.duration, greys };
  }, earlier);
}

test("a screen's recording shows the page and the watermark, and masks every secret", async (t) => {
  const site = await serveOpenSite(t, { "/": SIGN_IN, "/near": NEAR, "/far": FAR });
  const desk = await up(t);
  const { page, context } = await playwrightAgent(t, desk);
  await page.goto(site.url);
  const bare = await ocr(await page.screenshot());
  for (const word of PLANTED) assert.match(bare, new RegExp(word, "i"), "OCR can read it unmasked");

  const chromium = await launchChromium(t);
  const viewer = await watchWithChannel(t, chromium, desk);
  const person = await viewer.takeOver();
  const { id, session_id: session } = await only(desk);
  const type = async (field, text) =>
    viewer.apply(...click(...(await site.middle("/", field))), {
      type: "text",
      text,
      secret: false,
    });
  await shows(t, desk, id, /Northwind/);
  await type("a", "marmalade");
  await type("c", "pelican");
  await site.has("/", "[a.value, c.value]", ["marmalade", "pelican"]);
  await site.read("/far", "echo.textContent = 'marmalade'");
  await site.read("/", "a.type = 'text'; c.value += ' crossing'; b.value = 'Southwind'");
  await shows(t, desk, id, /Southwind/);
  await site.read("/", "c.value = 'Finished'");
  await site.read("/far", "d.focus()");
  // The page hears of it from the browser, which sends text to the frame that it knows to have the focus.
  await site.has("/", "document.activeElement.localName", "iframe");
  await viewer.apply({ type: "text", text: "flamingo", secret: false });
  await site.has("/far", "d.value", "flamingo");
  await shows(t, desk, id, /Finished/);
  const finishedAt = (await probe(await download(t, desk, id))).seconds - 0.5;
  await person.giveBack();

  // A phone's page is zoomed out, and has another size.
  const cdp = await context.newCDPSession(page);
  const phone = { width: 700, height: 700, deviceScaleFactor: 2, mobile: true };
  await cdp.send("Emulation.setDeviceMetricsOverride", phone);
  await page.setContent(`<body style="font:40px DejaVu Sans;padding:200px 40px">
    <p>Small screen</p><p>${key("falcon")}</p>`);
  await shows(t, desk, id, /Small screen/);
  await desk.api(`sessions/${session}`, { method: "DELETE" });

  const recording = await ended(desk, id);
  assert.deepEqual([recording.state, recording.why], ["saved", null]);
  const file = await download(t, desk, id);
  const { codec, frames, seconds } = await probe(file);
  assert.deepEqual([codec, seconds * 1000], ["h264", recording.duration_ms]);
  assert.ok(frames <= seconds);
  const texts = await readVideo(t, file);
  for (const text of texts) {
    assert.match(text, new RegExp(`DESKSIDE.*LIVE VIEW.*${desk.agent.name}`, "i"));
    assert.doesNotMatch(
      text,
      new RegExp([...PLANTED, "xxx|marmal|pelican|flamingo"].join("|"), "i"),
    );
  }
  const signIn = texts.findLast((text) => text.includes("Finished"));
  for (const words of [
    "Quarterly invoices",
    "Above the key",
    "Below the key",
    "Nearby",
    "Distant",
  ]) {
    assert.match(signIn, new RegExp(words));
  }

  const bytes = await readFile(file);
  const player = await serveSite(t, {
    "/": "<title>Player</title>",
    "/file"({ headers }, response) {
      const from = Number(headers.range?.match(/\d+/) ?? 0);
      response.writeHead(206, {
        "content-type": "video/mp4",
        "content-length": bytes.length - from,
        "content-range": `bytes ${from}-${bytes.length - 1}/${bytes.length}`,
      });
      response.end(bytes.subarray(from));
    },
  });
  const { launch } = await import("puppeteer-core");
  const executablePath = findProgram(process.env.DESKSIDE_TEST_FIREFOX, "firefox-esr", "firefox");
  const firefox = await launch({ browser: "firefox", executablePath, timeout: 90_000 });
  defer(t, () => firefox.close());
  for (const browser of [chromium, firefox]) {
    const played = await play(await browser.newPage(), player.url, finishedAt);
    assert.deepEqual(played, { seconds, greys: ["dark", "light"] });
  }
});

test("a recording that nobody watches follows the page, and plays after its node is killed", async (t) => {
  const site = await serveOpenSite(t, { "/": `${STYLE}<p id="words">First words</p>` });
  const server = await serve(t);
  const node = await enrolNode(t, server, { name: "Basement" });
  const desk = asAgent(server, await addAgent(server, { name: "Clerk", node_id: node.id }));
  await (await playwrightAgent(t, desk)).page.goto(site.url);
  await (await barePage(desk)).take();
  const { id } = await only(desk);
  await shows(t, desk, id, /First words/);
  await site.read("/", "words.textContent = 'Last words'");
  await shows(t, desk, id, /Last words/);
  await node.process.stop("SIGKILL");

  const file = await download(t, desk, id);
  assert.ok((await probe(file)).frames >= 2);
  assert.match((await readVideo(t, file)).at(-1), /Last words.*LIVE VIEW.*Clerk.*Basement/);
});

test("a terminal's recording begins with its screen, and has its output but no key", async (t) => {
  const desk = await up(t);
  const terminal = await openTerminal(await signIn(t, await launchChromium(t), desk), desk);
  await terminal.waits();
  await terminal.takeOver();
  const { id, session_id: session } = await only(desk);
  const { privateKey } = generateKeyPairSync("ed25519");
  const pem = privateKey.export({ type: "pkcs8", format: "pem" });
  const token = `ghp_${"zqzq".repeat(40)}`;

  // It is longer than a row, so the shell wraps it as it is typed.
  await terminal.page.keyboard.type(`echo ${token}\n`);
  await terminal.run(`printf -- '${pem.replaceAll("\n", "\\n")}'; echo one$((1 + 1))`);
  await terminal.shows(/one2/);
  await terminal.run("stty -echo; echo ready$((1 + 2)); read unseen; stty echo");
  await terminal.shows(/ready3/);
  await terminal.run("marmalade");
  await terminal.waits();
  await terminal.page.setViewportSize({ width: 900, height: 600 });
  await terminal.run("echo last$((2 + 2))");
  const read = async () => readCast(await download(t, desk, id));
  await until("the last line and a resize", async () => {
    const { events, output } = await read();
    return output.includes("last4") && events.some(([, kind]) => kind === "r");
  });
  await desk.api(`sessions/${session}`, { method: "DELETE" });
  assert.equal((await ended(desk, id)).state, "saved");

  const { header, events, output } = await read();
  assert.equal(header.version, 2);
  assert.match(header.title, /LIVE VIEW/);
  assert.deepEqual(new Set(events.map(([, kind]) => kind)), new Set(["o", "r"]));
  assert.match(output, /[$#].*echo \*{4}.*one2.*ready3.*last4/s);
  assert.doesNotMatch(output, /zq|marmalade/);
  assert.ok(!output.includes(pem.split("\n")[1].slice(-12)));
});
