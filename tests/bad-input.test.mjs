// Bad input to a running server: each gets its cause, and somebody else's picture goes on.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { WebSocket } from "ws";
import {
  defer,
  FIRST,
  makeOffer,
  postOffer,
  SECOND,
  scene,
  signIn,
  until,
  watch,
  whep,
} from "./support/index.mjs";

async function assertProblem(request, code, detail) {
  const response = await request;
  assert.equal(response.headers.get("content-type"), "application/problem+json");
  const problem = await response.json();
  assert.deepEqual([problem.code, problem.status], [code, response.status]);
  assert.match(problem.detail, detail);
}

/** A WebSocket that keeps what it `heard`, the reason for a close included. */
async function dial(t, url, options) {
  const socket = Object.assign(new WebSocket(url, options), { heard: [] });
  defer(t, () => socket.terminate());
  socket.on("message", (data) => socket.heard.push(String(data)));
  socket.on("close", (code, reason) => socket.heard.push(`closed ${code} ${reason}`));
  await once(socket, "open");
  socket.on("error", (error) => socket.heard.push(error.message));
  socket.answers = (message, pattern) => {
    socket.heard.length = 0;
    socket.send(message);
    return until(`an answer like ${pattern}`, () => {
      assert.match(socket.heard.join("\n"), pattern);
      return true;
    });
  };
  return socket;
}

async function pageSocket(t, desk) {
  const { id, ticket } = await desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const url = `${desk.url.replace("http", "ws")}/api/v1/sessions/${id}/socket?ticket=${ticket}`;
  return Object.assign(await dial(t, url, { origin: desk.url }), { ticket });
}

test("bad input is told its cause, and another viewer carries on", async (t) => {
  const { desk, chromium, paint } = await scene(t);
  const viewer = await whep(t, chromium, desk);
  await viewer.shows(FIRST);
  const { offer } = await makeOffer(t, chromium);
  const runs = `/api/v1/agents/${desk.agent.id}/runs`;

  await t.test("SDP", async () => {
    await assertProblem(postOffer(desk, "hello"), "bad-offer", /SDP/);
    const unsigned = offer.replace(/^a=fingerprint.*\r\n/gm, "");
    await assertProblem(postOffer(desk, unsigned), "bad-offer", /fingerprint/i);
    await assertProblem(postOffer(desk, offer, { quality: "best" }), "bad-request", /sharp/);
  });

  await t.test("JSON", async (t) => {
    const { token } = desk.agent;
    await assertProblem(desk.fetch(runs, { token, json: {}, body: "{" }), "bad-request", /JSON/);
    await assertProblem(desk.fetch(runs, { token, json: { task: {} } }), "bad-request", /title/);
    const socket = await pageSocket(t, desk);
    await socket.answers("{", /bad-request/);
    await socket.answers('{"type":"offer","sdp":"hello"}', /bad-offer/);
  });

  await t.test("CDP", async (t) => {
    const socket = await dial(t, desk.agent.cdp_url);
    await socket.answers("{", /"error".*JSON/);
    await socket.answers('{"id":7,"method":"Browser.getVersion"}', /"product"/);
  });

  await t.test("an oversized message", async (t) => {
    const huge = "x".repeat(100_000);
    await assertProblem(postOffer(desk, huge), "too-large", /64 KiB|65,?536/);
    await (await pageSocket(t, desk)).answers(huge, /too-large|closed 1009/);
  });

  await t.test("a wrong token", async (t) => {
    await assertProblem(postOffer(desk, offer, { token: "wrong" }), "unauthenticated", /token/);
    await assertProblem(postOffer(desk, offer, { token: desk.agent.token }), "forbidden", /person/);
    await assert.rejects(dial(t, `${desk.agent.cdp_url}x`), /401/);
  });

  await t.test("RTP and other datagrams", async (t) => {
    const dropped = async () =>
      (await desk.metrics()).sum("deskside_sfu_dropped_total", { what: "stray-datagram" });
    const before = await dropped();
    const port = Number(viewer.answer.match(/^a=candidate:(?:\S+ ){5}(\d+)/m)[1]);
    const socket = createSocket("udp4");
    defer(t, () => socket.close());
    // The first byte tells STUN, DTLS and RTP apart (RFC 7983).
    const datagrams = [0x00, 0x16, 0x80, 0xff].flatMap((first) =>
      [1, 11, 1200].map((length) => Buffer.alloc(length, first)),
    );
    for (const datagram of datagrams) socket.send(datagram, port, "127.0.0.1");
    await until("each to be counted", async () => (await dropped()) >= before + datagrams.length);
  });

  await paint(SECOND);
  await viewer.shows(SECOND);
  assert.doesNotMatch(desk.process.stderr, /panicked/);
});

test("no token, ticket or typed text reaches the logs, the metrics or the audit rows", async (t) => {
  const settings = { log_level: "trace", log_format: "json" };
  const { desk, chromium, agent } = await scene(t, { settings });
  const context = await signIn(t, chromium, desk);
  await (await watch(context, desk)).shows(FIRST);
  await desk.fetch(desk.login_url);
  await desk.fetch("/api/v1/me", { token: "a-mistyped-token" });
  const socket = await pageSocket(t, desk);
  await socket.answers('{"type":"typed-in-the-wrong-place"}', /bad-request/);
  await agent.page.setContent("<input type=password>");
  await agent.page.fill("input", "correct-horse");

  const kept = JSON.parse(await readFile(join(desk.data, "tokens.json"), "utf8"));
  const secrets = [
    ...[desk.token, desk.agent.token, kept.node_token, socket.ticket],
    ...[desk.login_url, desk.agent.cdp_url].map((url) => new URL(url).searchParams.get("token")),
    ...(await context.cookies()).map((cookie) => cookie.value),
    ...["a-mistyped-token", "typed-in-the-wrong-place", "correct-horse"],
  ];
  const served = (await desk.metrics()).text + JSON.stringify(await desk.api("audit"));
  await desk.process.stop();
  const log = desk.process.stderr;
  const lines = log.trimEnd().split("\n");
  assert.ok(lines.length > 2 && lines.every((line) => JSON.parse(line).level));
  for (const secret of secrets) {
    assert.ok(secret.length > 10 && !(log + served).includes(secret), secret);
  }
});
