import assert from "node:assert/strict";
import { join } from "node:path";
import { launch, up } from "./deskside.mjs";
import { temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

/** Starts `deskside serve`. The result is like that of `up`, with no agent and no node. */
export const serve = (scope, options) => up(scope, { ...options, command: "serve" });

/**
 * Enrols a node and starts it, in a process of its own, and waits until it is online. `namespace`
 * is the `prefix` of another host, and `token` that of the person who is to own the node.
 */
export async function enrolNode(scope, server, options = {}) {
  const { name = "node", settings, env, namespace: prefix, token, url = server.url } = options;
  const data = join(await temporaryFolder(scope), "node");
  const run = (...args) =>
    launch(scope, ["node", ...args, "--data", data], {
      settings,
      env,
      prefix,
      binary: options.binary,
    });
  const { code } = await server.api("node-enrolments", { json: { name }, token });
  const enrolling = run("enrol", url, code, "--json");
  assert.equal((await enrolling.exit()).code, 0, enrolling.stderr);

  const node = {
    id: JSON.parse(enrolling.stdout).node_id,
    name,
    data,
    /** Runs `deskside node …` on this node's machine and folder. */
    run,
    read: () => server.api(`nodes/${node.id}`),
    change: (json) => server.api(`nodes/${node.id}`, { method: "PATCH", json, token }),
    async start({ attend = true, cluster = false } = options) {
      const flag = (cluster && ["--cluster"]) || (attend && ["--attend"]) || [];
      node.process = run("start", ...flag);
      await until(`${name} to be online`, async () => {
        assert.equal(node.process.ended, undefined, node.process.stderr);
        return (await node.read()).online;
      });
    },
    async stop() {
      await node.process.stop();
      await until(`${name} to be offline`, async () => !(await node.read()).online);
    },
  };
  await node.start();
  return node;
}

/** `fields` are those of `POST agents`, such as `name` and `node_id`. */
export const addAgent = (server, fields) => server.api("agents", { json: fields });

/** `server` with `agent` as its own, for the helpers that take the result of `up`. */
export const asAgent = (server, agent) => ({
  ...server,
  agent: { watch_url: `${server.url}/agents/${agent.id}/computer`, ...agent },
});

/** The person, with `desk`: the server as it is reached with their token. */
export async function addPerson(server, name, role = "member") {
  const person = await server.api("people", { json: { name, role } });
  const { token } = person;
  const desk = {
    ...server,
    token,
    fetch: (path, init) => server.fetch(path, { token, ...init }),
    api: (path, init) => server.api(path, { token, ...init }),
  };
  return { ...person, desk };
}
