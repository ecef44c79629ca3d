import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import WebSocket from "ws";
import { defer, temporaryFolder } from "./scope.mjs";
import { PATIENCE_MS, until } from "./wait.mjs";

/** A bare CDP client. `received` holds every message, and `closed` the close frame. */
export async function rawAgent(scope, desk) {
  const socket = new WebSocket(desk.agent.cdp_url);
  defer(scope, () => socket.terminate());
  let lastId = 0;
  const client = {
    socket,
    received: [],
    closed: undefined,
    /** Resolves to the whole reply, whether it holds a result or an error. */
    send(method, params = {}, sessionId = undefined) {
      const id = ++lastId;
      socket.send(JSON.stringify({ id, method, params, sessionId }));
      return until(`a reply to ${method}`, () => client.received.find((reply) => reply.id === id));
    },
    /** Attaches to the first page, and returns a `send` for it. */
    async page() {
      const { targetInfos } = (await client.send("Target.getTargets")).result;
      const { targetId } = targetInfos.find((target) => target.type === "page");
      const { result } = await client.send("Target.attachToTarget", { targetId, flatten: true });
      return (method, params) => client.send(method, params, result.sessionId);
    },
  };
  socket.on("message", (text) => client.received.push(JSON.parse(text)));
  socket.on("close", (code, reason) => {
    client.closed = { code, reason: String(reason) };
  });
  await once(socket, "open");
  return client;
}

/** Starts Playwright's MCP server on the agent's browser, and returns a function to call tools. */
export async function playwrightMcp(scope, desk) {
  const cli = new URL("../../node_modules/@playwright/mcp/cli.js", import.meta.url);
  const cwd = await temporaryFolder(scope);
  const server = spawn(
    process.execPath,
    [fileURLToPath(cli), "--cdp-endpoint", desk.agent.cdp_url, `--timeout-action=${PATIENCE_MS}`],
    {
      cwd,
      stdio: ["pipe", "pipe", "inherit"],
    },
  );
  const exited = once(server, "exit");
  defer(scope, () => server.kill() && exited);
  const replies = new Map();
  createInterface({ input: server.stdout }).on("line", (line) => {
    const reply = JSON.parse(line);
    replies.set(reply.id, reply);
  });
  const post = (message) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let lastId = 0;
  const ask = async (method, params) => {
    const id = ++lastId;
    post({ id, method, params });
    const { result, error } = await until(`a reply to ${method}`, () => replies.get(id), 60_000);
    if (error) throw new Error(error.message);
    return result;
  };
  const clientInfo = { name: "test", version: "1" };
  await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  post({ method: "notifications/initialized" });
  return async (name, args = {}) => {
    const { content, isError = false } = await ask("tools/call", { name, arguments: args });
    return { isError, content, text: content.map((part) => part.text ?? "").join("\n") };
  };
}
