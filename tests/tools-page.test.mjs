import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { launchChromium, serveSite, signIn, until, up } from "./support/index.mjs";
import { inRun, refOf } from "./support/journal.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { button, forbidErrors, inspect, sees } from "./support/page.mjs";
import { terminalOf } from "./support/terminal.mjs";

const invoices = (
  label,
) => `<!doctype html><title>Invoices</title><body style="font:32px sans-serif">
  <h1>Invoices</h1><label>Supplier <input style="font:inherit"></label>
  <button style="font:inherit">${label}</button> <button style="font:inherit">Delete invoice</button>`;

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
    await section("Saved logins")
      .getByText(/since raw CDP could read them back/)
      .waitFor();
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

  await t.test("the surface says who acts, and a person takes over the agent's PTY", async () => {
    await allow(desk, { access: "terminal" });
    const cmd = `read -p 'Colour? ' colour; echo "chose-$colour"`;
    const started = await agent.call("exec_command", { cmd, lane: "pty", yield_ms: 100 });
    await page.getByText(`${name} is acting: terminal`).waitFor();
    await page.getByText(/^CPU \d+% · Memory \d+% · Disk \d+%$/).waitFor();
    await button(page, "Terminal").click();
    await page.getByLabel("Which terminal").selectOption(started.match(/Session (\d+)/)[1]);
    const terminal = terminalOf(page);
    await terminal.shows(/Colour\?/);
    await inspect(page, "pty");
    await terminal.takeOver();
    assert.equal(await page.getByText(`${name} is acting`).count(), 0);
    await terminal.run("teal");
    await terminal.shows(/chose-teal/);
    await sees(page, "The command ended with code 0.");
    await button(page, "Give back control").click();
    await button(page, "Take over").waitFor();
    await narrow("pty-narrow");
  });

  await t.test("a webhook is set, tested and removed", async () => {
    const heard = [];
    const site = await serveSite(t, {
      "/hook": async (request, response) => response.end(`${heard.push(await text(request))}`),
    });
    await page.goto(`${desk.url}/settings/notifications`);
    await page.getByLabel("Address").fill(new URL("/hook", site.url).href);
    await button(page, "Save").click();
    await page.getByRole("group", { name: "Signing secret" }).waitFor();
    await button(page, "Send a test").click();
    await page.getByText(/^Last delivery: /).waitFor();
    assert.match(heard[0], /"test"/);
    await inspect(page, "webhook");
    await button(page, "Remove").click();
    await button(page, "Send a test").waitFor({ state: "detached" });
    assert.equal((await desk.api("webhook")).url, null);
  });

  await t.test(
    "a login is saved, changed and deleted, and its values are never shown",
    async () => {
      const logins = section("Saved logins");
      await page.goto(`${home}/tools`);
      await button(logins, "Add a login").click();
      await dialog.getByLabel("Name", { exact: true }).fill("Portal");
      await dialog.getByLabel("Site").fill("https://portal.example/sign-in");
      await dialog.getByLabel("Username").fill("ada");
      await dialog.getByLabel("Password").fill("tangerine-walrus");
      await dialog.getByLabel("One-time codes").fill("not a seed!");
      await button(dialog, "Save").click();
      await dialog.getByRole("alert").waitFor();
      await dialog.getByLabel("One-time codes").fill("JBSWY3DPEHPK3PXP");
      await button(dialog, "Save").click();
      await sees(
        logins,
        "https://portal.example · Username, Password, One-time codes · never used",
      );
      await inspect(page, "logins");
      await choose("Actions for Portal", "Change…");
      assert.equal(await dialog.getByLabel("Password", { exact: true }).inputValue(), "");
      await dialog.getByLabel("Remove: One-time codes").check();
      await inspect(page, "login-change");
      await button(dialog, "Save").click();
      await sees(logins, "https://portal.example · Username, Password · never used");
      await choose("Actions for Portal", "Delete…");
      await button(dialog, "Delete").click();
      await sees(logins, "There are no saved logins.");
    },
  );

  const routes = { "/": invoices("Look up") };
  const site = await serveSite(t, routes);
  const on = async (label) => ({ ref: refOf(await agent.call("browser_snapshot"), label) });
  let run;

  await t.test("an action that needs approval is allowed in My Decisions, for a time", async () => {
    run = await inRun(desk, async () => {
      await agent.call("browser_navigate", { url: site.url });
      const typing = { ...(await on("Supplier")), text: "Northwind", intent: "Name <b>it</b>" };
      await agent.call("browser_type", typing);
      await agent.call("browser_click", await on("Look up"));
      const remove = async () => ({ ...(await on("Delete invoice")), intent: "Tidy up" });
      await agent.refused("CLASS_UNARMED", "browser_click", await remove());
      await link("My Decisions").click();
      await sees(page.getByRole("article", { name: `${name} asks to delete things` }), "Tidy up");
      await inspect(page, "arming");
      await button(page, "Allow for 5 minutes").click();
      await button(page, "End now").waitFor();
      await agent.call("browser_click", await remove());
    });
    await button(page, "End now").click();
    await page.getByText(/Ended early$/).waitFor();
    assert.deepEqual((await desk.api(`agents/${id}/armings`)).items, []);
  });

  await t.test("a Run's journal is stepped through by keyboard, with its frames", async () => {
    await page.goto(`${desk.url}/runs/${run}`);
    const journal = section("Journal");
    const list = journal.getByRole("listbox");
    await list.press("ArrowDown");
    await sees(journal, "Name <b>it</b>");
    await journal.getByText('text: "Northwind"').waitFor();
    for (const moment of ["before", "after"]) {
      const frame = journal.getByAltText(`The page ${moment} the action`);
      await frame.scrollIntoViewIfNeeded();
      await until(`the frame ${moment}`, () => frame.evaluate((img) => img.naturalWidth));
    }
    await inspect(page, "journal");
    await list.press("End");
    await sees(journal, "5 of 5");
    await button(journal, "Previous action").click();
    await sees(journal, "Needed approval (CLASS_UNARMED)");
    await narrow("journal-narrow");
  });

  await t.test("a script is saved and replayed, and says where and why it stopped", async () => {
    await button(page, "Save as a script").click();
    await dialog.getByLabel("Name").fill("Tidy");
    await button(dialog, "Save").click();
    await section("Scripts").getByText("4 steps").click();
    await section("Scripts")
      .getByText(/Delete invoice/)
      .waitFor();
    await inspect(page, "scripts");
    await button(page, "Replay").click();
    await sees(page, "The replay stopped at step 4 of 4");
    await button(page, "Allow for a while: Deleting").click();
    await button(page, "End now").waitFor();
    await inspect(page, "replay-unarmed");
    routes["/"] = invoices("Archive");
    await button(page, "Replay from the start").click();
    await sees(page, "The replay stopped at step 3 of 4");
    await sees(section("Journal"), "3 of 3");
    routes["/"] = invoices("Look up");
    await button(page, "Replay from the start").click();
    await sees(page, "The replay did all 4 steps.");
  });
});
