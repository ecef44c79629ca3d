// Firefox as a viewer. It runs in a namespace, so that it needs no WebRTC preferences.
import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import {
  defer,
  FIRST,
  findProgram,
  playwrightAgent,
  SECOND,
  serveSite,
  temporaryFolder,
  testInNamespace,
  up,
  Viewer,
} from "./support/index.mjs";

// Firefox does not connect to a loopback candidate, which is all that the default offers.
async function watchInFirefox(t, env = {}) {
  const { launch } = await import("puppeteer-core");
  const site = await serveSite(t);
  const desk = await up(t, { settings: { media_listen: "0.0.0.0:0" } });
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.cardUrl(FIRST));
  const firefox = await launch({
    browser: "firefox",
    executablePath: findProgram(process.env.DESKSIDE_TEST_FIREFOX, "firefox-esr", "firefox"),
    env: { ...process.env, MOZ_GMP_PATH: undefined, ...env },
    timeout: 90_000,
  });
  defer(t, () => firefox.close());
  const [page] = await firefox.pages();
  await page.goto(desk.login_url);
  await page.goto(desk.agent.watch_url);
  return { agent, viewer: new Viewer(page) };
}

/**
 * Firefox offers H.264 only once it has downloaded Cisco's plug-in, which a test cannot do. A
 * manifest that says the plug-in is there is enough, because it then decodes with FFmpeg.
 */
async function openH264Manifest(t) {
  const folder = join(await temporaryFolder(t), "gmp-gmpopenh264/1");
  await mkdir(folder, { recursive: true });
  await writeFile(
    join(folder, "gmpopenh264.info"),
    "Name: gmpopenh264\nDescription: manifest only\nVersion: 2.6.0\n" +
      "APIs: encode-video[h264], decode-video[h264]\n",
  );
  return folder;
}

async function follows({ agent, viewer }) {
  await viewer.shows(FIRST, { width: 1280 });
  await agent.page.evaluate((colours) => window.paint(colours), SECOND);
  await viewer.shows(SECOND);
}

testInNamespace(import.meta, "a Firefox that has H.264 plays the picture", async (t) => {
  const watching = await watchInFirefox(t, { MOZ_GMP_PATH: await openH264Manifest(t) });
  await follows(watching);
  const isWebRtc = await watching.viewer.page.evaluate(
    () => document.querySelector("video").srcObject?.getTracks()[0].label === "remote video",
  );
  assert.ok(isWebRtc);
});

testInNamespace(import.meta, "a Firefox with no H.264 plug-in plays over the socket", async (t) => {
  await follows(await watchInFirefox(t));
});
