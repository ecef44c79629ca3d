// A server with many nodes and a long history. The nodes are deskside-load's simulated ones.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { addPerson, serve } from "../../tests/support/fleet.mjs";
import { defer, until } from "../../tests/support/index.mjs";
import { meterCpu, residentMb } from "../fan-out/usage.mjs";
import { median } from "../rig/numbers.mjs";
import { runScenario } from "../rig/scenario.mjs";
import { OLD_SESSION, RARE_KINDS, seed } from "./seed.mjs";

const SIZES = { small: { nodes: 100, rows: 100_000 }, large: { nodes: 1000, rows: 1_000_000 } };
const SETTINGS = { sessions_per_organization: 50, session_opens_per_minute: 10_000 };
const SAMPLES = 41;
const WINDOW_MS = 6000;
const BACK_WITHIN_MS = 120_000;
const DAY_MS = 86_400_000;

const hold = (more = "") => `[[stage]]\nshape = "hold"\nseconds = 86400\n${more}`;

/** What is timed, with its name in the docs. Every list gives a full page, but for one session's. */
export const CALLS = {
  open: "Open a session",
  openAsMember: "Open a session, as a member",
  firstNodes: "The nodes that an agent's page reads first",
  nodes: "List nodes",
  agents: "List agents",
  sessions: "List sessions",
  sessionsAsMember: "List sessions, as a member",
  audit: "Audit trail",
  auditAsMember: "… as a member",
  auditByKind: "… of two rare kinds",
  auditByPerson: "… of a person and a kind",
  auditByAgent: "… of an agent",
  auditByNode: "… of a node",
  auditBySession: "… of a session",
  auditByDays: "… of its first week",
};

async function timed(work) {
  const start = performance.now();
  const value = await work();
  return [performance.now() - start, value];
}

async function startFleet(scope, tester, server, text) {
  const load = await runScenario(scope, tester, server, text);
  // Its cleaning up would take longer than deleting the server's folder.
  defer(scope, () => load.process.stop("SIGKILL"));
  await load.says(/stage 1/);
  return load;
}

/** A server of one size, with its nodes online, and a function for each of `CALLS`. */
async function installation(scope, { binary, tester }, { nodes, rows }) {
  const server = await serve(scope, { binary, settings: SETTINGS });
  const fleet = `[fleet]\nsimulated_nodes = ${nodes}\nagents = ${Math.max(nodes / 2, 51)}\n`;
  const load = await startFleet(scope, tester, server, fleet + hold());
  console.error(`${nodes} nodes are online. Writing ${rows} audit rows`);
  const [member, me] = [await addPerson(server, "Member"), await server.api("me")];
  const people = { owner: me.user.id, member: member.id };
  const start = await seed(join(server.data, "deskside.db"), { rows, ...people });
  const agents = (await server.api("agents?limit=1000")).items;
  const [newest, oldest] = [agents[0], agents.at(-1)];
  const json = { watch_policy: "members" };
  await server.api(`nodes/${oldest.node_id}`, { method: "PATCH", json });

  const open = (caller, agent) => async () => {
    const [ms, { id }] = await timed(() => caller.api(`agents/${agent.id}/sessions`, { json: {} }));
    await caller.api(`sessions/${id}`, { method: "DELETE" });
    return ms;
  };
  const list =
    (caller, path, length = 50) =>
    async () => {
      const [ms, { items }] = await timed(() => caller.api(path));
      assert.equal(items.length, length, path);
      return ms;
    };
  const week = [start, start + 7 * DAY_MS].map((ms) => new Date(ms).toISOString());
  const calls = {
    open: open(server, newest),
    openAsMember: open(member.desk, oldest),
    firstNodes: list(server, `agents/${oldest.id}/nodes?newest=20`, 21),
    nodes: list(server, "nodes"),
    agents: list(server, "agents"),
    sessions: list(server, "sessions"),
    sessionsAsMember: list(member.desk, "sessions"),
    audit: list(server, "audit"),
    auditAsMember: list(member.desk, "audit"),
    auditByKind: list(server, `audit?kind=${RARE_KINDS}`),
    auditByPerson: list(server, `audit?kind=control.granted&person=${member.id}`),
    auditByAgent: list(server, `audit?agent=${oldest.id}`),
    auditByNode: list(server, `audit?node=${oldest.node_id}`),
    auditBySession: list(server, `audit?session=${OLD_SESSION}`, 10),
    auditByDays: list(server, `audit?from=${week[0]}&to=${week[1]}`),
  };
  return { server, load, calls };
}

/** Kills the server, and holds the nodes still until it is back, so that they all dial at once. */
async function reconnect(scope, { binary }, { server, load, calls }) {
  const { nodes } = SIZES.large;
  process.kill(load.process.pid, "SIGSTOP");
  await server.process.stop("SIGKILL");
  const [data, listen] = [server.data, new URL(server.url).host];
  const again = await serve(scope, { binary, settings: SETTINGS, data, listen });
  const slowest = { list: 0, change: 0 };
  const [{ id }] = (await server.api("nodes?limit=1")).items;
  const rename = () => server.api(`nodes/${id}`, { method: "PATCH", json: { name: randomUUID() } });
  const offline = async () =>
    nodes - (await server.api("nodes?limit=1000")).items.filter((node) => node.online).length;
  process.kill(load.process.pid, "SIGCONT");
  const start = performance.now();
  let back = false;
  while (!back && performance.now() - start < BACK_WITHIN_MS) {
    const [list, [change]] = await Promise.all([calls.nodes(), timed(rename), sleep(50)]);
    slowest.list = Math.max(slowest.list, list);
    slowest.change = Math.max(slowest.change, change);
    // The metric is the cheaper to read, and counts a link a moment before it can be used.
    back = (await again.metrics()).sum("deskside_nodes_online") === nodes && !(await offline());
  }
  const backSeconds = (performance.now() - start) / 1e3;
  if (back) await calls.open();
  return {
    backSeconds,
    offline: await offline(),
    slowestListMs: slowest.list,
    slowestChangeMs: slowest.change,
  };
}

/** Both servers run throughout and take turns call by call, so that noise falls on both alike. */
async function scaleTrial({ scope, programs }) {
  const sides = {};
  for (const [name, size] of Object.entries(SIZES)) {
    sides[name] = await installation(scope, programs, size);
  }
  const figures = {};
  // The lists go first, while the member's rows are still the oldest.
  for (const call of Object.keys(CALLS).toReversed()) {
    const times = { small: [], large: [] };
    for (let n = 0; n < SAMPLES; n++) {
      for (const side of n % 2 ? ["small", "large"] : ["large", "small"]) {
        times[side].push(await sides[side].calls[call]());
      }
    }
    const [small, large] = [median(times.small), median(times.large)];
    console.error(
      `${call}: ${small.toFixed(2)} ms, and ${large.toFixed(2)} ms at ten times the size`,
    );
    figures[`${call}SmallMs`] = small;
    figures[`${call}LargeMs`] = large;
    figures[`${call}Ratio`] = large / small;
  }
  figures.worstRatio = Math.max(...Object.keys(CALLS).map((call) => figures[`${call}Ratio`]));
  return { ...figures, ...(await reconnect(scope, programs, sides.large)) };
}

/** What a fresh server gains in memory and CPU from a scenario that has settled. */
async function cost(scope, { binary, tester }, text, isWhole) {
  const server = await serve(scope, { binary, settings: SETTINGS });
  const { pid } = server.process;
  const use = async (ms) => {
    const meter = meterCpu(pid);
    await sleep(ms);
    return { cpuMs: meter() * 1e3, mb: residentMb(pid) };
  };
  await sleep(2000); // Starting up is not part of an idle server's use.
  const before = await use(2000);
  const load = await startFleet(scope, tester, server, text);
  await until("the load to be whole", () => isWhole(server), BACK_WITHIN_MS);
  await sleep(4000);
  const after = await use(WINDOW_MS);
  assert.ok(await isWhole(server), "The load did not last");
  assert.match(load.process.stderr, / 0 failed\n$/);
  for (const { process } of [server, load]) await process.stop("SIGKILL");
  return { cpuMs: after.cpuMs - before.cpuMs, mb: after.mb - before.mb };
}

async function costTrial({ scope, programs }) {
  const [idleNodes, publishers] = [1000, 50];
  const idle = await cost(
    scope,
    programs,
    `[fleet]\nsimulated_nodes = ${idleNodes}\nagents = 1\n${hold()}`,
    async (server) => (await server.metrics()).sum("deskside_nodes_online") === idleNodes,
  );
  const publishing = await cost(
    scope,
    programs,
    `[fleet]\nsimulated_nodes = ${publishers}\nagents = ${publishers}\nkbps = 1500
     [visits]\ndecoders = 0\ntimeout_seconds = 60\n${hold(`viewers = ${publishers}`)}`,
    async (server) => {
      const { items } = await server.api("sessions");
      return items.filter(({ state }) => state === "live").length === publishers;
    },
  );
  return {
    idleCpuMs: idle.cpuMs / idleNodes,
    idleMb: idle.mb / idleNodes,
    publishingCpuMs: publishing.cpuMs / publishers,
    publishingMb: publishing.mb / publishers,
  };
}

const shared = { standalone: true, routes: ["deskside"] };

export default [
  { ...shared, name: "fleet/scale", title: "1,000 nodes", trial: scaleTrial },
  { ...shared, name: "fleet/cost", title: "A node", trial: costTrial },
];
