// Viewers with no WebRTC flags, on the networks that people have. Each test has a namespace.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import {
  anotherHost,
  card,
  defer,
  FIRST,
  launchChromium,
  playwrightAgent,
  scene,
  testInNamespace,
  up,
  watch,
  whep,
} from "./support/index.mjs";
import { details } from "./support/routes.mjs";

const PLAIN = { webrtcFlags: false };

/** Opens the links that `up` printed, as a person would. */
async function followLinks(chromium, desk) {
  const context = await chromium.newContext();
  await (await context.newPage()).goto(desk.login_url);
  return watch(context, desk);
}

testInNamespace(
  import.meta,
  "a Chromium with no flags plays on the default settings",
  async (t) => {
    const { desk, chromium } = await scene(t, { listen: null, viewers: PLAIN });
    assert.equal(desk.url, "http://127.0.0.1:7420");
    await (await followLinks(chromium, desk)).shows(FIRST, { width: 1280 });
  },
);

testInNamespace(import.meta, "a server on 0.0.0.0 hands out addresses that work", async (t) => {
  const { address, prefix } = await anotherHost(t);
  const desk = await up(t, { listen: "0.0.0.0:0", prefix });
  for (const url of [desk.url, desk.login_url, desk.agent.watch_url, desk.agent.cdp_url]) {
    assert.equal(new URL(url).hostname, address);
  }
  await (await playwrightAgent(t, desk)).page.setContent(card(FIRST));
  const chromium = await launchChromium(t, PLAIN);
  await (await followLinks(chromium, desk)).shows(FIRST);

  const player = await whep(t, chromium, desk);
  await player.shows(FIRST);
  const candidates = [...player.answer.matchAll(/^a=candidate:(?:\S+ ){4}(\S+)/gm)];
  assert.deepEqual(new Set(candidates.map((match) => match[1])), new Set([address]));
});

testInNamespace(
  import.meta,
  "a viewer who cannot reach the media port on loopback is told the setting",
  async (t) => {
    const { prefix } = await anotherHost(t);
    const settings = { media_listen: "127.0.0.1:0" };
    const desk = await up(t, { listen: "0.0.0.0:0", prefix, settings });
    const viewer = await followLinks(await launchChromium(t, PLAIN), desk);
    await (await details(viewer, "WebSocket")).getByText(/media_listen/).waitFor();
  },
);

/** Passes TCP on 8080 to Deskside's loopback port, as nginx or `ssh -L` would. */
async function tcpProxy(t) {
  const proxy = createServer((client) => {
    const server = connect(7420, "127.0.0.1");
    client.pipe(server).pipe(client);
    for (const end of [client, server]) {
      end.on("error", () => [client.destroy(), server.destroy()]).unref();
    }
  });
  await once(proxy.listen(8080), "listening");
  defer(t, () => proxy.close());
}

testInNamespace(import.meta, "behind a reverse proxy, video goes by its own port", async (t) => {
  await tcpProxy(t);
  const public_url = "http://192.0.2.1:8080";
  const { desk, chromium } = await scene(t, {
    listen: null,
    settings: { public_url, media_listen: "0.0.0.0:7420" },
    viewers: PLAIN,
  });
  assert.equal(desk.url, public_url);
  const viewer = await followLinks(chromium, desk);
  await viewer.shows(FIRST);
  await details(viewer, "Direct, over UDP");
});
