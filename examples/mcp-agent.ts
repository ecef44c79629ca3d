// A whole job over MCP, reported as a Run: fetch a report from behind a sign-in, and add it up.
// docs/mcp.md says how to run it.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { connect } from "../clients/typescript/index.js";

const [address, site] = process.argv.slice(2);
const token = process.env.DESKSIDE_AGENT_TOKEN;
const agent = address?.match(/agents\/([^/]+)\/mcp$/)?.[1];
if (!agent || !site || !token) throw new Error("Give MCP_URL and SITE, and DESKSIDE_AGENT_TOKEN.");

const mcp = new Client({ name: "example", version: "1" });
const requestInit = { headers: { authorization: `Bearer ${token}` } };
await mcp.connect(new StreamableHTTPClientTransport(new URL(address), { requestInit }));

async function call(name: string, given: Record<string, unknown> = {}): Promise<string> {
  // Progress keeps the client waiting for as long as a person takes.
  const patient = { onprogress() {}, resetTimeoutOnProgress: true };
  const result = await mcp.callTool({ name, arguments: given }, undefined, patient);
  const text = (result.content as { text?: string }[]).map((block) => block.text).join("\n");
  if (result.isError) throw new Error(text);
  return text;
}

function find(pattern: RegExp, text: string): string {
  const found = text.match(pattern)?.[1];
  if (found === undefined) throw new Error(`Nothing matches ${pattern} in:\n${text}`);
  return found;
}

const api = connect(address, token);
const { data: run } = await api.POST("/api/v1/agents/{id}/runs", {
  params: { path: { id: agent } },
  body: { task: { title: "Add up the report", url: site } },
});
if (!run) throw new Error("The server started no Run.");

if ((await call("browser_navigate", { url: site })).includes('"Password"')) {
  console.log(await call("request_takeover", { reason: "Please sign in, then hand back." }));
}
const ref = find(/link "Report".*ref=(\w+)/, await call("browser_snapshot"));
const file = find(
  /file root: (\S+)/,
  await call("browser_click", { ref, intent: "Get the report" }),
);

const cmd = `awk -F, '{ sum += $2 } END { print "total", sum }' '${file}' | tee total.txt`;
console.log(`Total: ${find(/^total (\d+)/m, await call("exec_command", { cmd }))}`);

// `rm -i` asks before it deletes, so it needs a terminal.
const started = await call("exec_command", { cmd: `rm -i '${file}'`, lane: "pty" });
const session = Number(find(/Session (\d+)/, started));
await call("wait_for_output", { session, pattern: "remove" });
await call("write_stdin", { session, chars: "y\n" });
console.log(await call("wait_for_output", { session }));

const params = { path: { id: run.id } };
await api.PATCH("/api/v1/runs/{id}", { params, body: { state: "succeeded" } });
await mcp.close();
