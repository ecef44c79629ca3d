import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { barePage } from "./bare-page.mjs";
import { addAgent, addPerson } from "./fleet.mjs";
import { inRun } from "./journal.mjs";
import { drafted, leaveSteps } from "./lessons.mjs";
import { until } from "./wait.mjs";
import { addExternalScreen } from "./whip.mjs";

/** Enrols a node that never starts, and gives its `node_id` and `token`. */
export async function idleNode(desk) {
  const { code } = await desk.api("node-enrolments", { json: {} });
  return desk.api("node/enrol", { token: null, json: { code, name: "Spare" } });
}

/** Takes over the terminal for a moment, and gives the id of its recording. */
async function record(desk) {
  const page = await barePage(desk, { channel: "terminal" });
  await page.take();
  const [{ id }] = (await desk.api(`recordings?session_id=${page.session}`)).items;
  await until("its first line", async () => (await desk.api(`recordings/${id}`)).bytes > 0);
  await page.close();
  return id;
}

/** Has a new agent call one tool in a Run of its own, and gives the ids of both. */
async function act(desk, name, args) {
  const agent = await addAgent(desk, { name: "Spare", node_id: desk.node.id });
  const json = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
  const init = {
    token: agent.token,
    json,
    headers: { accept: "application/json, text/event-stream" },
  };
  const call = async () => (await desk.fetch(`/api/v1/agents/${agent.id}/mcp`, init)).text();
  const run = await inRun(desk, call, agent);
  assert.equal((await desk.api(`runs/${run}/journal`)).items[0].code, null);
  return { agent: agent.id, run };
}

/**
 * What the ids in a route's path can stand for, on the server that `up` started. Each maker gives
 * a new one, or the agent and node of `up` themselves, as the list of its ids. The first part of a
 * path names its usual maker.
 */
export function things(desk) {
  const post = (path, json = {}) => desk.api(path, { json });
  const own = `agents/${desk.agent.id}`;
  const run = () => post(`${own}/runs`, { task: { title: "File the invoice" } });
  let recording;
  let session;
  let pictured;
  const takenOver = () => (session ??= leaveSteps(desk));
  const lesson = async () => drafted(desk, await takenOver());
  const make = {
    agents: async () => [desk.agent.id, desk.node.id],
    spareAgent: async () => [
      (await addAgent(desk, { name: "Spare", node_id: desk.node.id })).id,
      desk.node.id,
    ],
    async archivedAgent() {
      const ids = await make.spareAgent();
      await desk.api(`agents/${ids[0]}`, { method: "DELETE" });
      return ids;
    },
    nodes: async () => [desk.node.id],
    spareNode: async () => [(await idleNode(desk)).node_id],
    node: async () => [randomUUID()],
    "node-enrolments": async () => [(await post("node-enrolments")).id],
    sessions: async () => [(await post(`${own}/sessions`)).id, randomUUID()],
    runs: async () => [(await run()).id],
    async recordings() {
      recording ??= await record(desk);
      return [recording];
    },
    tasks: async () => [(await run()).task.id],
    takenOver: async () => [await takenOver()],
    demonstrations: async () => [(await lesson()).id, "0"],
    decisions: async () => [(await lesson()).decision_id],
    async skills() {
      const { subject } = await post(`decisions/${(await lesson()).decision_id}/approve`);
      return [subject.adopted.skill_id];
    },
    /** An agent with somebody to answer. */
    addressed: async () => [(await post(`${own}/messages`, { text: "Hello" })).agent_id],
    async logins() {
      const login = { name: randomUUID(), origin: "https://portal.example", password: "p" };
      return [(await post(`${own}/logins`, login)).id];
    },
    async frame() {
      pictured ??= await act(desk, "browser_navigate", { url: "about:blank" });
      return [pictured.agent, "1", "after"];
    },
    arming: async () => [(await post(`${own}/armings`, { class: "delete" })).id],
    doneRun: async () => [(await act(desk, "edit", { path: "note.txt", content: "A note" })).run],
    scripts: async () => [(await post(`runs/${await make.doneRun()}/script`, { name: "Note" })).id],
    replay: async () => [(await post(`scripts/${await make.scripts()}/replays`)).run_id],
    people: async () => [(await addPerson(desk, "Spare", "member")).id],
    spareAdmin: async () => [(await addPerson(desk, "Spare", "admin")).id],
    invitations: async () => [(await post("invitations", { role: "member" })).id],
    tokens: async () => [(await post("tokens", { name: "Spare" })).id],
    "external-screens": async () => [(await addExternalScreen(desk)).id, randomUUID()],
  };
  return make;
}

/** The document's operations, each named as in the manual: `GET agents/{id}`, `GET /metrics`. */
export function operationsOf(document) {
  return Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([lower, operation]) => {
      const [method, short] = [lower.toUpperCase(), path.replace("/api/v1/", "")];
      const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
      const thing = short.split("/")[0];
      return { ...operation, name: `${method} ${short}`, method, path, names, thing };
    }),
  );
}
