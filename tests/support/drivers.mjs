// Four kinds of agent behind one shape: goto, click, evaluate, screenshot, look and urls.
// Each one watches all that it can, as a curious agent would.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { playwrightMcp } from "./agents.mjs";
import { playwrightAgent, puppeteerAgent } from "./browsers.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Starts a script with browser-use installed, and with all that it would send abroad off. */
export async function python(scope, script, args) {
  const home = await temporaryFolder(scope);
  const env = {
    ...process.env,
    ANONYMIZED_TELEMETRY: "false",
    BROWSER_USE_CLOUD_SYNC: "false",
    BROWSER_USE_VERSION_CHECK: "false",
    BROWSER_USE_CONFIG_DIR: home,
    BROWSER_USE_LOGGING_LEVEL: "result",
    TMPDIR: home,
    no_proxy: "127.0.0.1",
  };
  const stdio = ["pipe", "pipe", process.env.DESKSIDE_TEST_LOGS ? "inherit" : "ignore"];
  const child = spawn(path("../../.venv/bin/python"), [script, ...args], { env, stdio, cwd: home });
  const exited = once(child, "exit");
  defer(scope, () => child.kill("SIGKILL") && exited);
  return child;
}

async function playwright(scope, desk) {
  const { context, page } = await playwrightAgent(scope, desk);
  await context.route("**/*", (route) => route.continue());
  return {
    goto: (url) => page.goto(url),
    click: (selector) => page.click(selector),
    evaluate: (code) => page.evaluate(code),
    screenshot: () => page.screenshot(),
    look: () => page.locator("body").ariaSnapshot(),
    urls: async () => context.pages().map((tab) => tab.url()),
  };
}

async function puppeteer(scope, desk) {
  const { browser, page } = await puppeteerAgent(scope, desk);
  await page.setRequestInterception(true);
  page.on("request", (request) => request.continue());
  return {
    goto: (url) => page.goto(url),
    click: (selector) => page.click(selector),
    evaluate: (code) => page.evaluate(code),
    screenshot: () => page.screenshot(),
    look: () => page.content(),
    urls: async () => (await browser.pages()).map((tab) => tab.url()),
  };
}

async function mcp(scope, desk) {
  const call = await playwrightMcp(scope, desk);
  const tool = async (name, args) => {
    const { isError, text } = await call(name, args);
    if (isError) throw new Error(text);
    return text;
  };
  return {
    goto: (url) => tool("browser_navigate", { url }),
    click: (target) => tool("browser_click", { element: "Next", target }),
    evaluate: (code) => tool("browser_evaluate", { function: `() => ${code}` }),
    screenshot: () => tool("browser_take_screenshot"),
    async look() {
      await tool("browser_console_messages", { level: "debug" });
      await tool("browser_network_requests", { static: true });
      return tool("browser_snapshot");
    },
    urls: async () => (await tool("browser_tabs", { action: "list" })).match(/http:[^)\s]+/g),
  };
}

async function browserUse(scope, desk) {
  const child = await python(scope, path("browser-use.py"), [desk.agent.cdp_url]);
  const answers = [];
  createInterface({ input: child.stdout }).on("line", (line) => {
    if (line.startsWith("answer ")) answers.push(JSON.parse(line.slice(7)));
  });
  const command =
    (name) =>
    async (...args) => {
      child.stdin.write(`${JSON.stringify([name, ...args])}\n`);
      const { result, error } = await until(
        `browser-use to ${name}`,
        () => answers.shift(),
        90_000,
      );
      if (error !== undefined) throw new Error(error);
      return result;
    };
  const names = ["goto", "click", "evaluate", "screenshot", "look", "urls"];
  return Object.fromEntries(names.map((name) => [name, command(name)]));
}

export const drivers = { playwright, puppeteer, mcp, browserUse };
