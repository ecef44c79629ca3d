import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { WebSocket } from "ws";
import { serve } from "./fleet.mjs";
import { parseMetrics } from "./metrics.mjs";
import { freePort } from "./ports.mjs";
import { postgres } from "./postgres.mjs";
import { proxyTo, runNginx } from "./routes.mjs";
import { defer, temporaryFolder } from "./scope.mjs";

/**
 * Two replicas that start together on a new Postgres, and nginx, which takes them in turn. `front`
 * is like the result of `serve`, through nginx, and so is each of `replicas`, directly.
 */
export async function replicaPair(scope, given = {}) {
  const [database, port] = await Promise.all([postgres(scope), freePort()]);
  const url = `http://127.0.0.1:${port}`;
  const shared = { database_url: database.url, vault_key: "5a".repeat(32), public_url: url };
  const settings = { ...shared, ...(await given) };

  async function replica() {
    const listen = `127.0.0.1:${await freePort()}`;
    const data = join(await temporaryFolder(scope), "data");
    const self = {
      listen,
      async start() {
        const started = await serve(scope, { listen, data, settings });
        const direct = (path) => new URL(path, `http://${listen}`);
        Object.assign(self, started, {
          url: `http://${listen}`,
          balanced: started,
          fetch: (path, init) => started.fetch(direct(path), init),
          async api(path, init) {
            const response = await self.fetch(`/api/v1/${path}`, init);
            const body = await response.text();
            if (!response.ok) throw new Error(`${path} answered ${response.status}: ${body}`);
            return body ? JSON.parse(body) : undefined;
          },
          metrics: async () => parseMetrics(await (await self.fetch("/metrics")).text()),
          id: () => readFile(join(data, "replica.id"), "utf8").then((id) => id.trim()),
        });
        return self;
      },
    };
    return self.start();
  }
  const replicas = await Promise.all([replica(), replica()]);
  const servers = replicas.map(({ listen }) => `server ${listen} max_fails=0;`).join(" ");
  const http = `upstream replicas { ${servers} }
    server {
      listen 127.0.0.1:${port};
      add_header X-Replica $upstream_addr always;
      ${proxyTo("replicas")}
    }`;
  await runNginx(scope, ["env"], port, http);

  /** The node's home, and then the other replica. */
  async function homeFirst(node) {
    const home = await database.sql(
      `SELECT replica_id FROM node_homes WHERE node_id = '${node.id}'`,
    );
    const ids = await Promise.all(replicas.map(({ id }) => id()));
    if (!ids.includes(home)) throw new Error(`${node.name} has no home`);
    return ids[0] === home ? replicas : replicas.toReversed();
  }
  return { database, settings, replicas, homeFirst, front: replicas[0].balanced };
}

/** A page's socket with no picture, through `front`, and all that it has been told. */
export async function bareViewer(scope, front, agent, token) {
  const { id, ticket } = await front.api(`agents/${agent.id}/sessions`, { json: {}, token });
  const viewer = { session: id, problems: [] };
  viewer.connect = async () => {
    const origin = front.url.replace("http", "ws");
    const socket = new WebSocket(`${origin}/api/v1/sessions/${id}/socket?ticket=${ticket}`);
    defer(scope, () => socket.terminate());
    socket.on("upgrade", ({ headers }) => Object.assign(viewer, { via: headers["x-replica"] }));
    socket.on("message", (data) => {
      const { view, problem, type, reason } = JSON.parse(data);
      if (view) viewer.mode = view.control.mode;
      if (problem) viewer.problems.push(problem.code);
      if (type === "ended") viewer.ended = reason;
    });
    await once(socket, "open");
    viewer.say = (type) => socket.send(JSON.stringify({ type }));
    return viewer;
  };
  return viewer;
}
