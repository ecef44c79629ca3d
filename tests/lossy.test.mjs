// The node's way to the server, and the viewer's, on poor links. Each test has a namespace.
import assert from "node:assert/strict";
import { takeOver } from "./support/control.mjs";
import {
  anotherHost,
  blockUdp,
  card,
  FIRST,
  launchChromium,
  playwrightAgent,
  SECOND,
  shell,
  signIn,
  THIRD,
  testInNamespace,
  until,
  up,
  watch,
} from "./support/index.mjs";
import { PATIENCE_MS } from "./support/wait.mjs";

const PORT = 7420;

/**
 * Deskside on a host of its own, where only the node's traffic crosses loopback. `onServer` runs a
 * command there.
 */
async function farDesk(t) {
  const { address, prefix } = await anotherHost(t);
  const desk = await up(t, { listen: `${address}:${PORT}`, prefix });
  const { page } = await playwrightAgent(t, desk);
  await page.setContent(card(FIRST));
  const context = await signIn(t, await launchChromium(t, { webrtcFlags: false }), desk);
  return {
    desk,
    page,
    open: () => watch(context, desk),
    paint: (colours) => page.evaluate((colours) => window.paint(colours), colours),
    metric: async (name, labels) => (await desk.metrics()).sum(`deskside_${name}`, labels),
    onServer: (script) => shell(script, prefix),
  };
}

const dropFromNode = (match = "") => `nft add table inet poor
  nft add chain inet poor input '{ type filter hook input priority 0; }'
  nft add rule inet poor input iif lo meta l4proto udp ${match} drop`;

/** Runs in the page: fresh noise in its middle, so that every frame takes many packets. */
function flicker() {
  const canvas = document.body.appendChild(document.createElement("canvas"));
  canvas.style.cssText = "position: fixed; left: 40%; top: 10%";
  const context = canvas.getContext("2d");
  const image = context.createImageData(200, 150);
  window.flickering = setInterval(() => {
    for (let n = 0; n < image.data.length; n++) image.data[n] = Math.random() * 256;
    context.putImageData(image, 0, 0);
  }, 125);
}

testInNamespace(import.meta, "at 10% loss on both legs the picture recovers", async (t) => {
  const { page, open, paint, metric, onServer } = await farDesk(t);
  const viewer = await open();
  await viewer.shows(FIRST);
  const tenth = "numgen random mod 10 0";
  blockUdp(`meta l4proto udp ${tenth}`);
  onServer(dropFromNode(tenth));
  await page.evaluate(flicker);
  await until("losses on both legs", async () => {
    return (await viewer.stats()).nackCount >= 5 && (await metric("sfu_nacks_sent_total")) >= 5;
  });
  await paint(SECOND);
  await viewer.shows(SECOND);
  // On a still page, no later frame hurries to show that the last one lost a packet.
  await page.evaluate(() => clearInterval(window.flickering));
  for (const colours of [THIRD, FIRST, SECOND]) {
    await paint(colours);
    await viewer.shows(colours);
  }
  assert.equal((await viewer.stats()).connections, 1);
});

testInNamespace(import.meta, "a weak uplink lowers what is published, and recovers", async (t) => {
  const { page, open, paint, metric, onServer } = await farDesk(t);
  const viewer = await open();
  await viewer.shows(FIRST);
  onServer(`tc qdisc add dev lo root handle 1: htb
    tc class add dev lo parent 1: classid 1:1 htb rate 400kbit
    nft add table inet weak
    nft add chain inet weak output '{ type filter hook output priority 0; }'
    nft add rule inet weak output oif lo udp dport ${PORT} meta priority set 1:1`);
  await page.evaluate(flicker);
  await until("a limit", async () => (await metric("publishers_limited")) === 1);
  for (const colours of [SECOND, THIRD]) {
    await paint(colours);
    await viewer.shows(colours);
  }
  await until("the link's queue to drain while the page moves", () => {
    onServer("tc -s qdisc show dev lo | grep -q 'backlog 0b'");
    return true;
  });

  onServer("tc qdisc delete dev lo root");
  const lifted = async () => (await metric("publishers_limited")) === 0;
  await until("the limit to be lifted", lifted, 4 * PATIENCE_MS);
  assert.equal(await metric("publish_offers_total"), 1);
});

testInNamespace(import.meta, "a node with no UDP publishes and takes input", async (t) => {
  const { desk, page, open, paint, metric, onServer } = await farDesk(t);
  onServer(dropFromNode());
  await page.evaluate((colours) => addEventListener("click", () => window.paint(colours)), THIRD);
  const viewer = await open();
  await viewer.shows(FIRST, { width: 1280 });
  assert.equal(await metric("publishers", { route: "websocket" }), 1);
  await paint(SECOND);
  await viewer.shows(SECOND);
  const person = await takeOver(viewer);
  await person.click(0.25, 0.25);
  await person.giveBack();
  await viewer.shows(THIRD);

  // The next session does not wait for UDP again.
  const offers = await metric("publish_offers_total");
  const [{ id }] = (await desk.api("sessions")).items;
  await desk.api(`sessions/${id}`, { method: "DELETE" });
  await until("the screen to go", async () => (await metric("publishers")) === 0);
  await (await open()).shows(THIRD);
  assert.equal(await metric("publish_offers_total"), offers + 1);
});
