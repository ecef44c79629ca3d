const atMost = (limit) => (value) => value <= limit;
const below = (limit) => (value) => value < limit;
const atLeast = (limit) => (value) => value >= limit;

const latency = (name, what) => ({
  name: `latency/${name}`,
  what: `Change to picture, p95, ${what}`,
  target: "at most 1.25× JPEG's",
  figures: [["compared.p95", "#×", 2, atMost(1.25)]],
});

const click = (name, what) => ({
  ...latency(name, what),
  name: `click/${name}`,
  what: `Click to picture, p95, ${what}`,
});

const onLink = (what, key, limit) => ({
  name: "click/link",
  what: `${what}, p95, slow link`,
  target: `within ${limit} ms`,
  figures: [[`deskside.${key}`, "# ms", 0, atMost(limit)]],
});

const onLossyLink = (what, ...figure) => ({
  ...onLink(what, ...figure),
  name: "click/lossy",
  what: `${what}, p95, slow link with 2% loss`,
});

const scrolling = (page) => ({
  name: `bytes/scroll-${page}`,
  what: `Scrolling the ${page}`,
  target: "12× fewer bytes, PSNR no lower",
  figures: [
    ["compared.timesFewerBytes", "#× fewer", 1, atLeast(12)],
    ["compared.psnrGainDb", "# dB higher", 1, atLeast(0)],
  ],
});

const typing = (page) => ({
  name: `bytes/type-${page}`,
  what: `Typing on the ${page}`,
  target: "30× fewer bytes",
  figures: [["compared.timesFewerBytes", "#× fewer", 1, atLeast(30)]],
});

/** Each figure is its path in the results, its wording, its decimals, and the test of its median. */
export const TARGETS = [
  latency("still", "still page"),
  latency("scrolling", "scrolling"),
  latency("link", "slow link"),
  click("still", "still page"),
  click("scrolling", "scrolling"),
  onLink("Input round trip", "inputP95Ms", 250),
  onLink("Glass to glass", "glassP95Ms", 900),
  onLossyLink("Input round trip", "inputP95Ms", 250),
  onLossyLink("Glass to glass", "glassP95Ms", 900),
  scrolling("book"),
  scrolling("table"),
  typing("book"),
  typing("table"),
  {
    name: "still",
    what: "A still page",
    target: "at most 5 kbit/s",
    figures: [["deskside.kbps", "# kbit/s", 2, atMost(5)]],
  },
  {
    name: "first-frame",
    what: "First frame, slowest of a round",
    target: "within 1000 ms",
    figures: [["deskside.maxMs", "# ms", 0, atMost(1000)]],
  },
  {
    name: "unwatched",
    what: "No viewer",
    target: "no capture or encoding",
    figures: [
      ["deskside.captured", "# captured", 0, atMost(0)],
      ["deskside.encoded", "# encoded", 0, atMost(0)],
    ],
  },
  {
    name: "agent",
    what: "A script through `cdp_url`",
    target: "at most 1.1× direct",
    figures: [["compared.time", "#×", 2, atMost(1.1)]],
  },
  {
    name: "tools",
    what: "A snapshot's size, worst page",
    target: "at most Playwright MCP's",
    figures: [["compared.size", "#×", 2, atMost(1)]],
  },
  {
    name: "tools",
    what: "A browser tool's time",
    target: "at most Playwright MCP's",
    figures: ["navigate", "snapshot", "click", "type"].map((tool) => [
      `compared.${tool}`,
      `${tool} #×`,
      2,
      atMost(1),
    ]),
  },
  {
    name: "desktop/click",
    what: "A desktop's click to picture, p95",
    target: "at most VNC's",
    figures: [["compared.p95", "#×", 2, atMost(1)]],
  },
  {
    name: "desktop/scroll",
    what: "Scrolling on a desktop",
    target: "5× fewer bytes than VNC",
    figures: [["compared.timesFewerBytes", "#× fewer", 1, atLeast(5)]],
  },
  {
    name: "desktop/idle",
    what: "An idle desktop",
    target: "only heartbeats",
    figures: [
      ["deskside.otherFrames", "# other frames", 0, atMost(0)],
      ["deskside.kbps", "# kbit/s", 2, Number.isFinite],
    ],
  },
  {
    name: "fan-out/servers",
    what: "CPU per packet, 100 viewers",
    target: "at most 0.5× the better peer's",
    figures: [
      ["compared.cpu", "#×", 2, atMost(0.5)],
      ["compared.segmentedCpu", "with no device offload #×", 2, atMost(0.5)],
    ],
  },
  {
    name: "fan-out/servers",
    what: "Memory per viewer",
    target: "below the better peer's",
    figures: [["compared.memory", "#×", 2, below(1)]],
  },
  {
    name: "fan-out/scale",
    what: "CPU per viewer, 1,000 viewers",
    target: "at most 1.2× that at 100, loss under 0.1%, no frames held back",
    figures: [
      ["compared.cpu", "#×", 2, atMost(1.2)],
      ["thousand.lossPercent", "#% lost", 2, below(0.1)],
      ["thousand.fps", "# of 8 frames a second", 1, atLeast(7.8)],
    ],
  },
  {
    name: "fan-out/late-join",
    what: "A late joiner's picture, p95",
    target: "within 300 ms",
    figures: [
      ["moving.joinP95Ms", "scrolling # ms", 0, atMost(300)],
      ["still.joinP95Ms", "still # ms", 0, atMost(300)],
    ],
  },
  {
    name: "fan-out/crowd",
    what: "A watcher's longest wait while 200 join",
    target: "at most 500 ms",
    figures: [["deskside.longestGapMs", "# ms", 0, atMost(500)]],
  },
  {
    name: "fleet/scale",
    what: "Opening and listing with 1,000 nodes and a million audit rows, worst call",
    target: "at most 2× that with a tenth of each",
    figures: [["deskside.worstRatio", "#×", 2, atMost(2)]],
  },
  {
    name: "fleet/scale",
    what: "1,000 nodes reconnect at once",
    target: "all come back",
    figures: [
      ["deskside.offline", "# offline", 0, atMost(0)],
      ["deskside.backSeconds", "after # s", 1, Number.isFinite],
    ],
  },
  {
    name: "soak",
    what: "A soak's memory, threads, descriptors and child processes",
    target: "flat for 30 minutes",
    figures: [
      ["deskside.growing", "# growing", 0, atMost(0)],
      ["deskside.failures", "# visits failed", 0, atMost(0)],
      ["deskside.minutes", "in # minutes", 0, atLeast(30)],
    ],
  },
];
