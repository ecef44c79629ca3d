// What one address may cost the server, and who says which address that is.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { test } from "node:test";
import { WebSocket } from "ws";
import { serve } from "./support/fleet.mjs";
import { defer, until, up } from "./support/index.mjs";
import { freePort } from "./support/ports.mjs";
import { runNginx } from "./support/routes.mjs";
import { ask, STRANGER } from "./support/tls.mjs";

const PROXY = "127.0.1.1";

async function silentConnections(t, desk, count, localAddress) {
  const { hostname: host, port } = new URL(desk.url);
  const sockets = Array.from({ length: count }, () => connect({ host, port, localAddress }));
  const close = () => sockets.map((socket) => socket.destroy());
  defer(t, close);
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  return { sockets, close };
}

function assertRefused({ status, headers, body }, expected, says) {
  assert.equal(status, expected, body);
  assert.ok(headers["retry-after"] >= 1);
  assert.match(JSON.parse(body).detail, says);
}

test("one address is limited, and no other with it", async (t) => {
  const limits = { connections_per_address: 4, anonymous_requests_per_minute: 3 };
  const metrics_token = "m".repeat(32);
  const settings = { ...limits, metrics_token, trusted_proxies: "127.0.1.0/24" };
  const desk = await up(t, { settings });
  const owner = { authorization: `Bearer ${desk.token}` };
  const me = (localAddress, headers) => ask(`${desk.url}/api/v1/me`, { localAddress, headers });
  const statuses = async (count, request) => {
    const seen = [];
    for (let n = 0; n < count; n++) seen.push((await request(n)).status);
    return seen;
  };

  await t.test("in its connections", async (t) => {
    const held = await silentConnections(t, desk, 4, "127.0.0.3");
    await silentConnections(t, desk, 5, PROXY);
    assertRefused(await me("127.0.0.3", owner), 429, /4 connections/);
    for (const other of [STRANGER, PROXY]) assert.equal((await me(other, owner)).status, 200);
    held.close();
    await until("room", async () => (await me("127.0.0.3", owner)).status === 200);
  });

  await t.test("in requests without a valid credential, while valid ones go on", async () => {
    assert.deepEqual(await statuses(4, () => me(STRANGER, owner)), [200, 200, 200, 200]);
    const guess = (n) =>
      me(STRANGER, { authorization: "Bearer wrong", "x-forwarded-for": `192.0.2.${n}` });
    assert.deepEqual(await statuses(4, guess), [401, 401, 401, 429]);
    assertRefused(await me(STRANGER), 429, /without a valid credential/);
    assert.equal((await me(STRANGER, owner)).status, 200);
    assert.equal((await ask(`${desk.url}/readyz`, { localAddress: STRANGER })).status, 200);
    const scrape = (token) =>
      ask(`${desk.url}/metrics`, {
        localAddress: STRANGER,
        headers: { authorization: `Bearer ${token}` },
      });
    assert.deepEqual(await statuses(2, (n) => scrape(metrics_token.slice(n))), [200, 429]);
    const dial = (url) => new WebSocket(url, { localAddress: STRANGER });
    await assert.rejects(once(dial(`${desk.agent.cdp_url}x`), "open"), /429/);
    const socket = dial(desk.agent.cdp_url);
    await once(socket, "open");
    socket.close();
    assert.deepEqual(await statuses(4, () => me("127.0.0.1")), [401, 401, 401, 401]);
  });

  await t.test("by the address that a trusted proxy gives", async () => {
    const through = (client) => me(PROXY, { "x-forwarded-for": client });
    const spoofing = (n) => through(`198.51.100.${n}, 192.0.2.9`);
    assert.deepEqual(await statuses(4, spoofing), [401, 401, 401, 429]);
    assert.equal((await through("192.0.2.10")).status, 401);
  });

  await t.test("such as nginx, set up as the docs say", async (t) => {
    const docs = await readFile(new URL("../docs/networks.md", import.meta.url), "utf8");
    const block = docs.match(/```nginx\n([^`]+)/)[1].replace("http://127.0.0.1:7420", desk.url);
    const port = await freePort();
    const server = `server { listen 127.0.0.1:${port}; proxy_bind ${PROXY}; ${block} }`;
    await runNginx(t, ["env"], port, server);
    const from = (localAddress, headers) =>
      ask(`http://127.0.0.1:${port}/api/v1/me`, { localAddress, headers });
    const spoofing = (n) => from("127.0.0.5", { "x-forwarded-for": `198.51.100.${n}` });
    assert.deepEqual(await statuses(4, spoofing), [401, 401, 401, 429]);
    assert.equal((await from("127.0.0.6")).status, 401);
  });

  await t.test("and only that proxy's scheme makes a cookie secure", async () => {
    const signIn = { json: { token: desk.token }, headers: { "x-forwarded-proto": "https" } };
    const cookie = async (localAddress) =>
      (await ask(`${desk.url}/api/v1/sign-in`, { ...signIn, localAddress })).headers["set-cookie"];
    assert.match((await cookie(PROXY))[0], /; Secure$/);
    assert.doesNotMatch((await cookie("127.0.0.4"))[0], /Secure/);
  });
});

test("a full server says so, and a body that is too long is not waited for", async (t) => {
  const desk = await serve(t, { prefix: ["sh", "-c", 'ulimit -n 400 && exec "$@"', "sh"] });
  const { sockets, close } = await silentConnections(t, desk, 200);
  assertRefused(await ask(`${desk.url}/api/v1/me`), 503, /200 connections/);
  assert.equal((await ask(`${desk.url}/healthz`)).status, 200);

  const head = "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: 9999999999";
  sockets[0].write(`POST /api/v1/sign-in HTTP/1.1\r\n${head}\r\n\r\n`);
  assert.match(String(await once(sockets[0], "data")), /^HTTP\/1.1 413 /);
  close();
  await until("room", async () => (await ask(`${desk.url}/api/v1/me`)).status === 401);
});
