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
  const { server, peer, desk, people, told, typed, faults } = rig;
  const [driver, watcher] = people;
  const written = () =>
    until("each acknowledged row", async () => {
      assert.deepEqual(unwritten(told, await trail(server)), []);
      return true;
    });
  const waiting = () => server.metric("deskside_audit_unwritten_rows");
  const isUp = () => server.metric("deskside_database_up");
  async function takeOver() {
    for (const person of [driver, watcher]) if (!person.isAttached) await person.attach();
    await inMode(driver, "free");
    driver.say({ type: "take-control" });
    await inMode(driver, "yours");
  }
  /** A replica that is struck off leaves its rows to the next home, which gives its own reasons. */
  function forgetReasons(since) {
    for (const fact of told.slice(since)) delete fact.reason;
  }
  await rig.agentWorks();

  const outages = [
    ["stopped", (person) => person.leave(peer)],
    ["hung", (person) => person.say({ type: "give-back" })],
  ];
  for (const [how, giveBack] of outages) {
    await t.test(`with the database ${how}, video goes on and control only ends`, async (t) => {
      const send = await (await rawAgent(t, desk)).page();
      const act = async () => (await send("Page.bringToFront")).error?.message;
      await takeOver();
      assert.match(await act(), PAUSED);

      const undo = await faults[`database ${how}`]();
      const refused = await desk.fetch(`/api/v1/agents/${desk.agent.id}/sessions`, { json: {} });
      assert.deepEqual([refused.status, refused.headers.get("retry-after")], [503, "5"]);
      assert.match((await refused.json()).detail, /the database does not answer/);
      const path = `/api/v1/sessions/${driver.session}`;
      assert.equal((await watcher.desk.fetch(path, { method: "DELETE" })).status, 503);

      await until("the outage to be known", async () => (await isUp()) === 0);
      watcher.say({ type: "request-control" });
      await until("the request", () => driver.mode.request);
      driver.say({ type: "answer-request", hand_over: true });
      assert.equal((await until("a refusal", () => driver.problems.pop())).code, "unavailable");
      const before = typed.length;
      await until("the driver's input to go on", () => {
        driver.type(`${driver.name}-${Date.now()}`);
        return typed.length > before;
      });

      await giveBack(driver);
      await inMode(watcher, "free");
      assert.ok((await waiting()) > 0);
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
      await until("no row to wait", async () => (await waiting()) === 0);
      assert.equal(await isUp(), 1);
      assert.ok(watcher.isAttached, "the node was moved");
    });
  }

  await t.test("a hand-over whose commit gets no answer leaves nobody in control", async () => {
    await takeOver();
    watcher.say({ type: "request-control" });
    await until("the request", () => driver.mode.request);
    rig.wires.database.cutAfter("control.granted", "COMMIT");
    driver.say({ type: "answer-request", hand_over: true });
    await inMode(driver, "free");
    rig.wires.database.mend();
    await until("both spans to end", async () => {
      const { name, to } = spans(await trail(server)).at(-1);
      return name === watcher.name && to < Infinity;
    });
    await rig.agentWorks();
    await written();
  });

  await t.test("a replica that alone loses the database leaves its rows to another", async () => {
    await takeOver();
    const [since, undo] = [told.length, faults["database cut off"]()];
    driver.say({ type: "give-back" });
    await inMode(driver, "free");
    await until("the other to end the span", async () => {
      return spans(await trail(peer)).at(-1).to < Infinity;
    });
    await inMode(driver, "away");
    undo();
    await until("no row to wait", async () => (await waiting()) === 0);
    await rig.agentWorks();
    forgetReasons(since);
    await written();
  });

  await t.test(
    "seeded faults lose no row, give no second controller and pause no agent",
    async () => {
      const [order, whim] = [seeded(SEED), seeded(SEED + 1)];
      const kinds = Object.keys(faults);
      const [count, typedBefore] = [COUNT ?? kinds.length, typed.length];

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
        // One in ten of a long run outlasts a replica's patience with the database, and its peer.
        const isLong = order() < 0.1 && Boolean(COUNT);
        const [lead, lasts] = [order() * 200, order() * 300 + (isLong ? 8000 : 0)];
        const since = told.length;
        if (COUNT) console.log(`${n}: ${kind}${isLong ? ", long" : ""}`);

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
        if (isLong && kind === "database cut off") forgetReasons(since);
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
      assert.ok(typed.length > typedBefore, "no input reached the page");
      assert.deepEqual(
        typed.filter((input) => !hadControl(input)),
        [],
      );
      const verify = launch(t, ["audit", "verify", "--json", "--data", server.data], {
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
