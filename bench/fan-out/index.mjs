// The benchmarks of many viewers. They need none of the rig's browsers.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { launch, until } from "../../tests/support/index.mjs";

const INSIDE = fileURLToPath(new URL("inside.mjs", import.meta.url));
const TRIAL_TIMEOUT_MS = 300_000;

/** Eight seconds of FFmpeg's test picture at a constant rate, with a keyframe every 2 s. */
async function record(output, kbps) {
  const file = join(output, `recording-${kbps}.h264`);
  if (existsSync(file)) return file;
  const args = `-v error -y -f lavfi -i testsrc2=size=1280x720:rate=8 -t 8 -pix_fmt yuv420p
    -c:v libx264 -preset veryfast -profile:v baseline -threads 1 -g 16 -sc_threshold 0
    -b:v ${kbps}k -maxrate ${kbps}k -bufsize ${kbps}k -f h264`;
  await promisify(execFile)("ffmpeg", [...args.split(/\s+/), `${file}.part`]);
  await rename(`${file}.part`, file);
  return file;
}

/** `routes` maps a route's name to what its trial is told, beyond `shared`. */
function benchmark({ routes, kbps, ...rest }, shared) {
  async function trial({ scope, route, programs, output }) {
    const recording = kbps && (await record(output, kbps));
    const profile = programs.profile ? join(output, `${route}.perf`) : undefined;
    const options = { server: "deskside", ...shared, ...routes[route], ...programs };
    const args = ["--net", process.execPath, INSIDE];
    const run = launch(
      scope,
      [
        ...(process.getuid() === 0 ? [] : ["--map-root-user"]),
        ...args,
        JSON.stringify({ ...options, recording, profile }),
      ],
      { binary: "unshare", env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } },
    );
    const { code } = await until("the trial to end", () => run.ended, TRIAL_TIMEOUT_MS);
    if (code !== 0) throw new Error(`${rest.name}, ${route}: ${run.stderr}`);
    return JSON.parse(run.stdout);
  }
  return { ...rest, standalone: true, routes: Object.keys(routes), trial };
}

const servers = benchmark(
  {
    name: "fan-out/servers",
    title: "100 viewers",
    kbps: 1500,
    routes: Object.fromEntries(
      ["deskside", "segmented", "janus", "mediamtx"].map((server) => [server, { server }]),
    ),
    compare(ours, _, { segmented, janus, mediamtx }) {
      const better = (key) => Math.min(janus[key], mediamtx[key]);
      return {
        cpu: ours.cpuUsPerPacket / better("cpuUsPerPacket"),
        segmentedCpu: segmented.cpuUsPerPacket / better("cpuUsPerPacket"),
        memory: ours.mbPerViewer / better("mbPerViewer"),
      };
    },
  },
  // They join over 2 s, so that they meet every part of the wait for a keyframe.
  { trial: "steady", viewers: 100, joinRate: 50 },
);

const scale = benchmark(
  {
    name: "fan-out/scale",
    title: "Deskside",
    kbps: 300,
    routes: { hundred: { viewers: 100 }, thousand: { viewers: 1000 } },
    compare: (_, __, { hundred, thousand }) => ({
      cpu: thousand.cpuMsPerViewer / hundred.cpuMsPerViewer,
    }),
  },
  { trial: "steady", joinRate: 125 },
);

const lateJoin = benchmark(
  {
    name: "fan-out/late-join",
    title: "Late joiner",
    routes: { moving: { moving: true }, still: { moving: false } },
  },
  { trial: "lateJoin" },
);

const crowd = benchmark(
  { name: "fan-out/crowd", title: "200 join at once", kbps: 1500, routes: { deskside: {} } },
  { trial: "crowd", watching: 50, joining: 200 },
);

export default [servers, scale, lateJoin, crowd];
