// The browser tools against Playwright MCP, on the same pages and with the same client.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { defer, scoped, temporaryFolder } from "../../tests/support/index.mjs";
import { mcpAgent } from "../../tests/support/mcp.mjs";
import { listen } from "../rig/listen.mjs";
import { sum } from "../rig/numbers.mjs";

const PLAYWRIGHT = new URL("../../node_modules/@playwright/mcp/cli.js", import.meta.url);
/** Far less than a model takes between two calls. It is not timed. */
const THINK_MS = 500;
const PARTS = ["navigate", "snapshot", "click", "type"];

const FORM = `<!doctype html><title>Order</title><h1>Order</h1><form>
  ${["Name", "Street", "Town", "Note"].map((name) => `<p><label>${name} <input></label>`).join("")}
  <p><label>Size <select><option>Small<option>Large</select></label>
  <p><button type=button onclick="count.textContent++">Add</button> <span id=count>0</span></form>`;

async function playwright(scope, route) {
  const cwd = await temporaryFolder(scope);
  const args = [fileURLToPath(PLAYWRIGHT), "--cdp-endpoint", route.cdpUrl];
  const client = new Client({ name: "bench", version: "0" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd }));
  defer(scope, () => client.close());
  async function call(name, { ref, ...rest } = {}) {
    const result = await client.callTool({ name, arguments: { ...rest, target: ref } });
    const text = result.content.map(({ text }) => text).join("\n");
    assert.ok(!result.isError, text);
    return text;
  }
  return { call };
}

/** Every part of it. */
async function snapshot({ call }) {
  let text = await call("browser_snapshot");
  const parts = Number(text.match(/\[Part 1 of (\d+)/)?.[1] ?? 1);
  for (let part = 2; part <= parts; part++) text += await call("browser_snapshot", { part });
  return text;
}

async function job(agent, site, form) {
  const times = Object.fromEntries(PARTS.map((part) => [part, []]));
  const timed = async (part, work) => {
    await sleep(THINK_MS);
    const start = performance.now();
    const text = await work();
    times[part].push(performance.now() - start);
    return text;
  };
  /** An action has ended once the agent can know what it did to the page. */
  const act = (part, args) =>
    timed(part, async () => {
      if (!/Snapshot/.test(await agent.call(`browser_${part}`, args))) await snapshot(agent);
    });
  const sizes = {};
  const pages = [
    ["book", site.book(), /Ownership Rules/],
    ["table", site.table(), /INV-00399/],
    ["form", form, /Street/],
  ];
  for (const [page, url, sample] of pages) {
    await act("navigate", { url });
    const text = await timed("snapshot", () => snapshot(agent));
    assert.match(text, sample);
    sizes[`${page}Kb`] = Buffer.byteLength(text) / 1000;
  }
  const ref = async (name) => (await snapshot(agent)).match(`"${name}".*?\\[ref=(\\w+)`)[1];
  for (const name of ["Name", "Street", "Town"]) {
    await act("type", { ref: await ref(name), text: `Some ${name}` });
    await act("click", { ref: await ref("Add") });
  }
  assert.match(await snapshot(agent), /Some Town.*"Add".*\b3\b/s);
  const means = PARTS.map((part) => [`${part}Ms`, sum(times[part]) / times[part].length]);
  return { ...sizes, ...Object.fromEntries(means) };
}

/** The first job, which is not counted, warms the server, its connection and the browser's cache. */
async function trial({ rig, scope, route }) {
  const serve = (_, response) => response.writeHead(200, { "content-type": "text/html" }).end(FORM);
  const form = `http://127.0.0.1:${await listen(scope, createServer(serve))}/`;
  return scoped(async (scope) => {
    const agent = await (route.desk ? mcpAgent(scope, route.desk) : playwright(scope, route));
    await job(agent, rig.site, form);
    return job(agent, rig.site, form);
  });
}

function compare(ours, theirs) {
  const ratio = (key) => ours[key] / theirs[key];
  const size = Math.max(...["bookKb", "tableKb", "formKb"].map(ratio));
  return { size, ...Object.fromEntries(PARTS.map((part) => [part, ratio(`${part}Ms`)])) };
}

export default [{ name: "tools", title: "Browser tools", trial, compare }];
