// An MCP client asks for a person, and gets their note.

import assert from "node:assert/strict";
import { test } from "node:test";
import { barePage } from "./support/bare-page.mjs";
import { until, up } from "./support/index.mjs";
import { mcpAgent } from "./support/mcp.mjs";

test("request_takeover waits for a person, with progress, and gives their note", async (t) => {
  const desk = await up(t);
  const [agent, page] = [await mcpAgent(t, desk), await barePage(desk, { channel: "terminal" })];
  const asked = (reason) => until("the request", () => page.view()?.control.ask?.reason === reason);
  const giveBack = async (note) => {
    page.say({ type: "give-back", note });
    await until("the hand-back", () => page.view().control.mode.type === "free");
  };

  await t.test("the note is the result", async () => {
    const progress = [];
    const onprogress = ({ message }) => progress.push(message);
    const waiting = agent.call("request_takeover", { reason: "Sign in" }, { onprogress });
    await asked("Sign in");
    await until("word of the wait", () => progress.length > 0);
    await page.take();
    await until("word of the take-over", () => progress.at(-1)?.endsWith("has control"));
    await giveBack("Signed in. Window seat.");
    assert.match(await waiting, /handed it back\. Their note: Signed in\. Window seat\.\n/);
    assert.equal(progress[0], "Waiting for a person to take over");
  });

  await t.test("a dismissal and a missing reason are errors that say what to do", async () => {
    const waiting = agent.refused("FAILED", "request_takeover", { reason: "Pay" });
    await asked("Pay");
    page.say({ type: "dismiss-ask" });
    assert.match(await waiting, /dismissed your request/);
    assert.match(await agent.refused("BAD_ARGUMENTS", "request_takeover"), /\{reason: string\}/);
    await agent.refused("NOT_ALLOWED", "no_such_tool");
  });

  await t.test("a client that has stopped waiting gets the note with its next call", async () => {
    const stop = new AbortController();
    const waiting = agent.call("request_takeover", { reason: "Code" }, { signal: stop.signal });
    await asked("Code");
    stop.abort();
    await assert.rejects(waiting);
    await until("the server to hear of it", async () => {
      const labels = { tool: "request_takeover", code: "FAILED" };
      return (await desk.metrics()).sum("deskside_tool_calls_total", labels) === 2;
    });
    await page.take();
    await giveBack("Entered it.");
    await page.take();
    await giveBack();
    assert.match(await agent.call("request_takeover", { reason: "Code" }), /note: Entered it\./);
  });
});
