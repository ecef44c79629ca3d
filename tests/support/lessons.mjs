// Steps for tests of the API alone. They are sent with the node's token, and nobody performs them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { WebSocket } from "ws";
import { barePage } from "./bare-page.mjs";
import { controlOf } from "./control.mjs";
import { until } from "./wait.mjs";

export const THUMBNAIL = Buffer.from([0xff, 0xd8, 0xff, 0xd9]);

const step = (kind, role, name, more) => ({
  kind,
  at_ms: 0,
  url: "https://portal.example/new",
  tab: 0,
  target: { role, name, selector: `#${name.toLowerCase()}`, frames: [] },
  scrubbed: false,
  thumbnail: false,
  ...more,
});

const STEPS = [
  step("type", "textbox", "Supplier", { value: "Northwind", thumbnail: true }),
  step("type", "textbox", "Password", { redacted: "credential" }),
  step("click", "button", "Save"),
];

/** Has the owner take over, and leave three steps. Gives the id of that session, which has ended. */
export async function leaveSteps(desk) {
  const api = `${desk.url.replace("http", "ws")}/api/v1`;
  const page = await barePage(desk);
  await page.take();

  const grants = await desk.api(`audit?kind=control.granted&node=${desk.node.id}`);
  const grant = { agent: desk.agent.id, epoch: grants.items.length };
  const { node_token } = JSON.parse(await readFile(join(desk.data, "tokens.json"), "utf8"));
  const headers = { authorization: `Bearer ${node_token}` };
  const node = new WebSocket(`${api}/node/captures`, { headers });
  await once(node, "open");
  node.send(JSON.stringify({ grant, steps: STEPS, duration_ms: 9000 }));
  node.send(THUMBNAIL);
  assert.equal(
    String(await Promise.race([once(node, "message"), once(node, "close")])),
    "stored,false",
  );

  await page.close();
  await until("the release", async () => !(await controlOf(desk)).paused);
  return page.session;
}

/** A new demonstration of a session's steps, once it has its draft. */
export async function drafted(desk, session_id, intent = "File an invoice") {
  const { id } = await desk.api("demonstrations", { json: { session_id, intent } });
  return until("a draft", async () => {
    const demonstration = await desk.api(`demonstrations/${id}`);
    return demonstration.state === "drafted" && demonstration;
  });
}
