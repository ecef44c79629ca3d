// A real server and a real node, with people coming and going. docs/benchmarks.md has the method.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { addAgent, enrolNode, serve } from "../../tests/support/fleet.mjs";
import { meterCpu } from "../fan-out/usage.mjs";
import { Tab } from "../rig/cdp.mjs";
import { runScenario } from "../rig/scenario.mjs";
import { judge, sample } from "./flat.mjs";

const REST_SECONDS = 4;
const SETTINGS = { session_opens_per_minute: 100, control_requests_per_minute: 100 };

const scenario = (seconds) => `
  [fleet]
  time_code = false
  [visits]
  quality = ["steady", "sharp", "smooth"]
  decoders = 0
  stay_seconds = 8
  turn_seconds = 2
  timeout_seconds = 60
  [[stage]]
  shape = "soak"
  seconds = ${seconds}
  viewers = 3
  take_overs = 1
  terminals = 1
  agent_clients = 1
  [thresholds]
  failures = 1e9 # They are judged at the end, so that one does not cut the soak short.`;

/** A new page each round, which changes once a second: enough to encode, and cheap. */
async function showPage(cdpUrl) {
  const tab = await Tab.attach(cdpUrl);
  await tab.goto("data:text/html,<h1></h1>");
  await tab.evaluate(() => {
    setInterval(() => (document.querySelector("h1").textContent = new Date()), 1000);
  });
  tab.close();
}

async function trial({ scope, programs, output, minutes }) {
  const { binary, tester } = programs;
  const server = await serve(scope, { binary, settings: SETTINGS });
  const node = await enrolNode(scope, server, { binary });
  const agent = await addAgent(server, { name: "Soak", node_id: node.id });
  const pids = { server: server.process.pid, node: node.process.pid };
  const meters = Object.values(pids).map(meterCpu);
  const series = { server: { busy: [], resting: [] }, node: { busy: [], resting: [] } };
  async function watch(state, until) {
    for (const name in pids) series[name][state].push([]);
    for (let second = 0; !until(second); second++) {
      await sleep(1000);
      for (const name in pids) series[name][state].at(-1).push(sample(pids[name]));
    }
  }

  const rounds = Math.max(6, Math.round(minutes / 3) * 3);
  const text = scenario(Math.max(2, Math.round((minutes * 60) / rounds) - REST_SECONDS));
  const totals = { visits: 0, failures: 0, takeOvers: 0, terminals: 0 };
  for (let round = 1; round <= rounds; round++) {
    await showPage(agent.cdp_url);
    const args = ["--agent", agent.id, "--cdp-url", agent.cdp_url];
    const load = await runScenario(scope, tester, server, text, args);
    await watch("busy", () => load.process.ended);
    const { visits, counts, failures, times_ms } = await load.report();
    for (const [reason, count] of Object.entries(failures)) console.error(`${count} × ${reason}`);
    totals.visits += visits;
    totals.failures += counts.failures;
    totals.takeOvers += times_ms.take_over?.samples ?? 0;
    totals.terminals += times_ms.terminal_open?.samples ?? 0;
    const [session] = (await server.api("sessions?limit=1")).items;
    await server.api(`sessions/${session.id}`, { method: "DELETE" });
    await watch("resting", (second) => second === REST_SECONDS);
    const last = (name) => Object.values(series[name].resting.at(-1).at(-1)).map(Math.round);
    console.error(
      `soak ${round}/${rounds}: ${totals.visits} visits; MB/threads/descriptors/children at rest:`,
      `server ${last("server").join("/")}, node ${last("node").join("/")}`,
    );
    await writeFile(join(output, "soak-samples.json"), JSON.stringify(series));
  }
  assert.ok(totals.takeOvers > 0 && totals.terminals > 0, "Nobody took over, or opened a terminal");

  const [serverPercent, nodePercent] = meters.map((meter) => meter() * 100);
  const figures = { minutes, ...totals, serverPercent, nodePercent, growing: 0 };
  for (const [name, states] of Object.entries(series)) {
    for (const [state, samples] of Object.entries(states)) {
      for (const { figure, before, after, flat } of judge(samples, state === "resting")) {
        figures[`${name}-${state}-${figure}-before`] = before;
        figures[`${name}-${state}-${figure}-after`] = after;
        if (flat) continue;
        figures.growing++;
        console.error(
          `Not flat: the ${name}'s ${figure}, ${state}, went from ${before} to ${after}`,
        );
      }
    }
  }
  return figures;
}

export default [
  { name: "soak", title: "Soak", standalone: true, routes: ["deskside"], long: true, trial },
];
