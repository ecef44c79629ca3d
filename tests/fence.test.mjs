// A hand-written client that ignores the page's rules, against the real server, node and browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import WebSocket from "ws";
import {
  defer,
  launchChromium,
  playwrightAgent,
  postOffer,
  serveSite,
  until,
  up,
} from "./support/index.mjs";

/** Notes what reaches it. */
const PAGE = `<!doctype html><body style="margin:0;height:100vh"><script>
  const seen = [];
  for (const type of ["mousedown", "mouseup", "keydown", "keyup"]) {
    addEventListener(type, (event) => seen.push(type + " " + (event.key ?? event.clientX)));
  }
</script>`;

const input = (input, id) => ({ type: "input", input, id });
const move = (x) => input({ type: "move", x, y: 0.5, modifiers: 0 });
const both = (make) => [true, false].map(make).map((made) => input(made));
const click = (x) =>
  both((down) => ({ type: "button", x, y: 0.5, button: "left", down, clicks: 1, modifiers: 0 }));
const press = (key) =>
  both((down) => ({
    type: "key",
    down,
    key,
    code: `Key${key.toUpperCase()}`,
    key_code: key.toUpperCase().charCodeAt(0),
    location: 0,
    repeat: false,
    modifiers: 0,
    text: down ? key : null,
    mac: false,
  }));

/** A bare WebRTC connection. `exchange` turns its offer into an answer. */
async function connect(browser, exchange) {
  const page = await browser.newPage();
  const offer = await page.evaluate(async () => {
    window.peer = new RTCPeerConnection();
    peer.addTransceiver("video", { direction: "recvonly" });
    window.channel = peer.createDataChannel("deskside");
    window.heard = [];
    channel.onmessage = ({ data }) => heard.push(JSON.parse(data));
    await peer.setLocalDescription();
    return peer.localDescription.sdp;
  });
  const sdp = await exchange(offer);
  await page.evaluate((sdp) => peer.setRemoteDescription({ type: "answer", sdp }), sdp);
  await until("the data channel", () => page.evaluate(() => channel.readyState === "open"));

  let lastId = 0;
  const heard = () => page.evaluate(() => window.heard);
  const send = (messages) =>
    page.evaluate(
      (lines) => {
        for (const line of lines.split("\n")) channel.send(line);
      },
      messages.map((message) => JSON.stringify(message)).join("\n"),
    );
  /** Sends the messages, and waits for the node's answer to one more after them. */
  async function sendUntil(type, last, messages) {
    const id = ++lastId;
    await send([...messages, { ...last, id }]);
    await until(type, async () => (await heard()).some((m) => m.type === type && m.id === id));
  }
  return {
    heard,
    attempt: (messages) => sendUntil("pong", { type: "ping" }, messages),
    drive: (messages, last = move(0.5)) => sendUntil("done", last, messages),
  };
}

async function connectAsPage(t, browser, desk) {
  const opened = await desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const path = `/api/v1/sessions/${opened.id}/socket?ticket=${opened.ticket}`;
  const socket = new WebSocket(desk.url.replace("http", "ws") + path);
  defer(t, () => socket.terminate());
  const told = [];
  socket.on("message", (data) => told.push(JSON.parse(data)));
  const last = (type) => told.findLast((message) => message.type === type);
  await until("the first view", () => last("view"));
  const client = await connect(browser, async (sdp) => {
    socket.send(JSON.stringify({ type: "offer", sdp, quality: "steady" }));
    return (await until("the answer", () => last("answer"))).sdp;
  });
  async function ask(type, mode) {
    socket.send(JSON.stringify({ type }));
    await until(`control to be ${mode}`, () => last("view").view.control.mode.type === mode);
  }
  return {
    ...client,
    take: () => ask("take-control", "yours"),
    give: () => ask("give-back", "free"),
  };
}

test("only the holder of the grant reaches the page", async (t) => {
  const [desk, site, browser] = await Promise.all([
    up(t),
    serveSite(t, { "/": PAGE }),
    launchChromium(t),
  ]);
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.url);
  const seen = () => agent.page.evaluate("seen.splice(0)");
  const count = async (name, labels) => (await desk.metrics()).sum(`deskside_${name}`, labels);
  const dropped = (why) => count("sfu_inputs_dropped_total", { why });

  const first = await connectAsPage(t, browser, desk);
  const second = await connectAsPage(t, browser, desk);
  const player = await connect(browser, async (sdp) =>
    (await postOffer(desk, sdp, { quality: "steady" })).text(),
  );
  const mischief = [
    ...click(0.75),
    ...press("x"),
    input({ type: "navigate", url: `${site.url}/elsewhere` }),
    { type: "sync" },
  ];
  const forgeries = [1, 2, 3].flatMap((epoch) => [
    { ...click(0.75)[0], epoch },
    { type: "viewer", viewer: desk.agent.id, epoch, message: click(0.75)[0] },
  ]);

  await t.test("a watcher, a WHEP player and a former controller change nothing", async () => {
    await first.attempt(mischief);
    assert.equal(await dropped("no-grant"), mischief.length);

    await first.take();
    await second.attempt([...mischief, ...forgeries]);
    await player.attempt([...mischief, ...forgeries]);
    await first.drive([...forgeries, ...click(0.25)]);

    await second.take();
    await first.attempt(mischief);
    await second.drive(press("b"));
    await second.give();
    await second.attempt(mischief);

    assert.equal(agent.page.url(), `${site.url}/`);
    assert.deepEqual(await seen(), ["mousedown 320", "mouseup 320", "keydown b", "keyup b"]);
    assert.equal(await dropped("no-grant"), 5 * mischief.length);
    assert.equal(await dropped("names-epoch"), 3 * forgeries.length);
    assert.deepEqual(await player.heard(), [{ type: "pong", id: 1 }]);
  });

  await t.test("a flood of moves stops no click, and fast typing arrives whole", async () => {
    const flood = Array.from({ length: 3000 }, (_, n) => move(n / 3000));
    const letters = Array.from({ length: 1000 }, (_, n) => "abcdefg"[n % 7]);
    await first.take();
    // A key goes last, because a page that is this far behind is spared moves.
    const presses = letters.flatMap(press);
    await first.drive([...flood, ...click(0.5), ...flood, ...presses.slice(0, -1)], presses.at(-1));
    await first.give();

    const keys = letters.flatMap((key) => [`keydown ${key}`, `keyup ${key}`]);
    assert.deepEqual(await seen(), ["mousedown 640", "mouseup 640", ...keys]);
    assert.ok((await count("sfu_inputs_merged_total")) > 0);
  });
});
