import assert from "node:assert/strict";
import { test } from "node:test";
import { rawAgent } from "./support/agents.mjs";
import { addAgent, asAgent } from "./support/fleet.mjs";
import { serveSite, until, up } from "./support/index.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";

const MIB = 1 << 20;

test("a node keeps each agent within its limits", async (t) => {
  const settings = {
    browsers_per_node: 1,
    tabs_per_agent: 2,
    agent_memory_mib: 700,
    agent_disk_mib: 64,
    cpu_busy_percent: 1,
  };
  const desk = await up(t, { settings });
  await allow(desk, { access: "terminal", raw_cdp: true });
  const [cdp, tools] = [await rawAgent(t, desk), await mcpAgent(t, desk)];
  const send = await cdp.page();
  const hits = async (limit) =>
    (await desk.metrics()).sum("deskside_agent_limit_hits_total", { limit });
  const run = (cmd) => tools.call("exec_command", { cmd, yield_ms: 30_000 });

  await t.test("a browser too many is refused with Retry-After, whoever asks", async (t) => {
    const other = asAgent(desk, await addAgent(desk, { name: "other" }));
    const { id, token, mcp_url } = other.agent;
    for (const route of ["sessions", "wake"]) {
      const response = await desk.fetch(`/api/v1/agents/${id}/${route}`, { json: {} });
      assert.deepEqual([response.status, response.headers.get("retry-after")], [429, "30"]);
      assert.equal((await response.json()).code, "browser-limit");
    }
    await assert.rejects(rawAgent(t, other), /429/);
    const response = await desk.fetch(mcp_url, {
      token,
      headers: { accept: "application/json, text/event-stream" },
      json: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "browser_snapshot" } },
    });
    assert.match(await response.text(), /BUSY: .*browsers_per_node/);
    assert.equal(response.headers.get("retry-after"), "30");
    await desk.api(`agents/${id}/sessions`, { json: { channel: "terminal" } });
  });

  await t.test("a tab too many is refused, and a popup is closed", async () => {
    const open = () => cdp.send("Target.createTarget", { url: "about:blank" });
    const { targetId } = (await open()).result;
    await send("Runtime.evaluate", { expression: "popup = open(), 0" });
    await until("the popup to close", async () => {
      return (await send("Runtime.evaluate", { expression: "popup.closed" })).result.result.value;
    });
    assert.match((await open()).error.message, /limit of tabs \(2\)/);
    await cdp.send("Target.closeTarget", { targetId });
    await until("room for a tab", async () => (await open()).result);
  });

  await t.test("the process that takes the memory is ended, and no other", async () => {
    await send("Runtime.evaluate", { expression: "kept = 1" });
    const hog = "head -c 800M /dev/zero; while sleep 0.1; do echo; done";
    assert.match(await run(`(${hog}) | tail -c 800M; echo ended with $?`), /ended with 137/);
    assert.equal(await hits("memory"), 1);
    assert.equal((await send("Runtime.evaluate", { expression: "kept" })).result.result.value, 1);
  });

  await t.test("a full share of the disk takes no more, until files are deleted", async (t) => {
    const put = (size) =>
      desk.fetch(`/api/v1/agents/${desk.agent.id}/file?path=sent`, {
        method: "PUT",
        body: Buffer.alloc(size),
      });
    await run(
      "head -c 70M /dev/zero > big; while sleep 0.1; do head -c 9999 /dev/zero >> big; done",
    );
    assert.equal(await hits("disk"), 1);
    const refused = await put(1000);
    assert.equal(refused.status, 413);
    assert.match((await refused.json()).detail, /over its 64 MiB of disk/);
    await tools.refused("TOO_LARGE", "edit", { path: "a.txt", content: "text" });

    let isCut = false;
    const site = await serveSite(t, {
      "/": (_, response) => {
        response.writeHead(200, { "content-disposition": "attachment" }).write(Buffer.alloc(MIB));
        response.on("close", () => (isCut = true));
      },
    });
    await send("Page.navigate", { url: site.url });
    await until("the download to be cancelled", () => isCut);

    await run("rm big");
    assert.ok((await put(MIB)).ok);
  });

  await t.test("a busy CPU slows watchers, and the agent is still served", async () => {
    await tools.call("exec_command", { cmd: "while :; do :; done", yield_ms: 250 });
    await until("a step down", async () => {
      return (await desk.metrics()).sum("deskside_node_cpu_pressure") > 0;
    });
    assert.match(await run("echo served"), /served/);
  });
});
