import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { rawAgent } from "./support/agents.mjs";
import { PAUSED } from "./support/control.mjs";
import { installation, seeded, spans, trail, unwritten } from "./support/faults.mjs";
import { launch, until } from "./support/index.mjs";

/** `COUNT` or `COUNT:SEED`. By default each kind of fault comes once. */
const [COUNT, SEED = 1] = process.env.DESKSIDE_TEST_FAULTS?.split(":").map(Number) ?? [];

const inMode = (person, type) =>
  until(`${person.name} to be in the mode ${type}`, () => person.mode.type === type);

test("nothing is lost when a part dies", {
  timeout: 300_000 + (COUNT ?? 0) * 30_000,
}, async (t) => {
  const rig = await installation(t);
  const { server, desk, people, told, typed, faults } = rig;
  const written = () =>
    until("each acknowledged row", async () => {
      assert.deepEqual(unwritten(told, await trail(server)), []);
      return true;
    });
  await rig.agentWorks();

  const outages = [
    ["stopped", (person) => person.leave()],
    ["killed", (person) => person.say({ type: "give-back" })],
    ["hung", (person) => person.say({ type: "give-back" })],
  ];
  for (const [how, giveBack] of outages) {
    await t.test(`with the database ${how}, video goes on and control only ends`, async (t) => {
      const [driver, watcher] = people;
      for (const person of [driver, watcher]) if (!person.isAttached) await person.attach();
      const send = await (await rawAgent(t, desk)).page();
      const act = async () => (await send("Runtime.evaluate", { expression: "1" })).error?.message;
      await inMode(driver, "free");
      driver.say({ type: "take-control" });
      await inMode(driver, "yours");
      assert.match(await act(), PAUSED);

      const undo = await faults[`database ${how}`]();
      const refused = await desk.fetch(`/api/v1/agents/${desk.agent.id}/sessions`, { json: {} });
      assert.deepEqual([refused.status, refused.headers.get("retry-after")], [503, "5"]);
      assert.match((await refused.json()).detail, /the database does not answer/);
      const path = `/api/v1/sessions/${driver.session}`;
      assert.equal((await watcher.desk.fetch(path, { method: "DELETE" })).status, 503);

      await giveBack(driver);
      await inMode(watcher, "free");
      await until("the agent to act", async () => !(await act()));
      watcher.say({ type: "take-control" });
      const { detail } = await until("a refusal", () => watcher.problems.pop());
      assert.match(detail, /^Control was not given: the database does not answer/);
      const { frames } = watcher;
      await until("another frame", () => watcher.frames > frames);

      const backAt = Date.now();
      await undo();
      await written();
      await until("the release's row", async () => spans(await trail(server)).at(-1).to <= backAt);
      await until("no row to wait", async () => {
        const metrics = await server.metrics();
        return metrics.sum("deskside_database_up") && !metrics.sum("deskside_audit_unwritten_rows");
      });
    });
  }

  await t.test(
    "seeded faults lose no row, give no second controller and pause no agent",
    async () => {
      const [order, whim] = [seeded(SEED), seeded(SEED + 1)];
      const kinds = Object.keys(faults);
      const count = COUNT ?? kinds.length;

      /** Everybody types all the time, with control or without. */
      async function work(person) {
        const { type, request } = person.mode;
        person.type(`${person.name}-${Date.now()}`);
        const limited = person.problems.splice(0).some(({ code }) => code === "rate-limited");
        if (type === "away" || limited) return person.attach().then(() => sleep(50));
        const roll = whim();
        if (type === "yours" && request)
          person.say({ type: "answer-request", hand_over: roll < 0.7 });
        else if (type === "yours" && roll < 0.04) await person.leave();
        else if (type === "yours" && roll < 0.2) person.say({ type: "give-back" });
        else if (type === "free" && roll < 0.4) person.say({ type: "take-control" });
        else if (type === "other" && roll < 0.03) person.say({ type: "take-control" });
        else if (type === "other" && roll < 0.1) person.say({ type: "request-control" });
      }

      /** Gives back what the person is told that they have, and what a lost page may have had. */
      async function finish(person) {
        const { type, person: holder } = person.mode;
        if (type === "away") await person.attach();
        else if (type === "yours") person.say({ type: "give-back" });
        else if (holder?.id === person.id) await person.leave();
        return type === "free";
      }

      let [deck, seen] = [[], []];
      for (let n = 1; n <= count; n++) {
        if (deck.length === 0) deck = [...kinds];
        const [kind] = deck.splice(Math.floor(order() * deck.length), 1);
        // One in ten of a long run outlasts the server's patience with its database.
        const [lead, lasts] = [order() * 200, order() * 300 + (order() < 0.1 && COUNT ? 4000 : 0)];
        if (COUNT) console.log(`${n}: ${kind}`);

        let isBusy = true;
        const busy = people.map(async (person) => {
          while (isBusy) await Promise.all([work(person).catch(() => sleep(100)), sleep(40)]);
        });
        try {
          await until("a controller", () => people.some(({ mode }) => mode.type === "yours"));
          await sleep(lead);
          const undo = await faults[kind]();
          await sleep(lasts);
          await undo();
        } finally {
          isBusy = false;
        }
        await Promise.all(busy);
        await until(`nobody to have control after fault ${n}, ${kind}`, async () => {
          const free = await Promise.all(people.map(finish));
          assert.ok(!free.includes(false), JSON.stringify(people.map(({ mode }) => mode)));
          return !(await desk.api(`agents/${desk.agent.id}/control`)).paused;
        });
        await rig.agentWorks();
        await written();
        const ids = (await trail(server)).map(({ id }) => id);
        assert.deepEqual(ids.slice(0, seen.length), seen);
        seen = ids;
      }

      const rows = await trail(server);
      const held = spans(rows);
      assert.notEqual(held.at(-1).to, Infinity);
      const hadControl = ({ name, sent, arrived }) =>
        held.some((span) => span.name === name && span.from <= arrived && sent <= span.to);
      assert.ok(typed.length > 0, "no input reached the page");
      assert.deepEqual(
        typed.filter((input) => !hadControl(input)),
        [],
      );
      const verify = launch(t, ["audit", "verify", "--json", "--data", rig.data], {
        settings: { database_url: rig.database.url },
      });
      assert.equal((await verify.exit()).code, 0, verify.stdout + verify.stderr);
      assert.equal(JSON.parse(verify.stdout).chains[0].rows, rows.length);
      const acknowledged = new Set(told.map((fact) => JSON.stringify(fact))).size;
      t.diagnostic(
        `${count} faults, seed ${SEED}: ${rows.length} rows, ${acknowledged} acknowledgements, ` +
          `${held.length} grants, ${typed.length} inputs applied`,
      );
    },
  );
});
