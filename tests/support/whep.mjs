import assert from "node:assert/strict";
import { defer } from "./scope.mjs";
import { trackPeers, Viewer } from "./viewer.mjs";

export function postOffer(desk, sdp, { quality, node, ...init } = {}) {
  const query = new URLSearchParams({ ...(quality && { quality }), ...(node && { node }) });
  return desk.fetch(`/api/v1/agents/${desk.agent.id}/whep?${query}`, {
    method: "POST",
    headers: { "content-type": "application/sdp" },
    body: sdp,
    ...init,
  });
}

/**
 * A page with a bare player, and its offer. `codecs` is a pattern over "mime type, fmtp line", and
 * `edit` rewrites the offer before the player takes it as its own. `kinds` are its sections.
 */
export async function makeOffer(
  scope,
  browser,
  { codecs = "", edit = (sdp) => sdp, kinds = ["video"], bundlePolicy } = {},
) {
  const page = await browser.newPage();
  defer(scope, () => page.close());
  await page.setContent("<video autoplay muted></video>");
  await page.evaluate(trackPeers);
  const draft = await page.evaluate(
    async ({ codecs, kinds, bundlePolicy }) => {
      const peer = new RTCPeerConnection({ bundlePolicy });
      peer.ontrack = ({ track }) => {
        if (track.kind !== "video") return;
        document.querySelector("video").srcObject = new MediaStream([track]);
      };
      const wanted = (codec) => new RegExp(codecs).test(`${codec.mimeType} ${codec.sdpFmtpLine}`);
      const sections = kinds.map((kind) => peer.addTransceiver(kind, { direction: "recvonly" }));
      sections[kinds.indexOf("video")].setCodecPreferences(
        RTCRtpReceiver.getCapabilities("video").codecs.filter(wanted),
      );
      return (await peer.createOffer()).sdp;
    },
    { codecs, kinds, bundlePolicy },
  );
  const offer = edit(draft);
  await page.evaluate(
    (sdp) => window.testPeers[0].setLocalDescription({ type: "offer", sdp }),
    offer,
  );
  return { page, offer };
}

/**
 * Plays the agent's screen over WHEP. `present` rewrites the offer for the server alone. The viewer
 * also has the `answer`, its `headers`, and `leave()`.
 */
export async function whep(
  scope,
  browser,
  desk,
  { quality, node, present = (sdp) => sdp, ...options } = {},
) {
  const { page, offer } = await makeOffer(scope, browser, options);
  const response = await postOffer(desk, present(offer), { quality, node });
  const answer = await response.text();
  assert.equal(response.status, 201, answer);
  await page.evaluate(
    (sdp) => window.testPeers[0].setRemoteDescription({ type: "answer", sdp }),
    answer,
  );
  const leave = () => desk.fetch(response.headers.get("location"), { method: "DELETE" });
  return Object.assign(new Viewer(page), { offer, answer, headers: response.headers, leave });
}
