// WHIP and WHEP with aiortc and FFmpeg, which share no code with the server or with Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import {
  addExternalScreen,
  defer,
  FIRST,
  playwrightAgent,
  SECOND,
  serveSite,
  THIRD,
  THIS_HOST,
  temporaryFolder,
  testInNamespace,
  until,
  up,
} from "./support/index.mjs";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
/** Out of 255. aiortc converts colours with another matrix than the node's. */
const TOLERANCE = 40;

function python(scope, script, token, ...args) {
  const child = spawn(path("../.venv/bin/python"), [path(`support/${script}.py`), ...args], {
    env: { TOKEN: token },
    stdio: ["pipe", "pipe", "inherit"],
  });
  defer(scope, () => child.kill());
  return child;
}

function aiortc(scope, token, ...args) {
  const child = python(scope, "aiortc-peer", token, ...args);
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  return {
    shows: (colours) =>
      until(`aiortc to decode ${colours}`, () => {
        const seen = JSON.parse(lines.at(-1)).flat();
        assert.ok(
          colours.flat().every((value, n) => Math.abs(value - seen[n]) <= TOLERANCE),
          `${seen}`,
        );
        return true;
      }),
    leave() {
      child.stdin.end();
      return until("aiortc to leave", () => lines.includes("left 200"));
    },
  };
}

testInNamespace(import.meta, "aiortc and FFmpeg publish, and aiortc plays", async (t) => {
  const desk = await up(t, { listen: `${THIS_HOST}:0` });
  const screen = await addExternalScreen(desk);
  const isOnline = async () => (await desk.api("external-screens")).items[0].online;
  const publisher = aiortc(t, screen.token, "publish", screen.whip_url, JSON.stringify(SECOND));
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto((await serveSite(t)).cardUrl(FIRST));
  await until("the publisher", isOnline);

  const own = `${desk.url}/api/v1/agents/${desk.agent.id}/whep?quality=steady`;
  for (const [url, colours] of [
    [screen.whep_url, SECOND],
    [own, FIRST],
  ]) {
    const player = aiortc(t, desk.token, "play", url);
    await player.shows(colours);
    await player.leave();
  }
  await publisher.leave();
  assert.equal(await isOnline(), false);

  // Built with GnuTLS, FFmpeg would make itself a certificate on P-224, which WebRTC does not use.
  const key = `${await temporaryFolder(t)}/whip.pem`;
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=whip";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", key], { stdio: "pipe" });
  const ffmpeg = python(
    t,
    "ffmpeg-whip",
    screen.token,
    screen.whip_url,
    JSON.stringify(THIRD),
    key,
  );
  await until("FFmpeg", isOnline);
  await aiortc(t, desk.token, "play", screen.whep_url).shows(THIRD);
  ffmpeg.stdin.end();
  await until("FFmpeg to leave", async () => ffmpeg.exitCode === 0 && !(await isOnline()));
});
