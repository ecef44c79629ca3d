import assert from "node:assert/strict";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import WebSocket from "ws";
import { rawAgent } from "./support/agents.mjs";
import { launch, serveSite, temporaryFolder, until, up } from "./support/index.mjs";

test("malformed CDP is answered, and hurts neither its sender nor another client", async (t) => {
  const desk = await up(t);
  const [careless, careful] = [await rawAgent(t, desk), await rawAgent(t, desk)];
  for (const text of ["{oops", '{"id":900}', '{"id":901,"method":"No.such"}']) {
    careless.socket.send(text);
  }
  await until("three errors", () => careless.received.length === 3);
  assert.deepEqual(
    careless.received.map(({ id, error }) => [id, error.code]),
    [
      [undefined, -32700],
      [900, -32600],
      [901, -32601],
    ],
  );
  const { error } = await careless.send("Target.exposeDevToolsProtocol", { targetId: "x" });
  assert.match(error.message, /refuses Target.exposeDevToolsProtocol/);
  for (const client of [careless, careful]) {
    assert.match((await client.send("Browser.getVersion")).result.product, /\d+\.\d+/);
  }
  assert.equal(careful.received.length, 1);
});

test("a popup runs though no client attaches to it", async (t) => {
  let opened = false;
  const popup = (_, response) => {
    opened = true;
    response.end();
  };
  const [desk, site] = await Promise.all([up(t), serveSite(t, { "/popup": popup })]);
  const page = await (await rawAgent(t, desk)).page();
  await page("Runtime.evaluate", { expression: `void open("${site.url}/popup")` });
  await until("the popup to load", () => opened);
});

test("large messages pass both ways", async (t) => {
  const page = await (await rawAgent(t, await up(t))).page();
  const text = "x".repeat(8 << 20);
  const { result } = await page("Runtime.evaluate", { expression: `"${text}" + "é"` });
  assert.ok(result.result.value === `${text}é`);
});

test("a client over the limit is told which setting to raise", async (t) => {
  const desk = await up(t, { settings: { cdp_clients_per_agent: 1 } });
  const first = await rawAgent(t, desk);
  await first.send("Browser.getVersion");
  const [, refusal] = await once(new WebSocket(desk.agent.cdp_url), "unexpected-response");
  assert.match((await json(refusal)).detail, /cdp_clients_per_agent/);
  assert.ok((await first.send("Browser.getVersion")).result);
});

test("a crashed tab is loaded again", async (t) => {
  const client = await rawAgent(t, await up(t));
  const page = await client.page();
  await page("Page.navigate", { url: "data:text/html,<title>Kept</title>" });
  const title = async () =>
    (await page("Runtime.evaluate", { expression: "document.title" })).result;
  await until("the page", async () => (await title())?.result.value === "Kept");
  await page("Page.crash");
  await until("the crash", () =>
    client.received.some((m) => m.method === "Inspector.targetCrashed"),
  );
  await until("the page again", async () => (await title())?.result.value === "Kept");
});

test("an argument that would open a debug port is refused", async (t) => {
  const args = ["up", "--data", await temporaryFolder(t), "--listen", "127.0.0.1:0"];
  const run = launch(t, args, { settings: { browser_args: ["--remote-debugging-port=0"] } });
  assert.notEqual((await run.exit()).code, 0);
  assert.match(run.stderr, /browser_args may not hold --remote-debugging-port/);
});
