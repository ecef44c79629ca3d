// The examples, on the official MCP clients, each do a whole job with a real person's help.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { takeOver } from "./support/control.mjs";
import { GREEN, launchChromium, RED, serveSite, signIn, up, watch } from "./support/index.mjs";
import { PASSWORD } from "./support/sign-in-site.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const all = (colour) => [colour, colour, colour, colour];

function reportSite(scope, cookie) {
  const isIn = (request) => request.headers.cookie?.includes(cookie);
  const login = `<form method=post action=/session><input type=password name=pw aria-label=Password
    style="position:fixed;inset:10% 10% 80%;width:80%"></form>`;
  return serveSite(scope, {
    "/"(request, response) {
      const [colour, body] = isIn(request) ? [GREEN, "<a href=/report>Report</a>"] : [RED, login];
      response.writeHead(200, { "content-type": "text/html" });
      response.end(`<!doctype html><body style="background:rgb(${colour})">${body}`);
    },
    async "/session"(request, response) {
      const isRight = new URLSearchParams(await text(request)).get("pw") === PASSWORD;
      response.writeHead(303, { location: "/", ...(isRight && { "set-cookie": cookie }) }).end();
    },
    "/report"(request, response) {
      const headers = { "content-disposition": "attachment; filename=report.csv" };
      response.writeHead(isIn(request) ? 200 : 403, headers).end("north,40\nsouth,2\n");
    },
  });
}

test("the TypeScript and Python examples each do a whole job", async (t) => {
  const desk = await up(t);
  const { token, mcp_url, files } = desk.agent;
  const env = { ...process.env, DESKSIDE_AGENT_TOKEN: token, no_proxy: "127.0.0.1" };
  const run = (program, ...args) =>
    promisify(execFile)(program, args, { cwd: ROOT, env, signal: t.signal }).catch((error) => {
      throw new Error(`${error.stdout}${error.message}`);
    });
  await run("node", "clients/typescript/generate.mjs", desk.url);
  await run("node_modules/.bin/tsc", "-p", "examples");
  const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);

  for (const [language, ...command] of [
    ["TypeScript", "node", "examples/dist/examples/mcp-agent.js"],
    ["Python", ".venv/bin/python", "examples/mcp_agent.py"],
  ]) {
    await t.test(language, async () => {
      const site = await reportSite(t, `${language}=in`);
      const help = async () => {
        await viewer.page.getByText("Please sign in, then hand back.").first().waitFor();
        const person = await takeOver(viewer);
        await viewer.shows(all(RED));
        await person.click(0.5, 0.13);
        await person.keyboard.type(`${PASSWORD}\n`);
        await viewer.shows(all(GREEN));
        await person.giveBack(`Signed in for ${language}.`);
      };
      const [{ stdout }] = await Promise.all([run(...command, mcp_url, site.url), help()]);
      assert.match(stdout, RegExp(`note: Signed in for ${language}\\.[^]*Total: 42[^]*code 0`));
      assert.equal(await readFile(join(files, "total.txt"), "utf8"), "total 42\n");
      assert.deepEqual(await readdir(join(files, "downloads")), []);
      await rm(join(files, "total.txt"));
    });
  }
  assert.equal((await desk.api("runs")).items[0].state, "succeeded");
});
