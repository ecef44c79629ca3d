// The product: `deskside up` on its default settings, watched in its own page.

import { readFile, realpath, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { takeOver } from "../../tests/support/control.mjs";
import {
  defer,
  findChromium,
  signIn,
  temporaryFolder,
  up,
  Viewer,
} from "../../tests/support/index.mjs";
import { Tab } from "../rig/cdp.mjs";
import { relayUdp } from "../rig/link.mjs";

const NOTE = "browser-arguments";

/**
 * Notes the arguments that the node gives Chromium, so that the baseline can have the same. It
 * starts in the profile, which its sandbox lets it write.
 */
const WRAPPER = () => `#!/bin/sh
case "$*" in *--remote-debugging*) printf '%s\\0' "$@" > ${NOTE} ;; esac
exec '${findChromium()}' "$@"
`;

/** Runs in the page: sends its media through the relay, in place of the server's own port. */
function divertMedia() {
  const { setRemoteDescription } = RTCPeerConnection.prototype;
  RTCPeerConnection.prototype.setRemoteDescription = async function ({ type, sdp }) {
    const [, port] = sdp.match(/^a=candidate:.* 127\.0\.0\.1 (\d+) typ/m);
    const udpOnly = sdp.replace(/^a=candidate:\S+ \d+ tcp .*\r?\n/gim, "");
    const diverted = udpOnly.replaceAll(` ${port} typ`, ` ${await window.relayTo(+port)} typ`);
    return setRemoteDescription.call(this, { type, sdp: diverted });
  };
}

export async function startDeskside(scope, binary) {
  const folder = await temporaryFolder(scope);
  const browser = join(folder, "chromium");
  await writeFile(browser, WRAPPER(), { mode: 0o755 });
  const sandbox_readable = [dirname(await realpath(findChromium()))];
  const settings = { browser, sandbox_readable, session_opens_per_minute: 1000 };
  const desk = await up(scope, { binary, settings });
  const route = await routeOf(scope, desk);
  const note = await readFile(join(desk.agent.files, "../profile", NOTE), "utf8");
  return { ...route, browserArgs: note.split("\0").slice(0, -1) };
}

export async function routeOf(scope, desk) {
  const tab = await Tab.attach(desk.agent.cdp_url);
  defer(scope, () => tab.close());

  /** A series with labels is absent until its first use. */
  async function totals() {
    const metrics = await desk.metrics();
    return (name, labels) =>
      metrics.text.includes(`deskside_${name}`) ? metrics.sum(`deskside_${name}`, labels) : 0;
  }

  async function endSessions() {
    const { items } = await desk.api("sessions");
    for (const { id } of items.filter(({ state }) => state !== "ended")) {
      await desk.api(`sessions/${id}`, { method: "DELETE" });
    }
  }

  return {
    name: "deskside",
    desk,
    tab,
    cdpUrl: desk.agent.cdp_url,
    totals,
    stopped: async () => (await totals())("encoders") === 0,

    /** The node's own counters, from which `stageTimes` works. */
    async stages() {
      const total = await totals();
      const timer = (key, name, labels) => ({
        [`${key}Seconds`]: total(`${name}_seconds_sum`, labels),
        [`${key}Count`]: total(`${name}_seconds_count`, labels),
      });
      return {
        ...timer("decode", "decode"),
        ...timer("scale", "scale"),
        ...timer("encode", "encode", { kind: "change" }),
        ...timer("node", "picture_delay"),
      };
    },

    async newViewer(scope, browser, link) {
      defer(scope, endSessions);
      // The probe posts pictures to the benchmark, which the page's policy would forbid.
      const context = await signIn(scope, browser, desk, { bypassCSP: true });
      const carried = { upBytes: 0, downBytes: 0 };
      if (link) {
        await context.exposeFunction("relayTo", (port) => relayUdp(scope, port, link, carried));
        await context.addInitScript(divertMedia);
      }
      const page = await context.newPage();
      async function counters() {
        const stats = await new Viewer(page).stats();
        if (stats.connections > 1) throw new Error("The viewer had to connect again");
        return {
          bytes: stats.bytesReceived + stats.headerBytesReceived,
          frames: stats.framesDecoded,
          keyframes: stats.keyFramesDecoded,
          keyframeRequests: stats.pliCount,
          ...(link && { nacks: stats.nackCount, ...carried }),
        };
      }
      return {
        page,
        url: desk.agent.watch_url,
        takeOver: () => takeOver(new Viewer(page)),
        counters,
      };
    },
  };
}

/** Mean milliseconds in each stage of the node, from what `stages()` gained. */
export function stageTimes(gain) {
  const stages = ["decode", "scale", "encode", "node"].filter((key) => gain[`${key}Count`] > 0);
  return Object.fromEntries(
    stages.map((key) => [`${key}Ms`, (gain[`${key}Seconds`] * 1000) / gain[`${key}Count`]]),
  );
}
