// Limits and control that apply to each agent on a node, not to the whole node.
import assert from "node:assert/strict";
import { test } from "node:test";
import { controlOf, PAUSED, takeOver } from "./support/control.mjs";
import { addAgent, addPerson, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import {
  BLACK,
  BLUE,
  GREEN,
  launchChromium,
  playwrightAgent,
  RED,
  serveSite,
  signIn,
  until,
  WHITE,
  watch,
  YELLOW,
} from "./support/index.mjs";
import { button } from "./support/page.mjs";

const COLOURS = [RED, GREEN, BLUE, YELLOW, WHITE];
const CLICKED = Array(4).fill(BLACK);

test("five agents on one node are watched at once, and two are taken over", async (t) => {
  const settings = { scope: "agent", sessions_per_organization: 6 };
  const [site, server] = [await serveSite(t), await serve(t, { settings })];
  const node = await enrolNode(t, server, { name: "Shared" });
  await server.api(`nodes/${node.id}`, { method: "PATCH", json: { control_policy: "members" } });
  const chromium = await launchChromium(t);
  const people = [
    await addPerson(server, "Ana", "member"),
    await addPerson(server, "Ben", "member"),
  ];
  const contexts = await Promise.all(people.map(({ desk }) => signIn(t, chromium, desk)));
  const agents = [];
  for (const [n, colour] of COLOURS.entries()) {
    const desk = asAgent(server, await addAgent(server, { name: `Agent ${n}`, node_id: node.id }));
    const { page } = await playwrightAgent(t, desk);
    const card = Array(4).fill(colour);
    await page.goto(site.cardUrl(card));
    await page.evaluate((clicked) => {
      window.clicks = 0;
      window.onclick = () => {
        window.clicks++;
        window.paint(clicked);
      };
    }, CLICKED);
    agents.push({ desk, page, card, viewer: await watch(contexts[n % 2], desk) });
  }
  const [first, second, ...rest] = agents;
  const controllers = () =>
    Promise.all(agents.map(async ({ desk }) => (await controlOf(desk)).controller?.name ?? null));

  await t.test("each view shows its own agent", async () => {
    for (const { viewer, card } of agents) await viewer.shows(card);
    const { items } = await server.api("sessions");
    assert.deepEqual(
      items.map(({ state }) => state),
      Array(5).fill("live"),
    );
  });

  const ana = await takeOver(first.viewer);
  const ben = await takeOver(second.viewer);

  await t.test("two people each drive one agent, and the others keep working", async () => {
    assert.deepEqual(await controllers(), ["Ana", "Ben", null, null, null]);
    for (const { page } of [first, second]) await assert.rejects(page.evaluate("clicks"), PAUSED);
    await ana.click(0.2, 0.2);
    await first.viewer.shows(CLICKED);
    await second.viewer.shows(second.card);
    for (const { page } of rest) assert.equal(await page.evaluate("clicks"), 0);
  });

  await t.test("each agent still has one controller, and the organization its limit", async () => {
    const late = await watch(contexts[1], first.desk);
    await late.shows(CLICKED);
    await button(late.page, "Take over").last().click();
    await button(late.page, "Request control").waitFor();
    const path = `/api/v1/agents/${rest[0].desk.agent.id}/sessions`;
    const seventh = await server.fetch(path, { method: "POST" });
    assert.equal((await seventh.json()).code, "org-session-limit");
    await late.page.close();
  });

  await t.test("giving one agent back leaves the other with its controller", async () => {
    await ana.giveBack();
    assert.deepEqual(await controllers(), [null, "Ben", null, null, null]);
    assert.equal(await first.page.evaluate("clicks"), 1);
    await assert.rejects(second.page.evaluate("clicks"), PAUSED);
    await ben.click(0.2, 0.2);
    await second.viewer.shows(CLICKED);
  });

  await t.test("a server that comes back in the other scope frees every agent", async () => {
    await takeOver(first.viewer);
    for (const context of contexts) await context.close();
    await server.process.stop("SIGKILL");
    const next = await serve(t, { data: server.data, listen: new URL(server.url).host });
    for (const { desk } of [first, second]) {
      const { page } = await until("the node", () => playwrightAgent(t, desk), 30_000);
      await until("the agent to resume", async () => (await page.evaluate("clicks")) === 1);
    }
    const [anas, bens] = await Promise.all(people.map(({ desk }) => signIn(t, chromium, desk)));
    await takeOver(await watch(anas, first.desk));
    const beside = await watch(bens, second.desk);
    await beside.shows(CLICKED);
    await button(beside.page, "Take over").last().click();
    await button(beside.page, "Request control").waitFor();
    assert.equal((await next.api("audit?kind=control.released")).items.length, 3);
  });
});
