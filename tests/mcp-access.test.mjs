// Each tool against each access level, switch, a take-over, a pause and the stop switch.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import WebSocket from "ws";
import { barePage } from "./support/bare-page.mjs";
import { controlOf } from "./support/control.mjs";
import { until, up } from "./support/index.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";

const LEVELS = ["none", "read", "files", "terminal"];
const BROWSER = `navigate navigate_back snapshot click type select_option press_key scroll hover tabs
  handle_dialog wait_for take_screenshot`;
/** Tools, the least level that has them, and the switches that they need. */
const TOOLS = [
  ["request_takeover", "none", []],
  [BROWSER.replace(/\w+/g, "browser_$&"), "none", ["browser"]],
  ["vault_list vault_fill", "none", ["browser"]],
  ["browser_file_upload", "read", ["browser", "files"]],
  ["about", "read", []],
  ["read list search", "read", ["files"]],
  ["edit", "files", ["files"]],
  [
    "exec_command write_stdin list_sessions read_screen wait_for_output end_session",
    "terminal",
    ["terminal"],
  ],
].flatMap(([names, level, parts]) => names.split(/\s+/).map((name) => ({ name, level, parts })));
/** These neither act on the computer nor show it. */
const ON_THE_SERVER = ["request_takeover", "vault_list"];

test("what an agent may not use is neither listed nor callable", async (t) => {
  const desk = await up(t);
  const agent = await mcpAgent(t, desk);
  const own = `agents/${desk.agent.id}`;
  const change = (path, json, method = "PATCH") => desk.api(path, { method, json });
  const turn = (json) => change(`nodes/${desk.node.id}/switches`, json);
  const login = { name: "Shop", origin: "https://shop.example", password: "a long password" };
  await desk.api(`${own}/logins`, { json: login });
  /** An argument that no tool takes makes one that is let through fail at once, and harmlessly. */
  const codeOf = async (name) => {
    const given = name === "vault_fill" ? { name: "Shop", field: "password", ref: "x" } : { x: 1 };
    const { isError, text } = await agent.attempt(name, given);
    return isError ? text.split(":")[0] : "OK";
  };
  const offers = async (has) => {
    const expected = TOOLS.filter(has).map(({ name }) => name);
    assert.deepEqual((await agent.tools()).sort(), expected.sort());
    for (const { name } of TOOLS) {
      assert.equal((await codeOf(name)) !== "NOT_ALLOWED", expected.includes(name), name);
    }
  };
  const allFailAs = async (code, but = []) => {
    for (const { name } of TOOLS) {
      assert.equal((await codeOf(name)) === code, !but.includes(name), name);
    }
  };
  const asAgent = async (path, init) =>
    (await desk.fetch(`/api/v1/${own}/${path}`, { token: desk.agent.token, ...init })).status;

  await t.test("raw CDP withholds the vault, and turning it off ends its connections", async () => {
    await offers(({ name }) => !name.startsWith("vault_"));
    assert.match(await agent.refused("NOT_ALLOWED", "see"), /screen is a browser/);
    const socket = new WebSocket(desk.agent.cdp_url);
    await once(socket, "open");
    const [[, why]] = await Promise.all([once(socket, "close"), allow(desk, { raw_cdp: false })]);
    assert.match(`${why}`, /turned off/);
    assert.match((await once(new WebSocket(desk.agent.cdp_url), "error"))[0].message, /403/);
  });

  await t.test("each access level, under each switch", async () => {
    for (const [rank, access] of LEVELS.entries()) {
      await allow(desk, { access });
      for (const off of [undefined, "browser", "files", "terminal"]) {
        await turn({ browser: true, files: true, terminal: true, ...(off && { [off]: false }) });
        await offers(({ level, parts }) => LEVELS.indexOf(level) <= rank && !parts.includes(off));
        const statuses = [await asAgent("files"), await asAgent("file?path=a", { method: "PUT" })];
        const expected = [1, 2].map((least) => rank < least || off === "files");
        assert.deepEqual(
          statuses.map((status) => status === 403),
          expected,
        );
      }
    }
    await turn({ terminal: true });
  });

  await t.test("while a person has control", async () => {
    const page = await barePage(desk, { channel: "terminal" });
    await page.take();
    await allFailAs("PAUSED", ON_THE_SERVER);
    assert.match(await agent.refused("PAUSED", "about"), /Paused: a person has control/);
    page.say({ type: "give-back", note: "Done." });
    await until("the hand-back", async () => !(await controlOf(desk)).paused);
    assert.match(await agent.call("about"), /Their note: Done\./);
    assert.doesNotMatch(await agent.call("about"), /Their note/);
  });

  await t.test("while an admin has paused the agent, and while the fleet is stopped", async () => {
    await change(own, { paused: true });
    await allFailAs("PAUSED");
    await change(own, { paused: false });
    await change("fleet/stop", { reason: "Drill" }, "PUT");
    await allFailAs("STOPPED");
    await desk.api("fleet/stop", { method: "DELETE" });
    await agent.call("about");
  });
});

test("a shell on a node with no sandbox withholds the vault", async (t) => {
  const desk = await up(t, { settings: { sandbox: "off" } });
  assert.equal((await allow(desk, { raw_cdp: false })).vault_withheld, "no-sandbox");
  await (await mcpAgent(t, desk)).refused("NOT_ALLOWED", "vault_fill");
  assert.ok((await allow(desk, { access: "files" })).tools.includes("vault_fill"));
});
