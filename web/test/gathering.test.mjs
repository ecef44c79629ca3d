// The order of a browser's candidates cannot be chosen, so these tests play its part.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { source } from "./source.mjs";

const { Peer } = await source("computer/route/peer.ts");

const UDP = "candidate:1 1 udp 2113937151 a.local 50000 typ host generation 0";
const FIREFOX_UDP = "candidate:0 1 UDP 2122252543 a.local 50000 typ host";
const TCP = "candidate:2 1 tcp 1509959935 a.local 9 typ host tcptype active";
const RELAY = "candidate:3 1 udp 16785407 192.0.2.2 60000 typ relay raddr 192.0.2.1 rport 40000";

/** A peer that has made its offer. `gather` resolves to how many answers ICE has been given. */
async function offered(t, iceServers = []) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const connection = {
    addTransceiver: () => ({ receiver: {} }),
    createDataChannel: () => ({}),
    createOffer: async () => ({ sdp: "" }),
    getConfiguration: () => ({ iceServers }),
    setLocalDescription() {},
    setRemoteDescription: t.mock.fn(),
  };
  globalThis.MediaStream = Object;
  globalThis.RTCPeerConnection = new Proxy(Object, { construct: () => connection });
  const reports = [];
  const peer = new Peer(iceServers, ({ type }) => reports.push(type));
  await peer.offer();
  async function gather(...lines) {
    for (const line of lines) connection.onicecandidate({ candidate: line && { candidate: line } });
    await settled();
    assert.deepEqual(
      reports,
      connection.setRemoteDescription.mock.calls.map(() => "path-sought"),
    );
    return reports.length;
  }
  return { peer, gather };
}

for (const [name, last] of [
  ["Chromium's UDP address", UDP],
  ["Firefox's UDP address", FIREFOX_UDP],
  ["the end of gathering", null],
]) {
  test(`another kind of address does not start ICE's checks, and ${name} does`, async (t) => {
    const { peer, gather } = await offered(t);
    peer.accept("answer");
    assert.equal(await gather(RELAY, TCP), 0);
    assert.equal(await gather(last), 1);
  });
}

test("an answer after the UDP address does not wait, and a restart waits for a new one", async (t) => {
  const { peer, gather } = await offered(t);
  await gather(UDP);
  peer.accept("answer");
  assert.equal(await gather(), 1);
  await peer.restart();
  peer.accept({ ufrag: "u", password: "p", candidates: [] });
  assert.equal(await gather(RELAY), 1);
  assert.equal(await gather(UDP), 2);
});

test("with TURN, the checks leave 250 ms for TCP, unless the gathering ends", async (t) => {
  const { peer, gather } = await offered(t, [{ urls: ["turn:192.0.2.2"] }]);
  peer.accept("answer");
  await gather(UDP, RELAY);
  t.mock.timers.tick(249);
  assert.equal(await gather(), 0);
  t.mock.timers.tick(1);
  assert.equal(await gather(), 1);
  await peer.restart();
  peer.accept("answer");
  assert.equal(await gather(UDP, RELAY, null), 2);
});

test("with no UDP address, the checks start 1 s after the answer", async (t) => {
  const { peer, gather } = await offered(t);
  t.mock.timers.tick(5000);
  peer.accept("answer");
  t.mock.timers.tick(999);
  assert.equal(await gather(RELAY), 0);
  t.mock.timers.tick(1);
  assert.equal(await gather(), 1);
});
