// The tables of docs/capacity.md: measured costs, and what follows from them by multiplication.

/** Sharp's ceiling, at which both costs were measured. */
const MBPS = 1.5;
/** What one replica is planned to have, and the share of it that is planned to be used. */
const REPLICA = { cores: 8, gbps: 10, viewers: 2000, share: 0.5 };
const SIZES = [
  { nodes: 10, watched: 2, viewers: 10 },
  { nodes: 100, watched: 10, viewers: 100 },
  { nodes: 1000, watched: 100, viewers: 1000 },
  { nodes: 1000, watched: 100, viewers: 10_000 },
  { nodes: 10_000, watched: 1000, viewers: 100_000 },
];

const number = (value, digits = 2) =>
  value.toLocaleString("en-US", { maximumSignificantDigits: digits });

/** Milliseconds of CPU a second, and MB. A figure that was not measured is missing. */
function costs(results) {
  const [node, viewer] = [results["fleet/cost"]?.deskside, results["fan-out/servers"]?.segmented];
  const pair = (cpu, mb) => cpu && { cpuMs: cpu.median, mb: mb.median };
  return {
    idle: pair(node?.idleCpuMs, node?.idleMb),
    watched: pair(node?.publishingCpuMs, node?.publishingMb),
    viewer: pair(viewer?.cpuMsPerViewer, viewer?.mbPerViewer),
  };
}

export function costRows(results) {
  const names = {
    idle: "A node that nobody watches",
    watched: "A watched screen, with one viewer",
    viewer: "Each viewer",
  };
  const measured = Object.entries(costs(results)).filter(([, cost]) => cost);
  return measured.map(([key, { cpuMs, mb }]) => [names[key], number(cpuMs), number(mb)]);
}

export function sizeRows(results) {
  const { idle, watched: screen, viewer } = costs(results);
  if (!idle || !viewer) return [];
  return SIZES.map(({ nodes, watched, viewers }) => {
    const total = (key) => nodes * idle[key] + watched * screen[key] + viewers * viewer[key];
    const [cores, gbps] = [total("cpuMs") / 1e3, (viewers * MBPS) / 1e3];
    const needs = [cores / REPLICA.cores, gbps / REPLICA.gbps].map((n) => n / REPLICA.share);
    const replicas = Math.ceil(Math.max(...needs, viewers / REPLICA.viewers));
    const figures = [cores, total("mb"), (watched * MBPS) / 1e3, gbps].map((n) => number(n));
    return [...[nodes, watched, viewers].map((n) => number(n)), ...figures, replicas];
  });
}
