import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { launchChromium, signIn, until, up } from "./support/index.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { button, forbidErrors, inspect, sees } from "./support/page.mjs";

/** Keeps what each notification says, and lets the browser show it. */
function noteNotifications() {
  window.Notification = new Proxy(window.Notification, {
    construct(Real, [title, options]) {
      window.notified(`${title}: ${options.body}`);
      return new Real(title, options);
    },
  });
}

test("an agent's tools on the page", async (t) => {
  const [desk, chromium] = await Promise.all([up(t), launchChromium(t)]);
  const options = { permissions: ["notifications"], viewport: { width: 1280, height: 800 } };
  const context = forbidErrors(t, await signIn(t, chromium, desk, options));
  const notified = [];
  await context.exposeFunction("notified", (words) => notified.push(words));
  await context.addInitScript(noteNotifications);
  const page = await context.newPage();
  const link = (name) => page.getByRole("link", { name, exact: true });
  const section = (name) => page.getByRole("region", { name, exact: true });
  const dialog = page.getByRole("dialog");
  const choose = async (menu, item) => {
    await page.getByRole("button", { name: menu }).click();
    await page.getByRole("menuitem", { name: item }).click();
  };
  const narrow = async (name) => {
    await page.setViewportSize({ width: 375, height: 800 });
    await inspect(page, name);
    await page.setViewportSize(options.viewport);
  };
  const { id, name } = desk.agent;
  const home = `${desk.url}/agents/${id}`;
  let agent;

  await t.test("the configuration that is shown with a new token connects a client", async () => {
    await page.goto(`${home}/tools`);
    const shown = async (within) => {
      const code = within.getByRole("group", { name: "MCP client configuration" }).locator("code");
      return JSON.parse(await code.textContent()).mcpServers.deskside;
    };
    assert.equal((await shown(page)).headers.Authorization, "Bearer AGENT_TOKEN");
    await link("Get a new token").click();
    await button(page, "Replace tokens").click();
    await button(dialog, "Replace tokens").click();
    const { url, headers } = await shown(dialog);
    const token = headers.Authorization.replace("Bearer ", "");
    await inspect(page, "tools-new-token");
    await button(dialog, "stdio").click();
    assert.deepEqual(await shown(dialog), {
      command: "deskside",
      args: ["mcp", url],
      env: { DESKSIDE_AGENT_TOKEN: token },
    });
    Object.assign(desk.agent, { token, mcp_url: url });
    agent = await mcpAgent(t, desk);
    assert.ok((await agent.tools()).includes("request_takeover"));
  });

  await t.test("access and a computer's switches decide the tools that are offered", async () => {
    const access = section("What it may do");
    const offersWhatClientLists = () =>
      until("the same tools", async () => {
        assert.deepEqual(await access.getByRole("listitem").allTextContents(), await agent.tools());
        return true;
      });
    const setFiles = async (on) => {
      await page.goto(`${desk.url}/settings/nodes`);
      await choose(/^Actions for/, "What agents may use…");
      await dialog.getByLabel("Files").setChecked(on);
      if (!on) await inspect(page, "tools-switches");
      await button(dialog, "Save").click();
      await dialog.waitFor({ state: "detached" });
    };
    await setFiles(false);
    await page.goto(`${home}/tools`);
    await access.getByText(/has switched off: Files\.$/).waitFor();
    await access.getByText(/since raw CDP could read them back/).waitFor();
    await offersWhatClientLists();
    await inspect(page, "tools");
    await access.getByRole("radio", { name: "Read" }).check();
    await access.getByLabel("Allow raw CDP").uncheck();
    await access.getByLabel("Deleting").check();
    await button(access, "Save").click();
    await sees(access, "Saved.");
    const saved = await desk.api(`agents/${id}/tools`);
    assert.deepEqual(
      [saved.access, saved.raw_cdp, saved.needs_approval],
      ["read", false, ["delete"]],
    );
    await offersWhatClientLists();
    await narrow("tools-narrow");
    await setFiles(true);
  });

  await t.test("a request for a person notifies once, and is dismissed or answered", async () => {
    await page.goto(desk.url);
    await button(page, "Notify me").click();
    await sees(page, "Notifications are on.");
    const other = await context.newPage();
    await other.goto(`${desk.url}/runs`);
    const dismissed = agent.refused("FAILED", "request_takeover", { reason: "Pay <b>now</b>" });
    await sees(page.getByRole("listitem"), "Pay <b>now</b>");
    await until("a notification", () => notified.length);
    await inspect(page, "ask-fleet");
    await narrow("ask-fleet-narrow");
    await button(page, "Dismiss").click();
    assert.match(await dismissed, /dismissed your request/);

    const answered = agent.call("request_takeover", { reason: "Sign in" });
    await page.goto(home);
    await sees(section("Conversation"), "Sign in");
    await until("another notification", () => notified.length > 1);
    await inspect(page, "ask-conversation");
    await button(section("Conversation"), "Take over").click();
    await page.getByLabel(`Note for ${name}`).fill("Signed in.");
    await button(page, "Give back control").click();
    assert.match(await answered, /Their note: Signed in\./);
    const title = `${name} needs you to take over`;
    assert.deepEqual(notified, [`${title}: Pay <b>now</b>`, `${title}: Sign in`]);
    await other.close();
  });

  await t.test("the Files panel walks folders and downloads a file", async () => {
    const path = encodeURIComponent("reports/Q3 <b>&.csv");
    const put = { method: "PUT", body: "a,b\n1,2\n" };
    assert.ok((await desk.fetch(`/api/v1/agents/${id}/file?path=${path}`, put)).ok);
    await choose(/^More/, "Browse files");
    await button(dialog, "reports").click();
    await sees(dialog, "8 bytes");
    await inspect(page, "files");
    const download = page.waitForEvent("download");
    await link("Q3 <b>&.csv").click();
    assert.equal(await text(await (await download).createReadStream()), put.body);
    await button(dialog, "File root").click();
    await button(dialog, "reports").waitFor();
    await button(dialog, "Close").click();
  });
});
