// The fan-out comparison as an SVG: a panel of bars for each figure, with the rounds' range.

export const SERVER_LABELS = {
  deskside: "Deskside",
  segmented: "Deskside, no device offload",
  janus: "Janus",
  mediamtx: "MediaMTX",
};

/** A title, a key and decimals. */
const PANELS = [
  ["Server CPU per packet, µs", "cpuUsPerPacket", 1],
  ["Memory per viewer, MB", "mbPerViewer", 2],
  ["Added delay, p95, ms", "delayP95Ms", 1],
  ["Time to join, p95, ms", "joinP95Ms", 0],
];
const [PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH, ROW] = [430, 150, 185, 175, 26];

const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --ours: #2563eb; --theirs: #a3acb8 }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #e6edf3; --ours: #4d8dfa; --theirs: #59636e }
  }
  text { font: 13px system-ui, sans-serif; fill: var(--ink) }
  .title { font-weight: 600 }
  .paper { fill: var(--paper) } .ours { fill: var(--ours) } .theirs { fill: var(--theirs) }
  path { stroke: var(--ink) }`;

function panel(result, [title, key, decimals], index) {
  const rows = Object.entries(SERVER_LABELS).filter(([route]) => result[route]?.[key]);
  const longest = Math.max(...rows.map(([route]) => result[route][key].max));
  const length = (value) => Math.round((Math.max(value, 0) / longest) * BAR_WIDTH);
  const bars = rows.map(([route, label], row) => {
    const { median, min, max } = result[route][key];
    const kind = label.startsWith("Deskside") ? "ours" : "theirs";
    return `<g transform="translate(${LABEL_WIDTH} ${14 + row * ROW})">
  <text x="-8" y="13" text-anchor="end">${label}</text>
  <rect class="${kind}" width="${Math.max(length(median), 1)}" height="18" rx="2"/>
  <path d="M${length(min)} 9H${length(max)}"/>
  <text x="${length(max) + 6}" y="13">${median.toFixed(decimals)}</text>
</g>`;
  });
  const [x, y] = [(index % 2) * PANEL_WIDTH + 10, Math.floor(index / 2) * PANEL_HEIGHT + 28];
  return `<g transform="translate(${x} ${y})">
<text class="title" x="${LABEL_WIDTH}">${title}</text>
${bars.join("\n")}
</g>`;
}

export function plot(result) {
  const [width, height] = [PANEL_WIDTH * 2 + 10, PANEL_HEIGHT * 2 + 10];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>${result.title} of one stream, on each server. Shorter is better.</title>
<style>${STYLE}
</style>
<rect class="paper" width="${width}" height="${height}" rx="6"/>
${PANELS.map((figure, index) => panel(result, figure, index)).join("\n")}
</svg>
`;
}
