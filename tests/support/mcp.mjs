import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { defer } from "./scope.mjs";

/** The official client, as the agent. Each result has its text blocks joined as `text`. */
export async function mcpAgent(scope, { agent }) {
  const client = new Client({ name: "test", version: "0" });
  const requestInit = { headers: { authorization: `Bearer ${agent.token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(agent.mcp_url), { requestInit }));
  defer(scope, () => client.close());
  const attempt = async (name, args = {}, options) => {
    const result = await client.callTool({ name, arguments: args }, undefined, options);
    return { ...result, text: result.content.flatMap(({ text }) => text ?? []).join("\n") };
  };
  return {
    client,
    attempt,
    /** The text of a call that must succeed. */
    async call(...call) {
      const { isError, text } = await attempt(...call);
      assert.ok(!isError, `${call[0]}: ${text}`);
      return text;
    },
    /** The text of a call that must fail with this code. */
    async refused(code, ...call) {
      const { isError, text } = await attempt(...call);
      assert.ok(isError && text.startsWith(`${code}: `), `${call[0]}: ${text}`);
      return text;
    },
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
  };
}

/** Sets `access`, `raw_cdp` or `needs_approval`. */
export const allow = (desk, json) =>
  desk.api(`agents/${desk.agent.id}/tools`, { method: "PATCH", json });
