// Processes that crash or are killed.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  browserProcesses,
  FIRST,
  playwrightAgent,
  SECOND,
  scene,
  THIRD,
  until,
  up,
  whep,
} from "./support/index.mjs";

const pids = (desk, wanted) =>
  browserProcesses(desk)
    .filter(({ type }) => type === wanted)
    .map(({ pid }) => pid);

test("a crashed browser or page comes back to the same viewer, in the same session", async (t) => {
  const { desk, site, chromium } = await scene(t);
  const viewer = await whep(t, chromium, desk);
  await viewer.shows(FIRST);

  for (const [type, colours] of [
    ["browser", SECOND],
    ["renderer", THIRD],
  ]) {
    const killed = pids(desk, type);
    assert.notEqual(killed.length, 0);
    for (const pid of killed) process.kill(pid, "SIGKILL");
    await until(`a new ${type}`, () => pids(desk, type).some((pid) => !killed.includes(pid)));
    const { page } = await playwrightAgent(t, desk);
    await page.goto(site.cardUrl(colours));
    await viewer.shows(colours);
  }
  const { items } = await desk.api("audit");
  assert.deepEqual(
    items.map((row) => row.kind),
    ["session.opened"],
  );
});

test("a killed node leaves no Chromium, and the next start closes its session", async (t) => {
  const { desk, site, chromium } = await scene(t);
  await (await whep(t, chromium, desk)).shows(FIRST);
  assert.notEqual(browserProcesses(desk).length, 0);
  await desk.process.stop("SIGKILL");
  await until("the browser to end", () => browserProcesses(desk).length === 0);

  const next = await up(t, { data: desk.data });
  const closed = await until("the session to close", async () =>
    (await next.api("audit")).items.find((row) => row.kind === "session.closed"),
  );
  assert.equal(closed.reason, "node-restarted");
  await (await playwrightAgent(t, next)).page.goto(site.cardUrl(SECOND));
  await (await whep(t, chromium, next)).shows(SECOND);
});

test("a clean stop closes the session and keeps the browser's logins", async (t) => {
  const { desk, site, chromium, agent } = await scene(t);
  await (await whep(t, chromium, desk)).shows(FIRST);
  await agent.page.evaluate("document.cookie = 'login=kept; max-age=3600'");
  assert.equal((await desk.process.stop()).code, 0);

  const next = await up(t, { data: desk.data });
  assert.equal((await next.api("audit")).items[0].kind, "session.closed");
  const { page } = await playwrightAgent(t, next);
  await page.goto(site.cardUrl(FIRST));
  assert.equal(await page.evaluate("document.cookie"), "login=kept");
});
