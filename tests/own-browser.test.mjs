// An agent works in a person's own browser, beside a tab of theirs that it must never meet.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { rawAgent } from "./support/agents.mjs";
import { takeOver } from "./support/control.mjs";
import {
  BLUE,
  GREEN,
  launchChromium,
  playwrightAgent,
  puppeteerAgent,
  RED,
  scoped,
  serveSite,
  signIn,
  temporaryFolder,
  until,
  up,
  watch,
  YELLOW,
} from "./support/index.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { personsBrowser } from "./support/own-browser.mjs";

const PRIVATE = /diary/i;

test("an agent in a person's own browser has their sign-ins and none of their tabs", async (t) => {
  /** What the personal tab last said of itself, and which of the agent's pages are open. */
  let personal;
  const open = new Set();
  const html = (response, body) => response.setHeader("content-type", "text/html").end(body);
  const site = await serveSite(t, {
    "/diary": (_, response) =>
      html(
        response.setHeader("set-cookie", "session=ada; HttpOnly"),
        `<title>Diary</title><body style="background:#a55"><script>
          const self = { load: Math.random(), events: [] };
          for (const type of ["resize", "visibilitychange", "input"]) {
            addEventListener(type, () => self.events.push(type));
          }
          setInterval(() => fetch("/pulse?" + encodeURIComponent(JSON.stringify(self))), 200);
        </script>`,
      ),
    "/pulse": (request, response) => {
      personal = JSON.parse(decodeURIComponent(request.url.split("?")[1]));
      response.end();
    },
    "/work": (request, response) =>
      html(
        response,
        `<title>Work</title><body style="background:#5a5"><h1>Signed in: ${request.headers.cookie}</h1>
        <a href="/popup" target="_blank">More</a>
        <input type=file aria-label=Attach onchange="files[0].text().then((text) => this.after(text))">
        <iframe src="${site.url.replace("127.0.0.1", "localhost")}/frame"></iframe>`,
      ),
    "/frame": "<button onclick=\"this.textContent = 'Pressed'\">Inside</button>",
    "/popup": '<title>Popup</title><body style="background:#55a">',
    "/note": `<textarea style="position:fixed;inset:0;width:100%;height:100%"
      oninput="style.background = 'rgb(${GREEN})'"></textarea>`,
    "/held": "<title>Held</title><script>new EventSource('/hold')</script>",
    "/hold": (_, response) => {
      open.add(response.on("close", () => open.delete(response)));
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    },
    "/report.csv": (_, response) =>
      response.setHeader("content-disposition", "attachment").end("a"),
  });
  const folder = await temporaryFolder(t);
  const desk = await up(t, {
    args: ["--screen", "own-browser"],
    settings: { own_browser_data: folder },
  });
  const agent = await mcpAgent(t, desk);
  const fails = (words) =>
    until(words, async () => words.test((await agent.attempt("browser_snapshot")).text));
  const ref = (snapshot, name) => snapshot.match(new RegExp(`"${name}".*?\\[ref=(\\w+)`))[1];
  const pulse = () => {
    personal = undefined;
    return until("the personal tab", () => personal);
  };

  await t.test(
    "a browser that is closed, or lets anybody in, is named and left alone",
    async () => {
      await fails(/not open with remote debugging on.*chrome:\/\/inspect/);
      const unguarded = await serveSite(t, { "/json/version": "{}" });
      const written = `${new URL(unguarded.url).port}\n/devtools/browser/a`;
      await writeFile(join(folder, "DevToolsActivePort"), written);
      await fails(/without --remote-debugging-port/);
    },
  );

  const person = await personsBrowser(t, { folder, url: `${site.url}/diary` });
  const { load } = await pulse();

  await t.test("its owner can say no, and is asked again only by a new use", async () => {
    await person.answer("Cancel");
    await until("the refusal", () => desk.process.stderr.includes("did not allow"));
    await pulse();
    await pulse();
    assert.equal(await person.isAsked(), false);
    assert.match((await agent.attempt("browser_snapshot")).text, /did not allow the connection/);
    await person.answer("Allow");
  });

  await t.test(
    "the tools are signed in, behind the person's tab, and list only their own",
    async () => {
      const page = await agent.call("browser_navigate", { url: `${site.url}/work` });
      assert.match(page, /Signed in: session=ada/);
      const pressed = await agent.call("browser_click", { ref: ref(page, "Inside") });
      assert.match(pressed, /Pressed/);
      await writeFile(join(desk.agent.files, "a.txt"), "Uploaded words");
      await agent.call("browser_file_upload", { ref: ref(pressed, "Attach"), paths: ["a.txt"] });
      await until("the upload", async () =>
        /Uploaded words/.test(await agent.call("browser_snapshot")),
      );
      assert.match(
        await agent.call("browser_navigate", { url: `${site.url}/report.csv` }),
        /owner's downloads folder/,
      );
      assert.doesNotMatch(await agent.call("browser_tabs"), PRIVATE);
      await agent.refused("NOT_FOUND", "browser_tabs", { action: "close", index: 1 });
      assert.equal(person.front(), "Diary");
    },
  );

  await t.test("raw CDP finds no other tab, and no command for the whole browser", async (t) => {
    const raw = await rawAgent(t, desk);
    const everything = { filter: [{}], flatten: true, waitForDebuggerOnStart: true };
    await raw.send("Target.setDiscoverTargets", { ...everything, discover: true });
    await raw.send("Target.setAutoAttach", { ...everything, autoAttach: true });
    const inTab = await raw.page();
    for (const send of [raw.send, inTab]) {
      const { targetInfos } = (await send("Target.getTargets", { filter: [{}] })).result;
      assert.deepEqual(targetInfos.map(({ type }) => type).sort(), ["iframe", "page"]);
      const wide = `Storage.getCookies Storage.clearCookies Network.getAllCookies Tracing.start
        Network.clearBrowserCookies Browser.setWindowBounds Browser.grantPermissions Page.crash
        Target.createBrowserContext Security.setIgnoreCertificateErrors SystemInfo.getProcessInfo`;
      await Promise.all(
        wide.split(/\s+/).map(async (method) => {
          assert.match((await send(method)).error.message, /in a person's own browser/, method);
        }),
      );
    }
    assert.match((await raw.send("Fetch.enable")).error.message, /own browser/);
    for (const url of ["chrome://crash", "chrome://history", `file://${desk.agent.files}/`]) {
      assert.match((await inTab("Page.navigate", { url })).error.message, /Deskside/);
    }
    await raw.send("Browser.close");
    assert.doesNotMatch(JSON.stringify(raw.received), PRIVATE);
  });

  await t.test(
    "Playwright and Puppeteer see the agent's tabs, and open and close more",
    async () => {
      for (const connect of [playwrightAgent, puppeteerAgent]) {
        await scoped(async (scope) => {
          const { browser, context = browser } = await connect(scope, desk);
          const added = await context.newPage();
          await added.goto(`${site.url}/popup`);
          const titles = await Promise.all((await context.pages()).map((page) => page.title()));
          assert.deepEqual(titles.sort(), ["Popup", "Work"]);
          await added.close();
        });
      }
    },
  );

  await t.test(
    "a viewer sees and drives the agent's tab, while the person's is in front",
    async (t) => {
      const colours = [RED, GREEN, BLUE, YELLOW];
      await agent.call("browser_navigate", { url: site.cardUrl(colours) });
      const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
      await viewer.shows(colours);
      await agent.call("browser_navigate", { url: `${site.url}/note` });
      const helper = await takeOver(viewer);
      await helper.click(0.5, 0.5);
      await helper.keyboard.type("By hand");
      await viewer.shows([GREEN], { points: [[0.5, 0.5]] });
      assert.match((await agent.attempt("browser_snapshot")).text, /^PAUSED/);
      assert.doesNotMatch(await viewer.page.content(), PRIVATE);
      await helper.giveBack();
      assert.match(await agent.call("browser_snapshot"), /By hand/);
      assert.equal(person.front(), "Diary");
      assert.ok(!(await pulse()).events.includes("visibilitychange"));
    },
  );

  await t.test("a popup is the agent's, and a tab that the person opens is not", async () => {
    const page = await agent.call("browser_navigate", { url: `${site.url}/work` });
    await agent.call("browser_click", { ref: ref(page, "More") });
    await until("the popup in front", () => person.front() === "Popup");
    assert.match(await agent.call("browser_tabs"), /Work[\s\S]*popup/i);
    await person.press("ctrl+t");
    await agent.refused("NOT_FOUND", "browser_tabs", { action: "select", index: 2 });
    await person.press("ctrl+w");
    await agent.call("browser_tabs", { action: "close", index: 1 });
    await until("the popup to close", () => person.front() !== "Popup");
  });

  await t.test("closing the agent's last tab sends it away", async () => {
    if (person.front() !== "Work") await person.press("ctrl+Tab");
    await person.press("ctrl+w");
    await until("the end", () => desk.process.stderr.includes("sent the agent away"));
    await fails(/sent the agent away/);
    await person.answer("Allow");
    await agent.call("browser_navigate", { url: `${site.url}/held` });
    await until("the agent's page", () => open.size === 1);
  });

  await t.test("detaching closes the agent's tabs, and nothing else", async () => {
    await desk.process.stop();
    await until("the agent's page to close", () => open.size === 0);
    assert.ok(person.isOpen());
    assert.equal(person.front(), "Diary");
    const after = await pulse();
    assert.equal(after.load, load);
    assert.ok(!after.events.includes("input"));
    assert.doesNotMatch(desk.process.stderr, PRIVATE);
  });
});
