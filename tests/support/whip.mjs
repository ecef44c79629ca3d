import assert from "node:assert/strict";
import { defer } from "./scope.mjs";
import { trackPeers } from "./viewer.mjs";
import { until } from "./wait.mjs";

export function addExternalScreen(desk, name = "Studio") {
  return desk.api(`agents/${desk.agent.id}/external-screens`, { json: { name } });
}

/**
 * Publishes audio and a 960 by 540 test card from a Chromium page. `layers` are its simulcast
 * encodings. `present` rewrites the offer for the server, and `read` the answer for the page.
 */
export async function whip(
  scope,
  browser,
  desk,
  screen,
  colours,
  { layers, present = String, read = String } = {},
) {
  const page = await browser.newPage();
  defer(scope, () => page.close());
  await page.evaluate(trackPeers);
  const paint = (colours) => page.evaluate((card) => Object.assign(window, { card }) && 0, colours);
  await paint(colours);
  const offer = await page.evaluate(async (sendEncodings) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 960, height: 540 });
    const pen = canvas.getContext("2d");
    setInterval(() => {
      window.card.forEach((colour, n) => {
        pen.fillStyle = `rgb(${colour})`;
        pen.fillRect((n % 2) * 480, (n >> 1) * 270, 480, 270);
      });
    }, 200);
    const [track] = canvas.captureStream().getTracks();
    track.contentHint = "detail";
    const peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" });
    peer.addTransceiver("audio", { direction: "sendonly" });
    peer.addTransceiver(track, { direction: "sendonly", sendEncodings });
    await peer.setLocalDescription();
    return peer.localDescription.sdp;
  }, layers);
  const response = await desk.fetch(screen.whip_url, {
    method: "POST",
    token: screen.token,
    headers: { "content-type": "application/sdp" },
    body: present(offer),
  });
  const answer = await response.text();
  assert.equal(response.status, 201, answer);
  await accept(page, read(answer));
  const { headers } = response;
  const stop = () => desk.fetch(headers.get("location"), { method: "DELETE", token: screen.token });
  return { page, answer, headers, paint, stop };
}

function accept(page, sdp) {
  const set = (sdp) => window.testPeers[0].setRemoteDescription({ type: "answer", sdp });
  return page.evaluate(set, sdp);
}

/** Restarts the ICE of a WHIP or WHEP page by PATCH, and waits until the new session is in use. */
export async function restartIce(desk, { page, answer, headers }, token) {
  const offer = await page.evaluate(async () => {
    window.testPeers[0].restartIce();
    await window.testPeers[0].setLocalDescription();
    return window.testPeers[0].localDescription.sdp;
  });
  const line = (sdp, name) => sdp.match(new RegExp(`^a=${name}:.*`, "m"))[0];
  const response = await desk.fetch(headers.get("location"), {
    method: "PATCH",
    token,
    headers: { "content-type": "application/trickle-ice-sdpfrag", "if-match": "*" },
    body: `${line(offer, "ice-ufrag")}\r\n${line(offer, "ice-pwd")}\r\n`,
  });
  const fragment = await response.text();
  assert.equal(response.status, 200, fragment);
  assert.notEqual(response.headers.get("etag"), headers.get("etag"));
  await accept(
    page,
    answer.replace(/^a=(ice-ufrag|ice-pwd):.*/gm, (_, name) => line(fragment, name)),
  );
  const ufrag = line(fragment, "ice-ufrag").split(":")[1];
  await until("the new ICE session to carry the connection", () =>
    page.evaluate(async (ufrag) => {
      const report = await window.testPeers[0].getStats();
      const transport = [...report.values()].find(({ type }) => type === "transport");
      const pair = report.get(transport.selectedCandidatePairId);
      return (
        pair.state === "succeeded" && report.get(pair.remoteCandidateId).usernameFragment === ufrag
      );
    }, ufrag),
  );
}
