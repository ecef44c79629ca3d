// Players that speak WHEP, and the offers that other browsers make.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import {
  defer,
  FIRST,
  makeOffer,
  postOffer,
  restartIce,
  SECOND,
  scene,
  until,
  whep,
} from "./support/index.mjs";

test("WHEP players share one session, each at the quality that it asks for", async (t) => {
  const { desk, chromium, paint } = await scene(t);
  const sharp = await whep(t, chromium, desk);
  const steady = await whep(t, chromium, desk, { quality: "steady" });
  await sharp.shows(FIRST, { width: 1280 });
  await steady.shows(FIRST, { width: 800 });
  const { items } = await desk.api("sessions");
  assert.deepEqual(
    items.map((session) => [session.open_reason, session.state]),
    [["whep", "live"]],
  );

  assert.ok((await sharp.leave()).ok);
  assert.equal((await sharp.leave()).status, 404);
  await until("one viewer", async () => (await desk.metrics()).sum("deskside_sfu_viewers") === 1);
  await paint(SECOND);
  await steady.shows(SECOND);
});

/** The payload types and profiles that each lists, best first. A Chromium stands in for them. */
const OFFERS = {
  "baseline alone": [[102, "42001f", 1]],
  Firefox: [
    [126, "42e01f", 1],
    [97, "42e01f", 0],
  ],
  Safari: [
    [96, "640c1f", 1],
    [98, "42e01f", 1],
  ],
};

/** Rewrites an offer to list only `formats`, each with a resend type after it. */
function listing(formats) {
  const lines = formats.flatMap(([type, profile, mode]) => [
    `a=rtpmap:${type} H264/90000`,
    ...["nack", "nack pli", "ccm fir"].map((feedback) => `a=rtcp-fb:${type} ${feedback}`),
    `a=fmtp:${type} level-asymmetry-allowed=1;packetization-mode=${mode};profile-level-id=${profile}`,
    `a=rtpmap:${type + 1} rtx/90000`,
    `a=fmtp:${type + 1} apt=${type}`,
  ]);
  const types = formats.flatMap(([type]) => [type, type + 1]).join(" ");
  return (sdp) =>
    sdp
      .replace(/^a=(rtpmap|rtcp-fb|fmtp):.*\r\n/gm, "")
      .replace(/^(m=video \S+ \S+).*/m, `$1 ${types}`)
      .concat(lines.join("\r\n"), "\r\n");
}

test("video plays on the payload type and profile that the viewer offers", async (t) => {
  const { desk, chromium } = await scene(t);
  for (const [name, formats] of Object.entries(OFFERS)) {
    await t.test(name, async (t) => {
      // Chromium has no High profile to list, so only the server sees that one.
      const edit = listing(formats.filter(([, profile]) => profile.startsWith("42")));
      const viewer = await whep(t, chromium, desk, { edit, present: listing(formats) });
      await viewer.shows(FIRST, { width: 1280 });
      const { codec } = await viewer.stats();
      const [, profile, mode] = formats.find(([type]) => type === codec.payloadType);
      assert.equal(mode, 1);
      assert.match(codec.sdpFmtpLine, new RegExp(`profile-level-id=${profile.slice(0, 4)}`));
    });
  }
});

test("an offer with no H.264 is told so, and opens no session", async (t) => {
  const { desk, chromium } = await scene(t);
  const { offer } = await makeOffer(t, chromium, { codecs: "VP8" });
  const problem = await (await postOffer(desk, offer)).json();
  assert.equal(problem.code, "no-h264");
  assert.match(problem.detail, /H\.264/);
  const { items } = await desk.api("sessions");
  assert.deepEqual(
    items.filter((session) => session.state !== "ended"),
    [],
  );
});

test("a player that also asks for audio gets the video, in any order and bundling", async (t) => {
  const { desk, chromium } = await scene(t);
  for (const order of ["audio video", "video audio"]) {
    for (const bundlePolicy of ["balanced", "max-bundle"]) {
      await t.test(`${order}, ${bundlePolicy}`, async (t) => {
        const viewer = await whep(t, chromium, desk, { kinds: order.split(" "), bundlePolicy });
        await viewer.shows(FIRST);
        assert.ok((await viewer.leave()).ok);
      });
    }
  }
});

test("a player restarts ICE, and its picture goes on over the new session", async (t) => {
  const { desk, chromium, paint } = await scene(t);
  const viewer = await whep(t, chromium, desk);
  await viewer.shows(FIRST);
  await restartIce(desk, viewer, desk.token);
  await paint(SECOND);
  await viewer.shows(SECOND);
  assert.equal((await viewer.stats()).connections, 1);
});

test("a player on another origin joins and leaves with a token", async (t) => {
  const { desk, chromium } = await scene(t);
  const site = createServer((_, response) => response.end("player"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  defer(t, () => void site.close().closeAllConnections());
  const { offer } = await makeOffer(t, chromium);
  const page = await chromium.newPage();
  await page.goto(`http://127.0.0.1:${site.address().port}`);
  const url = `${desk.url}/api/v1/agents/${desk.agent.id}/whep`;
  const statuses = await page.evaluate(
    async ({ url, token, body }) => {
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/sdp" };
      const joined = await fetch(url, { method: "POST", headers, body });
      const place = new URL(joined.headers.get("location"), url);
      return [joined.status, (await fetch(place, { method: "DELETE", headers })).status];
    },
    { url, token: desk.token, body: offer },
  );
  assert.deepEqual(statuses, [201, 200]);
});
