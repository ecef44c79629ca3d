// This machine's own screen is an Xvfb here, and the person at it is xdotool.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { promisify } from "node:util";
import { until, up } from "./support/index.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { defer } from "./support/scope.mjs";

async function startScreen(scope, ...more) {
  const args = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "800x600x24"];
  const server = spawn("Xvfb", [...args, ...more], { stdio: ["ignore", "pipe", "ignore"] });
  defer(scope, () => server.kill());
  await once(server, "spawn");
  const [number] = await once(server.stdout, "data");
  const env = { DISPLAY: `:${Number(number)}`, WAYLAND_DISPLAY: "", DBUS_SESSION_BUS_ADDRESS: "" };
  const options = { env: { ...process.env, ...env } };
  const xdotool = async (...args) => (await promisify(execFile)("xdotool", args, options)).stdout;
  return { env, xdotool, options };
}

const isOffered = async (desk) => (await desk.api("nodes")).items[0].capabilities.own_screen;

test("the agent has this machine's screen only while the person there lets it", async (t) => {
  const { env, xdotool, options } = await startScreen(t);
  let desk = await up(t, { args: ["--screen", "machine"], env });
  await allow(desk, { access: "terminal" });
  let agent = await mcpAgent(t, desk);
  const hover = (x, y) => ["act", { action: "hover", x, y }];
  const pointer = async () => /x:\d+ y:\d+/.exec(await xdotool("getmouselocation"))[0];
  const hasNotice = () =>
    xdotool("search", "--name", "an agent can see").then(Boolean, () => false);

  await t.test(
    "it acts under a notice, and its own input is not taken for a person's",
    async () => {
      assert.equal(await isOffered(desk), true);
      await agent.call("see");
      assert.ok(await hasNotice());
      await agent.call("act", { action: "click", x: 100, y: 200 });
      for (const key of ["語", "Control+Alt+Shift+Escape"]) {
        await agent.call("act", { action: "key", key });
      }
      await agent.call(...hover(120, 220));
      assert.equal(await pointer(), "x:120 y:220");
      const shell = await agent.call("exec_command", { cmd: "echo display=$DISPLAY." });
      assert.match(shell, /display=\./);
    },
  );

  await t.test("it yields while the person is active", async () => {
    const typing = spawn("xdotool", ["key", "--repeat", "9999", "--delay", "50", "a"], options);
    defer(t, () => typing.kill());
    await until("the agent to yield", async () =>
      /^PERSON_ACTED: .* is using it/.test((await agent.attempt(...hover(120, 220))).text),
    );
    await agent.call("see");
    await agent.refused("PERSON_ACTED", ...hover(10, 10));
    assert.equal(await pointer(), "x:120 y:220");
    typing.kill();
    await once(typing, "exit");
    await until("the agent to act again", async () => {
      await agent.call("see");
      return !(await agent.attempt(...hover(10, 10))).isError;
    });
    assert.equal(await pointer(), "x:10 y:10");
  });

  await t.test("the person stops it, past a restart, until they resume it", async () => {
    await xdotool("key", "ctrl+alt+shift+Escape");
    await until("the notice to go", async () => !(await hasNotice()));
    assert.match(await agent.refused("STOPPED", "see"), /Ctrl\+Alt\+Shift\+Enter/);
    await agent.refused("STOPPED", "exec_command", { cmd: "true" });

    await desk.process.stop();
    desk = await up(t, { data: desk.data, args: ["--own-screen"], env });
    agent = await mcpAgent(t, desk);
    await agent.refused("STOPPED", "see");
    await xdotool("key", "ctrl+alt+shift+Return");
    await until("the agent to see", async () => !(await agent.attempt("see")).isError);
    assert.ok(await hasNotice());
  });

  await t.test("a start without the flag lends nothing", async () => {
    await desk.process.stop();
    desk = await up(t, { data: desk.data, env });
    agent = await mcpAgent(t, desk);
    assert.equal(await isOffered(desk), false);
    assert.match(await agent.refused("UNAVAILABLE", "see"), /--own-screen/);
    assert.ok(!(await hasNotice()));
  });
});

test("a screen that cannot be lent is named, and not offered", async (t) => {
  const { env } = await startScreen(t, "-extension", "XTEST");
  for (const [other, cause] of [
    [{}, /lacks the extension XTEST/],
    [{ DISPLAY: "" }, /DISPLAY is not set/],
    [{ WAYLAND_DISPLAY: "wayland-0" }, /Sign in to an X11 session/],
  ]) {
    const settings = { browser: "no-such-browser" };
    const desk = await up(t, { args: ["--own-screen"], settings, env: { ...env, ...other } });
    await until("the cause in the log", () => cause.test(desk.process.stderr));
    assert.equal(await isOffered(desk), false);
  }
});
