// Markdown tables from the results, for the terminal and for docs/benchmarks.md.

import { CALLS } from "../fleet/index.mjs";
import { costRows, sizeRows } from "./capacity.mjs";
import { SERVER_LABELS } from "./plot.mjs";
import { TARGETS } from "./targets.mjs";

const find = (result, path) => path.split(".").reduce((part, key) => part?.[key], result);

/** The median, and the range if the rounds differ. */
function show(figure, decimals, wording = "#") {
  if (!Number.isFinite(figure?.median)) return "";
  const [median, min, max] = [figure.median, figure.min, figure.max].map((n) =>
    n.toFixed(decimals),
  );
  const range = min === max ? "" : ` (${min}${figure.min < 0 ? " to " : "–"}${max})`;
  return wording.replace("#", median) + range;
}

function markdown(head, rows) {
  if (rows.length === 0) return "";
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(head), `${"|---".repeat(head.length)}|`, ...rows.map(line)].join("\n");
}

/** A row for each route of each benchmark under `prefix`. A column is a head, a key and decimals. */
function byRoute(prefix, columns, labels = { jpeg: "Direct JPEG", deskside: "Deskside" }) {
  return (results) => {
    const chosen = Object.entries(results).filter(([name]) => prefix.test(name));
    const rows = chosen.flatMap(([, result]) =>
      Object.entries(labels).map(([route, label], n) => [
        n === 0 ? result.title : "",
        label,
        ...columns.map(([, key, decimals]) => {
          const ratio = route === "deskside" ? result.compared?.[key] : undefined;
          return show(result[route][key] ?? ratio, decimals);
        }),
      ]),
    );
    return markdown(["", "Route", ...columns.map(([head]) => head)], rows);
  };
}

function targets(results) {
  const rows = TARGETS.filter(({ name }) => results[name]).map(
    ({ name, what, target, figures }) => {
      const figure = (path) => find(results[name], path);
      const shown = figures.map(([path, wording, decimals]) =>
        show(figure(path), decimals, wording),
      );
      const met = figures.every(([path, , , holds]) => holds(figure(path).median));
      return [what, shown.join(", "), target, met ? "yes" : "**no**"];
    },
  );
  return markdown(["Benchmark", "Measured", "Target", "Met"], rows);
}

function setting(results) {
  const runs = Object.values(results).map(({ run }) => run);
  const all = (key) => [...new Set(runs.flatMap((run) => run[key] ?? []))].sort().join(", ");
  return `Measured on ${all("date")}: ${all("machine")}, Chromium ${all("chromium")}, ${all("rounds")} rounds.`;
}

function fleet(results) {
  const figures = results["fleet/scale"]?.deskside;
  const rows = Object.entries(figures ? CALLS : {}).map(([call, label]) => [
    label,
    ...["SmallMs", "LargeMs", "Ratio"].map((key) => show(figures[call + key], 2)),
  ]);
  return markdown(["", "100 nodes, ms", "1,000 nodes, ms", "Ratio"], rows);
}

function soak(results) {
  const figures = results.soak?.deskside;
  if (!figures) return "";
  const value = (key) => +figures[key].median.toFixed(1);
  const row = (name, state) => [
    `The ${name}, ${state}`,
    ...["memoryMb", "threads", "descriptors", "children"].map((figure) =>
      ["before", "after"].map((when) => value(`${name}-${state}-${figure}-${when}`)).join(" → "),
    ),
  ];
  const rows = ["server", "node"].flatMap((name) => [row(name, "busy"), row(name, "resting")]);
  return `${value("minutes")} minutes, ${value("visits")} visits, ${value("takeOvers")} grants of control and ${value("terminals")} terminals:

${markdown(["", "Memory, MB", "Threads", "Descriptors", "Child processes"], rows)}`;
}

const SIZE_HEADS = ["Nodes", "Watched screens", "Viewers", "Cores", "Memory, MB"];

const JOIN_COLUMNS = [
  ["Join, p50, ms", "joinP50Ms", 0],
  ["Join, p95, ms", "joinP95Ms", 0],
];
const LOAD_COLUMNS = [
  ["CPU per packet, µs", "cpuUsPerPacket", 1],
  ["Memory per viewer, MB", "mbPerViewer", 2],
  ["Delay, p50, ms", "delayP50Ms", 1],
  ["Delay, p95, ms", "delayP95Ms", 1],
  ["Loss, %", "lossPercent", 2],
  ["Frames a second", "fps", 1],
];

const ONLY_OURS = { deskside: "Deskside" };

export const TABLES = {
  setting,
  targets,
  latency: byRoute(/^latency\//, [
    ["p50, ms", "p50Ms", 0],
    ["p95, ms", "p95Ms", 0],
    ["Frame arrived, p50, ms", "arrivedP50Ms", 0],
  ]),
  click: byRoute(/^click\/(still|scrolling)/, [
    ["p50, ms", "p50Ms", 0],
    ["p95, ms", "p95Ms", 0],
    ["Frame arrived, p50, ms", "arrivedP50Ms", 0],
  ]),
  "click-link": byRoute(
    /^click\/(link|lossy)/,
    [
      ["Click to picture, p50, ms", "p50Ms", 0],
      ["p95, ms", "p95Ms", 0],
      ["Input, p50, ms", "inputP50Ms", 0],
      ["Glass to glass, p50, ms", "glassP50Ms", 0],
    ],
    ONLY_OURS,
  ),
  echo: byRoute(
    /^echo\//,
    [
      ["p50, ms", "p50Ms", 1],
      ["p95, ms", "p95Ms", 1],
      ["Echo arrived, p50, ms", "arrivedP50Ms", 1],
      ["Ping, p50, ms", "pingP50Ms", 1],
      ["Arrived ÷ ping", "timesPing", 2],
    ],
    ONLY_OURS,
  ),
  bytes: byRoute(/^bytes\//, [
    ["kB in all", "kB", 0],
    ["Steps shown", "stepsShown", 0],
    ["PSNR, dB", "psnrDb", 1],
    ["Times fewer bytes", "timesFewerBytes", 1],
  ]),
  stages: byRoute(
    /^latency\/still|^bytes\/.*book|^bytes\/scroll/,
    [
      ["JPEG decoding, ms", "decodeMs", 1],
      ["Scaling, ms", "scaleMs", 1],
      ["Encoding, ms", "encodeMs", 1],
    ],
    ONLY_OURS,
  ),
  still: byRoute(
    /^still$/,
    [
      ["Frames", "frames", 0],
      ["Keyframes", "keyframes", 0],
      ["Keyframe requests", "keyframeRequests", 0],
      ["UDP down, kbit/s", "downKbps", 2],
      ["UDP up, kbit/s", "upKbps", 2],
      ["WebSocket, kbit/s", "socketKbps", 2],
      ["In all, kbit/s", "wireKbps", 2],
    ],
    ONLY_OURS,
  ),
  "first-frame": byRoute(/^first-frame$/, [["Median, ms", "medianMs", 0]]),
  unwatched: byRoute(
    /^unwatched$/,
    [
      ["Encoders stop after, ms", "stoppedAfterMs", 0],
      ["CPU, % of a core", "cpuPercent", 1],
      ["The same while watched", "watchedCpuPercent", 1],
    ],
    ONLY_OURS,
  ),
  agent: byRoute(
    /^agent$/,
    ["total", "connect", "navigate", "act", "read", "screenshot"].map((part) => [
      `${part[0].toUpperCase()}${part.slice(1)}, ms`,
      `${part}Ms`,
      0,
    ]),
    { jpeg: "Direct", deskside: "`cdp_url`" },
  ),
  tools: byRoute(
    /^tools$/,
    [
      ["Book, kB", "bookKb", 1],
      ["Table, kB", "tableKb", 1],
      ["Form, kB", "formKb", 2],
      ["Navigate, ms", "navigateMs", 0],
      ["Snapshot, ms", "snapshotMs", 0],
      ["Click, ms", "clickMs", 0],
      ["Type, ms", "typeMs", 0],
    ],
    { jpeg: "Playwright MCP", deskside: "Deskside" },
  ),
  desktop: byRoute(
    /^desktop\/(click|scroll)/,
    [
      ["p50, ms", "p50Ms", 0],
      ["p95, ms", "p95Ms", 0],
      ["kB in all", "kB", 0],
    ],
    { vnc: "x11vnc and noVNC", deskside: "Deskside" },
  ),
  "fan-out-plot": (results) =>
    results["fan-out/servers"]
      ? "![CPU, memory, delay and time to join on each server](../bench/results/fan-out.svg)"
      : "",
  "fan-out": byRoute(/^fan-out\/servers$/, [...LOAD_COLUMNS, ...JOIN_COLUMNS], SERVER_LABELS),
  scale: byRoute(
    /^fan-out\/scale$/,
    [
      ...LOAD_COLUMNS,
      ["Server's core, %", "serverPercent", 0],
      ["Viewers' core, %", "testerPercent", 0],
    ],
    { hundred: "100 viewers", thousand: "1,000 viewers" },
  ),
  "late-join": byRoute(/^fan-out\/late-join$/, [...JOIN_COLUMNS, ["Slowest, ms", "joinMaxMs", 0]], {
    moving: "Scrolling page",
    still: "Still page",
  }),
  crowd: byRoute(
    /^fan-out\/crowd$/,
    [["Watchers' loss, %", "lossPercent", 2], ...JOIN_COLUMNS],
    ONLY_OURS,
  ),
  fleet,
  reconnect: byRoute(
    /^fleet\/scale$/,
    [
      ["All back after, s", "backSeconds", 1],
      ["Slowest list of nodes meanwhile, ms", "slowestListMs", 0],
      ["Slowest audited change meanwhile, ms", "slowestChangeMs", 0],
    ],
    ONLY_OURS,
  ),
  soak,
  costs: (results) => markdown(["", "CPU, ms a second", "Memory, MB"], costRows(results)),
  sizes: (results) =>
    markdown([...SIZE_HEADS, "In, Gbit/s", "Out, Gbit/s", "Replicas"], sizeRows(results)),
};

/** Rewrites what stands between each `<!-- bench:NAME -->` and its `<!-- /bench -->`. */
export function fillIn(text, results) {
  return text.replace(
    /(<!-- bench:([\w-]+) -->).*?(<!-- \/bench -->)/gs,
    (_, open, name, close) => `${open}\n${TABLES[name](results)}\n${close}`,
  );
}
