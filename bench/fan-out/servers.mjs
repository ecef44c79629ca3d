// The servers that are compared. Each starts under `prefix`, and gives its `pid` and the tester's
// arguments that `publish` to it and `play` from it.

import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { launch, THIS_HOST, temporaryFolder, until, up } from "../../tests/support/index.mjs";
import { condaProgram } from "../../tests/support/programs.mjs";

const MEDIAMTX = condaProgram("mediamtx", "mediamtx");

async function startOther(scope, binary, args, prefix, url) {
  const run = launch(scope, args, { binary, prefix });
  await until(`${binary} to listen`, async () => run.ended ?? (await fetch(url)).text());
  if (run.ended) {
    throw new Error(`${binary} did not start (see scripts/setup):\n${run.stdout}${run.stderr}`);
  }
  return run;
}

export function startDesk(scope, { binary, prefix }) {
  const settings = { viewers_per_session: 2000 };
  return up(scope, { binary, prefix, settings, listen: `${THIS_HOST}:0` });
}

async function deskside(scope, options) {
  const desk = await startDesk(scope, options);
  const json = { name: "Recording" };
  const screen = await desk.api(`agents/${desk.agent.id}/external-screens`, { json });
  return {
    pid: desk.process.pid,
    publish: [screen.whip_url, "--token", screen.token],
    play: ["--whep", screen.whep_url, "--token", desk.token],
  };
}

/** One event loop for its one core, as its sample configuration advises, and no other plugin. */
const JANUS = {
  "janus.jcfg": `general: { event_loops = 1; debug_level = 3 }
    nat: { ice_enforce_list = "lan" }`,
  "janus.transport.http.jcfg": `general: { json = "compact"; base_path = "/janus"; http = true
    ip = "${THIS_HOST}"; port = 8088 }`,
  "janus.plugin.streaming.jcfg": `recording: { type = "rtp"; id = 1; audio = false; video = true
    videoport = 5004; videopt = 102; videocodec = "h264"
    videofmtp = "profile-level-id=42e01f;packetization-mode=1" }`,
};
const JANUS_UNUSED = {
  plugins:
    "audiobridge duktape echotest lua nosip recordplay sip textroom videocall videoroom voicemail",
  transports: "mqtt nanomsg pfunix rabbitmq websockets",
};

async function janus(scope, { prefix }) {
  const folder = await temporaryFolder(scope);
  const disabled = Object.entries(JANUS_UNUSED).map(([kind, names]) => {
    const files = names.split(" ").map((name) => `libjanus_${name}.so`);
    return `\n${kind}: { disable = "${files}" }`;
  });
  for (const [name, text] of Object.entries(JANUS)) {
    await writeFile(join(folder, name), text + (name === "janus.jcfg" ? disabled.join("") : ""));
  }
  const url = `http://${THIS_HOST}:8088/janus`;
  const { pid } = await startOther(scope, "janus", ["-F", folder], prefix, `${url}/info`);
  return { pid, publish: [`rtp://${THIS_HOST}:5004`], play: ["--janus", url] };
}

/** Its defaults, without the protocols that are not used. */
const MEDIAMTX_SETTINGS = {
  logLevel: "warn",
  rtsp: false,
  rtmp: false,
  hls: false,
  srt: false,
  webrtcAddress: `${THIS_HOST}:8889`,
  webrtcIPsFromInterfacesList: ["lan"],
  webrtcICEServers2: [],
  paths: { recording: { source: "publisher" } },
};

async function mediamtx(scope, { prefix }) {
  const settings = join(await temporaryFolder(scope), "mediamtx.yml");
  await writeFile(settings, JSON.stringify(MEDIAMTX_SETTINGS));
  const url = `http://${THIS_HOST}:8889/recording`;
  const { pid } = await startOther(scope, MEDIAMTX, [settings], prefix, `${url}/`);
  return { pid, publish: [`${url}/whip`], play: ["--whep", `${url}/whep`] };
}

/** The kernel cuts each burst into packets, as it does for a network card with no offload. */
function segmented(scope, options) {
  execFileSync("ip", ["link", "set", "lo", "gso_max_segs", "1"]);
  return deskside(scope, options);
}

export const SERVERS = { deskside, segmented, janus, mediamtx };
