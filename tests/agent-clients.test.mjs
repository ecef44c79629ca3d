import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { playwrightMcp } from "./support/agents.mjs";
import {
  playwrightAgent,
  puppeteerAgent,
  serveSite,
  temporaryFolder,
  until,
  up,
} from "./support/index.mjs";

const ROUTES = {
  "/": `<title>Shop</title><a href="/report">Report</a><input type="file">`,
  "/report": (_, response) =>
    response.writeHead(200, { "content-disposition": "attachment; filename=a.csv" }).end("1,2"),
  "/headers": (request, response) => response.end(JSON.stringify(request.headers)),
};
const chosenFile = () => document.querySelector("input").files[0].text();

test("clients share one browser, and its pages outlive them", async (t) => {
  const [desk, site] = await Promise.all([up(t), serveSite(t, ROUTES)]);
  const playwright = await playwrightAgent(t, desk);
  const puppeteer = await puppeteerAgent(t, desk);
  assert.equal(playwright.context.pages().length, 1);
  assert.equal((await puppeteer.browser.pages()).length, 1);

  await playwright.page.goto(site.url);
  await until("the other client to see it", async () => (await puppeteer.page.title()) === "Shop");
  await puppeteer.page.evaluate(() => Object.assign(window, { basket: 3 }) && null);
  await puppeteer.browser.close();
  assert.equal(await playwright.page.evaluate("basket"), 3);

  await (await playwright.context.newPage()).goto(`${site.url}/headers`);
  await playwright.browser.close();
  const { context } = await playwrightAgent(t, desk);
  const urls = context.pages().map((page) => new URL(page.url()).pathname);
  assert.deepEqual(urls.sort(), ["/", "/headers"]);

  await Promise.all(context.pages().map((page) => page.close()));
  await until("a blank page in their place", () => context.pages()[0]?.url() === "about:blank");
});

test("Playwright gets contexts, downloads and uploads", async (t) => {
  const [desk, site] = await Promise.all([up(t), serveSite(t, ROUTES)]);
  const folder = await temporaryFolder(t);
  const { browser, context, page } = await playwrightAgent(t, desk);
  await (await playwrightAgent(t, desk)).browser.close();

  await context.addCookies([{ name: "who", value: "profile", url: site.url }]);
  const fresh = await (await browser.newContext()).newPage();
  for (const [tab, cookie] of [
    [page, "who=profile"],
    [fresh, ""],
  ]) {
    await tab.goto(site.url);
    assert.equal(await tab.evaluate("document.cookie"), cookie);
    const [download] = await Promise.all([tab.waitForEvent("download"), tab.click("a")]);
    await download.saveAs(join(folder, download.suggestedFilename()));
    assert.equal(await readFile(join(folder, "a.csv"), "utf8"), "1,2");
  }

  await fresh.setInputFiles("input", join(folder, "a.csv"));
  assert.equal(await fresh.evaluate(chosenFile), "1,2");
});

test("Puppeteer downloads and uploads inside the file root only", async (t) => {
  const [desk, site] = await Promise.all([up(t), serveSite(t, ROUTES)]);
  const { browser, page } = await puppeteerAgent(t, desk);
  const inside = join(desk.agent.files, "downloads", "a.csv");
  await page.goto(site.url);
  await page.click("a");
  await until("the download", async () => (await readFile(inside, "utf8")) === "1,2");

  const input = await page.$("input");
  await input.uploadFile(inside);
  assert.equal(await page.evaluate(chosenFile), "1,2");

  const outside = await temporaryFolder(t);
  await writeFile(join(outside, "private.txt"), "private");
  const refusal = /outside this agent's file root/;
  await assert.rejects(input.uploadFile(join(outside, "private.txt")), refusal);
  const downloadBehavior = { policy: "allow", downloadPath: outside };
  await assert.rejects(browser.createBrowserContext({ downloadBehavior }), refusal);
});

test("pages open files inside the file root only", async (t) => {
  const desk = await up(t);
  const { page } = await playwrightAgent(t, desk);
  const outside = join(await temporaryFolder(t), "private.txt");
  const inside = join(desk.agent.files, "index.html");
  await writeFile(outside, "private");
  await writeFile(inside, `<title>Mine</title><a href="${pathToFileURL(outside)}">Out</a>`);

  await assert.rejects(page.goto(pathToFileURL(outside).href), /outside this agent's file root/);
  await page.goto(pathToFileURL(inside).href);
  assert.equal(await page.title(), "Mine");
  const [failed] = await Promise.all([page.waitForEvent("requestfailed"), page.click("a")]);
  assert.match(failed.failure().errorText, /ACCESS_DENIED/);
});

test("the browser follows its settings and does not announce automation", async (t) => {
  const site = await serveSite(t, ROUTES);
  const settings = {
    locale: "de-DE",
    time_zone: "Asia/Tokyo",
    window_width: 1000,
    window_height: 600,
    // The site answers for any host, as a proxy must.
    proxy: site.url,
    browser_args: ["--js-flags=--expose-gc"],
  };
  const { context, page } = await playwrightAgent(t, await up(t, { settings }));
  const headers = await (await page.goto("http://shop.invalid/headers")).json();
  assert.equal(headers.host, "shop.invalid");
  assert.match(headers["accept-language"], /^de-DE/);
  assert.match(headers["user-agent"], / Chrome\/\d+/);
  assert.doesNotMatch(JSON.stringify(headers), /headless/i);

  for (const tab of [page, await context.newPage()]) {
    const seen = await tab.evaluate(() => [
      navigator.webdriver,
      navigator.language,
      Intl.DateTimeFormat().resolvedOptions().timeZone,
      typeof gc,
      innerWidth,
      innerHeight,
    ]);
    assert.deepEqual(seen, [false, "de-DE", "Asia/Tokyo", "function", 1000, 600]);
  }
});

test("the profile keeps its cookies across a restart", async (t) => {
  const [first, site] = await Promise.all([up(t), serveSite(t, ROUTES)]);
  const expires = Date.now() / 1000 + 3600;
  const { context } = await playwrightAgent(t, first);
  await context.addCookies([{ name: "who", value: "me", url: site.url, expires }]);
  await first.process.stop();
  const again = await playwrightAgent(t, await up(t, { data: first.data }));
  assert.equal((await again.context.cookies(site.url))[0]?.value, "me");
});

test("Playwright MCP drives the browser", async (t) => {
  const [desk, site] = await Promise.all([up(t), serveSite(t, ROUTES)]);
  const tool = await playwrightMcp(t, desk);
  assert.match((await tool("browser_navigate", { url: site.url })).text, /Shop/);
  assert.equal(await (await playwrightAgent(t, desk)).page.title(), "Shop");
});
