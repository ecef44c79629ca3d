// The MCP server beside its tools: the stdio bridge, Skills, and the webhook.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { BINARY, defer, serveSite, until, up } from "./support/index.mjs";
import { drafted, leaveSteps } from "./support/lessons.mjs";

async function bridged(scope, desk, token = desk.agent.token) {
  const client = new Client({ name: "test", version: "0" });
  defer(scope, () => client.close());
  const [args, env] = [["mcp", desk.agent.mcp_url], { DESKSIDE_AGENT_TOKEN: token }];
  await client.connect(new StdioClientTransport({ command: BINARY, args, env }));
  return client;
}

test("the MCP server, through the stdio bridge", async (t) => {
  const desk = await up(t);
  const client = await bridged(t, desk);

  await t.test("a wrong token is named to the client", async () => {
    await assert.rejects(bridged(t, desk, "wrong"), /401.*The token is missing or wrong/);
  });

  await t.test("a request for a person reaches the webhook, signed, after a failure", async () => {
    const heard = [];
    const hook = await serveSite(t, {
      async "/hook"(request, response) {
        heard.push({ ...request.headers, body: await text(request) });
        response.writeHead(heard.length === 1 ? 500 : 204).end();
      },
    });
    const json = { url: `${hook.url}/hook` };
    const { secret } = await desk.api("webhook", { method: "PUT", json });
    const progress = [];
    const call = { name: "request_takeover", arguments: { reason: "Sign in" } };
    const waiting = client.callTool(call, undefined, { onprogress: (it) => progress.push(it) });
    await until("a delivery", async () => (await desk.api("webhook")).last_delivery?.ok);
    const [first, { body, ...headers }] = heard;
    const [id, at] = [headers["webhook-id"], headers["webhook-timestamp"]];
    const key = Buffer.from(secret.replace("whsec_", ""), "base64");
    const signature = createHmac("sha256", key).update(`${id}.${at}.${body}`).digest("base64");
    assert.deepEqual([headers["webhook-signature"], id], [`v1,${signature}`, first["webhook-id"]]);
    const { type, data } = JSON.parse(body);
    assert.deepEqual([type, data.reason], ["takeover.requested", "Sign in"]);
    assert.equal(data.watch_url, desk.agent.watch_url);
    assert.equal((await desk.api("webhook")).secret, null);

    await desk.api(`agents/${desk.agent.id}/ask`, { method: "DELETE" });
    assert.match((await waiting).content[0].text, /dismissed/);
    assert.ok(progress.length > 0);
  });

  await t.test("an adopted Skill is a resource and a prompt", async () => {
    const { decision_id, draft } = await drafted(desk, await leaveSteps(desk));
    assert.deepEqual((await client.listResources()).resources, []);
    await desk.api(`decisions/${decision_id}/approve`, { json: {} });
    const [{ uri }] = (await client.listResources()).resources;
    const [{ text }] = (await client.readResource({ uri })).contents;
    assert.match(text, /^---\nname: file-an-invoice\n/);

    const [{ name, arguments: inputs }] = (await client.listPrompts()).prompts;
    const namesOf = (list) => list.map(({ name }) => name);
    assert.deepEqual(namesOf(inputs), namesOf(draft.inputs));
    const { messages } = await client.getPrompt({ name, arguments: { [inputs[0].name]: "Acme" } });
    assert.ok(messages[0].content.text.includes(`{${inputs[0].name}} is "Acme"\n\n${text}`));
    await assert.rejects(client.readResource({ uri: "skill://other/SKILL.md" }), /no such Skill/);
  });
});
