import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { addAgent, addPerson } from "./support/fleet.mjs";
import { addExternalScreen, up } from "./support/index.mjs";
import { addOrganization } from "./support/people.mjs";
import { ANYONE, rights } from "./support/rights.mjs";
import { idleNode, operationsOf, things } from "./support/things.mjs";

const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": Buffer.alloc(16).toString("base64"),
};

const POLICIES = [
  { watch_policy: "owner", control_policy: "owner", watchers: ["owner"], controllers: ["owner"] },
  {
    watch_policy: "members",
    control_policy: "admins",
    watchers: ["owner", "admin", "member"],
    controllers: ["owner", "admin"],
  },
];

/** Not `fetch`, which cannot ask for a WebSocket. */
function call(desk, { method, path, names }, how, ids, token) {
  const address = names.reduce((path, name, n) => path.replace(`{${name}}`, ids[n]), path);
  const json = typeof how.json === "function" ? how.json(ids) : how.json;
  const body = json ? JSON.stringify(json) : (how.body ?? "");
  const headers = {
    "content-type": how.type ?? "application/json",
    "content-length": Buffer.byteLength(body),
    ...(token && { authorization: `Bearer ${token}` }),
    ...(how.socket && UPGRADE),
  };
  return new Promise((resolve, reject) => {
    request(desk.url + address + (how.query ?? ""), { method, headers, agent: false })
      .on("response", (answer) =>
        text(answer).then((body) => resolve({ status: answer.statusCode, body }), reject),
      )
      .on("upgrade", (_, socket) => {
        socket.destroy();
        resolve({ status: 101, body: "" });
      })
      .on("error", reject)
      .end(body);
  });
}

test("every route answers each role as the table of rights says", async (t) => {
  const settings = { sessions_per_node: 5, session_opens_per_minute: 100 };
  const desk = await up(t, { settings });
  const [admin, member] = [await addPerson(desk, "A", "admin"), await addPerson(desk, "M")];
  const screen = await addExternalScreen(desk);
  const tokens = {
    nobody: null,
    publisher: screen.token,
    node: (await idleNode(desk)).token,
    otherAgent: (await addAgent(desk, { name: "Other" })).token,
    agent: desk.agent.token,
    outsider: (await addOrganization(t, desk)).token,
    member: member.token,
    admin: admin.token,
    owner: desk.token,
  };
  const make = { ...things(desk), ownScreen: async () => [screen.id, randomUUID()] };
  const ours = [desk.agent.id, desk.node.id, screen.id, admin.id, member.id];
  ours.push((await desk.api("me")).user.id);
  const operations = new Map(
    operationsOf(await desk.api("openapi.json")).map((operation) => [operation.name, operation]),
  );

  await t.test("the table has the document's routes, and agrees on which are open", () => {
    const rows = rights(POLICIES[0]);
    assert.deepEqual(new Set(rows.map(([name]) => name)), new Set(operations.keys()));
    for (const [name, who] of rows) {
      assert.equal(who === ANYONE, operations.get(name).security?.length === 0, name);
    }
  });

  await t.test("our node is as unknown to another organization in a body or a query", async () => {
    const token = tokens.outsider;
    const { id } = await desk.api("agents", { token, json: { name: "Theirs" } });
    const attempts = (node_id) => [
      ["agents", { json: { name: "New", node_id } }],
      [`agents/${id}/node`, { method: "PUT", json: { node_id } }],
      [`agents/${id}/sessions`, { json: { node_id } }],
      [`agents/${id}/profiles/${node_id}`],
      [`agents/${id}/profiles/${node_id}/reset`, { json: { name: "Theirs" } }],
      [
        `agents/${id}/whep?node=${node_id}`,
        { method: "POST", body: "v=0\r\n", headers: { "content-type": "application/sdp" } },
      ],
      ["node-enrolments", { json: { node_id } }],
    ];
    const answers = (node) =>
      Promise.all(
        attempts(node).map(async ([path, init]) => {
          const answer = await desk.fetch(`/api/v1/${path}`, { ...init, token });
          assert.equal(answer.status, 404, path);
          return answer.text();
        }),
      );
    assert.deepEqual(await answers(desk.node.id), await answers(randomUUID()));
    assert.deepEqual((await desk.api(`audit?node=${screen.id}`, { token })).items, []);
  });

  await t.test("a socket's credential opens only the socket that it was made for", async () => {
    const opens = async (address) => {
      const operation = { method: "GET", path: `/api/v1/${address}`, names: [] };
      return (await call(desk, operation, { socket: true }, [], desk.token)).status;
    };
    const other = await addAgent(desk, { name: "Neighbour" });
    const cdp = new URL(other.cdp_url).searchParams.get("token");
    for (const token of [cdp, desk.agent.token, desk.token]) {
      assert.equal(await opens(`agents/${desk.agent.id}/cdp?token=${token}`), 401);
    }
    const open = (id) => desk.api(`agents/${id}/sessions`, { json: { node_id: desk.node.id } });
    const [mine, next] = [await open(desk.agent.id), await open(other.id)];
    assert.equal(await opens(`sessions/${mine.id}/socket?ticket=${next.ticket}`), 401);
    assert.equal(await opens(`sessions/${mine.id}/socket?ticket=${mine.ticket}`), 101);
    for (const { id } of [mine, next]) await desk.api(`sessions/${id}`, { method: "DELETE" });
  });

  await t.test("somebody who is removed while they wait on an agent is told nothing", async () => {
    const policy = { method: "PATCH", json: { watch_policy: "members" } };
    await desk.api(`nodes/${desk.node.id}`, policy);
    const [leaver, path] = [await addPerson(desk, "Leaver"), `agents/${desk.agent.id}`];
    await desk.api(`${path}/ask`, { token: desk.agent.token, json: { reason: "Sign in" } });
    const waiting = leaver.desk.fetch(`/api/v1/${path}/control?wait=300`);
    assert.equal((await leaver.desk.api(`${path}/control`)).ask.reason, "Sign in");
    await desk.api(`people/${leaver.id}`, { method: "DELETE" });
    await desk.api(`${path}/ask`, { method: "DELETE" });
    assert.equal((await waiting).status, 401);
  });

  /** What is wrong with a route's answers. */
  async function* faults(operation, who, how) {
    const named = operation.names.length > 0 || how.on !== undefined;
    const fresh = async () => (named ? await make[how.on ?? operation.thing]() : []);
    const as = (role, ids) => call(desk, operation, how, ids, tokens[role]);
    let ids = await fresh();

    for (const role of Object.keys(tokens)) {
      // A route that counts failures by address is tried only at both ends of the table.
      if (how.throttled && role !== "nobody" && role !== "owner") continue;
      const foreign = named && role === "outsider";
      const allowed = who === ANYONE || (who.includes(role) && !foreign);
      const answer = await as(role, ids);

      let wanted = [how.hides?.includes(role) ? 404 : 403];
      if (allowed) {
        const successes = Object.keys(operation.responses).filter((status) => status < 300);
        wanted = how.answers ? [how.answers] : successes.map(Number);
      } else if (role === "nobody") {
        wanted = [401];
      } else if (foreign) {
        wanted = who.includes("owner") ? [404] : [403];
      }
      if (!wanted.includes(answer.status)) {
        yield `${role} got ${answer.status}, not ${wanted}: ${answer.body.slice(0, 200)}`;
      }
      if (role === "outsider" && ours.some((id) => answer.body.includes(id))) {
        yield "another organization was shown an id of ours";
      }
      if (foreign) {
        const unknown = await as(role, [randomUUID(), randomUUID()]);
        if (unknown.body !== answer.body) yield `an unknown id reads differently: ${unknown.body}`;
      }
      // Not before: the thing must have outlived every refusal.
      if (allowed && operation.method !== "GET") ids = await fresh();
    }
    if (operation.names.length > 0) {
      const { status } = await as("owner", ["%00'", "%ff"]);
      if (status < 400 || status > 404) yield `a malformed id got ${status}`;
    }
  }

  for (const { watch_policy, control_policy, ...admitted } of POLICIES) {
    await t.test(`watching is for ${watch_policy}, and control for ${control_policy}`, async () => {
      const json = { watch_policy, control_policy };
      await desk.api(`nodes/${desk.node.id}`, { method: "PATCH", json });
      const found = [];
      for (const [name, who, how = {}] of rights(admitted)) {
        assert.ok(operations.has(name), `the document lacks ${name}`);
        for await (const fault of faults(operations.get(name), who, how)) {
          found.push(`${name}: ${fault}`);
        }
      }
      assert.deepEqual(found, []);
    });
  }
});
