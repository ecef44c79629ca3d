import assert from "node:assert/strict";
import { join } from "node:path";
import { rawAgent } from "./agents.mjs";
import { addAgent, addPerson, asAgent, enrolNode, serve } from "./fleet.mjs";
import { parseMetrics } from "./metrics.mjs";
import { Operator } from "./operator.mjs";
import { freePort } from "./ports.mjs";
import { postgres } from "./postgres.mjs";
import { browserProcesses } from "./processes.mjs";
import { defer, scoped, temporaryFolder } from "./scope.mjs";
import { serveSite } from "./site.mjs";
import { until } from "./wait.mjs";
import { wire } from "./wire.mjs";

/** It keeps changing, and reports what is typed into it. */
const PAGE = `<!doctype html><textarea autofocus></textarea><p></p><script>
  setInterval(() => (document.querySelector("p").textContent = Date.now()), 400);
  addEventListener("beforeinput", (event) => {
    event.preventDefault();
    fetch("/typed?" + event.data);
  });
</script>`;

const LIMITS = {
  sessions_per_node: 10,
  sessions_per_organization: 50,
  session_opens_per_minute: 10_000,
  control_requests_per_minute: 10_000,
};

/** Numbers from 0 to 1 that the seed decides. */
export function seeded(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x45d9f3b) >>> 0) / 2 ** 32;
  };
}

/**
 * Postgres, two replicas, a node with a browser, and three people. The node and two of the people
 * call `server`, which has a `wire` to each of them and to the database. The third calls `peer`.
 */
export async function installation(scope) {
  const [database, port, peerPort] = [await postgres(scope), await freePort(), await freePort()];
  const wires = {
    database: await wire(scope, database.port),
    node: await wire(scope, port),
    people: await wire(scope, port),
  };
  const metrics_token = "m".repeat(32);
  async function replica(port, database_url) {
    const data = join(await temporaryFolder(scope), "data");
    const settings = { ...LIMITS, vault_key: "5a".repeat(32), metrics_token, database_url };
    const start = () => serve(scope, { data, listen: `127.0.0.1:${port}`, settings });
    const self = await start();
    /** The owner's token cannot be looked up while the database is away. */
    self.metric = async (name) => {
      const response = await self.fetch("/metrics", { token: metrics_token });
      assert.equal(response.status, 200);
      return parseMetrics(await response.text()).sum(name);
    };
    self.kill = async () => {
      await self.process.stop("SIGKILL");
      return async () => Object.assign(self, { process: (await start()).process });
    };
    return self;
  }
  const server = await replica(port, database.url.replace(database.port, wires.database.port));
  const peer = await replica(peerPort, database.url);
  const small = { window_width: 320, window_height: 240, sharp_width: 320, steady_width: 320 };
  const node = await enrolNode(scope, server, { url: wires.node.url, settings: small });
  await node.change({ control_policy: "members" });
  const desk = asAgent(server, await addAgent(server, { name: "agent", node_id: node.id }));

  const [told, typed, people] = [[], [], []];
  for (const name of ["A", "B", "C"]) {
    const [calls, url] = name === "C" ? [peer, peer.url] : [server, wires.people.url];
    people.push(new Operator(await addPerson(calls, name), { agent: desk.agent.id, url, told }));
  }
  defer(scope, () => people.map((person) => person.socket?.terminate()));
  const site = await serveSite(scope, {
    "/": PAGE,
    "/typed": ({ url }, response) => {
      const [name, sent] = url.split("?")[1].split("-");
      typed.push({ name, sent: Number(sent), arrived: Date.now() });
      response.end();
    },
  });

  const broken = (name, how) => () => {
    wires[name][how]();
    return wires[name].mend;
  };
  /** Each does its harm, and gives what undoes it. */
  const faults = {
    "server killed": server.kill,
    "peer killed": peer.kill,
    async "node killed"() {
      await node.process.stop("SIGKILL");
      return () => node.start();
    },
    async "browser killed"() {
      const find = () => browserProcesses(node).find(({ type }) => type === "browser");
      process.kill((await until("the browser", find)).pid, "SIGKILL");
      return () => {};
    },
    "database killed": () => database.kill().then(() => database.start),
    "database stopped": () => database.stop().then(() => database.start),
    "database hung": database.hang,
    "database cut off": broken("database", "cut"),
    "node cut off": broken("node", "cut"),
    "node silent": broken("node", "silence"),
    "people cut off": broken("people", "cut"),
  };

  /** Waits until the agent is told that it is free, and its browser obeys it. */
  const agentWorks = () =>
    until("the agent to work", async () => {
      const control = await desk.api(`agents/${desk.agent.id}/control`);
      assert.equal(control.paused, false, "the server has it paused");
      return scoped(async (inner) => {
        const agent = await rawAgent(inner, desk);
        const lost = new Promise((_, fail) => agent.socket.on("close", () => fail(Error("lost"))));
        const navigate = async () => (await agent.page())("Page.navigate", { url: site.url });
        assert.equal((await Promise.race([navigate(), lost])).error, undefined);
        return true;
      });
    });

  return { server, peer, desk, database, wires, people, told, typed, faults, agentWorks };
}

/** The whole trail, oldest first. */
export async function trail(server) {
  const lines = (await (await server.fetch("/api/v1/audit/export")).text()).trim().split("\n");
  return lines.map((line) => JSON.parse(line)).sort((a, b) => a.seq - b.seq);
}

/** What people were told that no row bears out. */
export function unwritten(told, rows) {
  const sessions = Object.create(null);
  for (const row of rows) sessions[row.session_id] = [...(sessions[row.session_id] ?? []), row];
  // A giver is told the first of these if the hand-over's commit got no answer.
  const agree = (said, written) =>
    said === written || (said === "disconnected" && written === "handed-over");
  const bears = (fact) => (row) => Object.entries(fact).every(([key, is]) => agree(is, row[key]));
  return told.filter((fact) => !sessions[fact.session_id]?.some(bears(fact)));
}

/** Who had control, and when. It throws if a grant comes before the last one's release. */
export function spans(rows) {
  const all = [];
  for (const { kind, at, actor, seq } of rows) {
    const open = all.at(-1)?.to === Infinity ? all.at(-1) : undefined;
    if (kind === "control.granted") {
      assert.equal(open, undefined, `row ${seq} is a second controller`);
      all.push({ name: actor.name, from: Date.parse(at), to: Infinity });
    } else if (kind === "control.released") {
      assert.equal(open?.name, actor.name, `row ${seq} releases what was not held`);
      open.to = Date.parse(at);
    }
  }
  return all;
}
