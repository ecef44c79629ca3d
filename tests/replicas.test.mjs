// Two replicas on Postgres and SeaweedFS behind nginx, with a real node and real viewers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { test } from "node:test";
import { controlOf, takeOver } from "./support/control.mjs";
import { addAgent, addPerson, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import {
  defer,
  FIRST,
  launch,
  launchChromium,
  playwrightAgent,
  SECOND,
  signIn,
  temporaryFolder,
  until,
  watch,
} from "./support/index.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { bareViewer, replicaPair } from "./support/replicas.mjs";
import { drives, PAGE } from "./support/routes.mjs";
import { seaweed } from "./support/seaweed.mjs";

const LIMITS = {
  sessions_per_node: 10,
  sessions_per_organization: 10,
  session_opens_per_minute: 8,
  control_requests_per_minute: 8,
};
const each = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const codeOf = async (response) => (await response.json()).code;

test("two replicas behind a load balancer act as one server", async (t) => {
  const store = seaweed(t).then(({ settings }) => ({ ...settings, ...LIMITS }));
  const [pair, chromium] = await Promise.all([replicaPair(t, store), launchChromium(t)]);
  const { front, replicas, database, settings, homeFirst } = pair;
  const [node, spare] = await each(2, (n) => enrolNode(t, front, { name: `node ${n}` }));
  const agent = {};
  for (const [name, { id }] of Object.entries({ own: node, spare })) {
    const { agent: made, ...addresses } = await addAgent(front, { name, node_id: id });
    agent[name] = { ...made, ...addresses };
  }
  const desk = asAgent(front, agent.own);
  for (const one of [node, spare]) {
    await one.change({ watch_policy: "members", control_policy: "members" });
  }
  const people = await each(10, (n) => addPerson(front, `Person ${n}`));
  const count = async (rows) => Number(await database.sql(`SELECT COUNT(*) FROM ${rows}`));
  const open = (on, { id }, { token }) =>
    on.fetch(`/api/v1/agents/${id}/sessions`, { json: {}, token });
  const join = async (scope, { token }, to = agent.own) =>
    (await bareViewer(scope, front, to, token)).connect();
  const close = ({ session }, { token }) =>
    front.api(`sessions/${session}`, { method: "DELETE", token });

  await t.test("they made one organization, and each one's owner token works on both", async () => {
    assert.equal(await count("organizations"), 1);
    for (const { token } of replicas) for (const on of replicas) await on.api("me", { token });
  });

  await t.test(
    "another vault key is refused, and so is a stranger at a replica's port",
    async (t) => {
      const data = await temporaryFolder(t);
      const stranger = serve(t, { data, settings: { ...settings, vault_key: "" } });
      await assert.rejects(stranger, /another vault key\. Set `vault_key`/);
      assert.ok(!existsSync(`${data}/vault.key`));
      const address = await database.sql("SELECT address FROM replicas LIMIT 1");
      const headers = { "deskside-replica": "wrong", "deskside-client": "127.0.0.1" };
      assert.equal((await front.fetch(`http://${address}/api/v1/me`, { headers })).status, 421);
    },
  );

  await t.test("a stranger's silent connections cannot fill a replica's port", async (t) => {
    const [host, port] = (await database.sql("SELECT address FROM replicas LIMIT 1")).split(":");
    const open = () => connect({ host, port, localAddress: "127.0.0.9" }).on("error", () => {});
    const sockets = Array.from({ length: 40 }, () => open().resume());
    t.after(() => sockets.map((socket) => socket.destroy()));
    await until("all but 32 to be closed", () => sockets.filter((it) => it.closed).length === 8);
  });

  await t.test("an agent's browser, tools and files are reached from either", async (t) => {
    const [, away] = await homeFirst(node);
    const there = (url) => url.replace(/\/\/[^/]+/, `//${away.listen}`);
    const { cdp_url, mcp_url, id } = agent.own;
    const direct = { agent: { ...agent.own, cdp_url: there(cdp_url), mcp_url: there(mcp_url) } };
    await (await playwrightAgent(t, direct)).page.setContent(PAGE);
    assert.match(await (await mcpAgent(t, direct)).call("browser_snapshot"), /Test card/);
    const [file, body] = [`/api/v1/agents/${id}/file?path=long.txt`, "0123456789".repeat(100_000)];
    assert.ok((await away.fetch(file, { method: "PUT", body })).ok);
    for (const on of replicas) {
      assert.equal(await (await on.fetch(file)).text(), body);
      assert.deepEqual(
        (await on.api("nodes")).items.map(({ online }) => online),
        [true, true],
      );
      assert.equal((await on.api(`agents/${id}`)).browser_state, "running");
    }
  });

  await t.test("50 take-overs at once, spread over both, give one controller", async (t) => {
    const pages = await each(50, (n) => bareViewer(t, front, agent.own, people[n % 10].token));
    for (const page of pages) await page.connect();
    for (const { listen } of replicas) {
      assert.equal(pages.filter(({ via }) => via === listen).length, 25);
    }
    for (const page of pages) page.say("take-control");
    // A person's second page is refused while control is changing hands, or else takes it over.
    const grants = () => count("audit WHERE kind = 'control.granted'");
    const controller = await until("an answer to each, and one controller", async () => {
      assert.equal(pages.flatMap(({ problems }) => problems).length + (await grants()), 50);
      assert.equal(pages.filter(({ mode }) => mode.type === "other").length, 49);
      return pages.find(({ mode }) => mode.type === "yours");
    });
    assert.deepEqual([...new Set(pages.flatMap(({ problems }) => problems))], ["control-held"]);
    assert.equal(await count("spans WHERE ended_at IS NULL"), 1);
    assert.equal(await database.sql("SELECT DISTINCT session_id FROM spans"), controller.session);
    for (const on of replicas) {
      const seen = await on.api(`agents/${agent.own.id}`);
      assert.equal(seen.controller.id, people[pages.indexOf(controller) % 10].id);
      assert.equal(seen.watchers.length, 10);
      assert.equal(await codeOf(await open(on, agent.own, front)), "node-session-limit");
      assert.equal(await codeOf(await open(on, agent.spare, front)), "org-session-limit");
    }
    await each(10, (n) => close(pages[n], people[n]));
  });

  await t.test("the last hour's figures are those of both", async () => {
    const [home, away] = await homeFirst(node);
    const grants = (await home.metrics()).sum("deskside_control_grants_total");
    for (const on of replicas) {
      const { minutes } = await on.api("figures");
      assert.equal(
        minutes.reduce((sum, { take_overs }) => sum + take_overs, 0),
        grants,
      );
    }
    const metrics = await away.metrics();
    assert.ok(grants > 0);
    assert.equal(metrics.sum("deskside_control_grants_total"), 0);
    assert.equal(metrics.sum("deskside_replicas"), 2);
    assert.ok(metrics.sum("deskside_replica_forwards_total", { outcome: "ok" }) >= 25);
  });

  await t.test("failed sign-ins are counted together", async () => {
    const json = { email: "nobody@example.test", password: "not the password" };
    const tryOn = (on) => on.fetch("/api/v1/sign-in/password", { json, token: null });
    const answers = await each(8, (n) => tryOn(replicas[n % 2]));
    const statuses = answers.map(({ status }) => status).sort();
    assert.deepEqual(statuses, [401, 401, 401, 401, 401, 429, 429, 429]);
  });

  await t.test(
    "the stop switch and revocations reach the home before they are answered",
    async (t) => {
      const [, away] = await homeFirst(node);
      const ends = async (viewer, reason) => {
        assert.equal((await away.api(`sessions/${viewer.session}`)).close_reason, reason);
        await until("the page to be told", () => viewer.ended === reason);
      };
      const watching = await join(t, people[0]);
      await away.api("fleet/stop", { method: "PUT", json: { reason: "A drill" } });
      await ends(watching, "stopped");
      await away.api("fleet/stop", { method: "DELETE" });

      const removed = await join(t, people[0]);
      await away.api(`people/${people[0].id}`, { method: "DELETE" });
      await ends(removed, "access-revoked");

      const { browser } = await playwrightAgent(t, desk);
      const { token, cdp_url } = await away.api(`agents/${agent.own.id}/tokens`, {
        method: "POST",
      });
      await until("the agent's connection to close", () => !browser.isConnected());
      Object.assign(desk.agent, { token, cdp_url });

      const onSpare = await join(t, people[1], agent.spare);
      await (await homeFirst(spare))[1].api(`nodes/${spare.id}/token`, { method: "DELETE" });
      await ends(onSpare, "access-revoked");
      await spare.process.exit();
    },
  );

  await t.test("a revocation holds though its replica died before telling of it", async (t) => {
    const [home, away] = await homeFirst(node);
    // Straight to the home, so that the other's death cuts neither.
    const [revoked, kept] = await each(2, async (n) =>
      (await bareViewer(t, home, agent.own, people[5 + n].token)).connect(),
    );
    await database.sql(`DELETE FROM tokens WHERE subject_id = '${people[5].id}'`);
    await away.process.stop("SIGKILL");
    await away.start();
    await until("the session to end", async () => {
      return (await away.api(`sessions/${revoked.session}`)).close_reason === "access-revoked";
    });
    assert.ok(!(await away.api(`sessions/${kept.session}`)).closed_at);
    assert.equal(kept.ended, undefined);
    await close(kept, people[6]);
  });

  await t.test("with the database away, either lets a person give control back", async (t) => {
    const [home, away] = await homeFirst(node);
    await until("the node", async () => (await node.read()).online);
    const page = await join(t, people[7]);
    page.say("take-control");
    await until("control", () => page.mode?.type === "yours");
    await database.stop();
    try {
      await until("it to be missed", async () => (await away.fetch("/readyz")).status === 503);
      const end = ({ token }) =>
        away.fetch(`/api/v1/sessions/${page.session}`, { method: "DELETE", token });
      assert.equal((await end(people[6])).status, 503);
      assert.equal((await end(people[7])).status, 204);
    } finally {
      await database.start();
    }
    for (const on of replicas) await until("/readyz", async () => (await on.fetch("/readyz")).ok);
    await until("its rows", async () => (await count("sessions WHERE closed_at IS NULL")) === 0);
    assert.equal(await count("spans WHERE ended_at IS NULL"), 0);
    assert.equal((await homeFirst(node))[0], home);
  });

  await t.test("each webhook is delivered once", async (t) => {
    const delivered = [];
    const hook = createServer((request, response) => {
      delivered.push(request.headers["webhook-id"]);
      response.end();
    });
    await once(hook.listen(0, "127.0.0.1"), "listening");
    defer(t, () => hook.close().closeAllConnections());
    const url = `http://127.0.0.1:${hook.address().port}/`;
    await front.api("webhook", { method: "PUT", json: { url } });
    await each(20, () => front.api("webhook/test", { method: "POST" }));
    await until("the queue to empty", async () => (await count("webhook_events")) === 0);
    assert.deepEqual([delivered.length, new Set(delivered).size], [20, 20]);
  });

  const viewers = await each(2, async (n) =>
    watch(await signIn(t, chromium, n ? people[2].desk : front), desk),
  );
  /** Waits until the agent can paint `colours`, and every page shows them. */
  async function showsAgain(scope, colours) {
    const { page } = await until("the agent's browser", () => playwrightAgent(scope, desk));
    await page.evaluate((colours) => window.paint(colours), colours);
    await Promise.all(viewers.map((viewer) => viewer.shows(colours)));
  }
  const hasty = await addPerson(front, "Hasty");

  await t.test("after kill -9 of the home, the node and its viewers come back", async (t) => {
    await Promise.all(viewers.map((viewer) => viewer.shows(FIRST)));
    // For the next test: all of a minute's tries for control, and all but one of its sessions.
    for (let n = 1; n < LIMITS.session_opens_per_minute; n++) {
      const page = await join(t, hasty);
      const tries = n === 1 ? LIMITS.control_requests_per_minute : 0;
      for (let done = 0; done < tries; done++) page.say("request-control");
      await until("an answer to each", () => page.problems.length === tries);
      assert.ok(!page.problems.includes("rate-limited"));
      await close(page, hasty);
    }
    await takeOver(viewers[0]);
    const [home, away] = await homeFirst(node);
    const acknowledged = await database.sql("SELECT hash FROM audit_heads");

    const killed = performance.now();
    await home.process.stop("SIGKILL");
    await until("the node", async () => (await away.api(`nodes/${node.id}`)).online);
    const linked = performance.now();
    await until("the agent to be free", async () => {
      const { browser, page } = await playwrightAgent(t, desk);
      await page.evaluate(() => true).finally(() => browser.close());
      return true;
    });
    await showsAgain(t, SECOND);
    const seconds = (at) => ((at - killed) / 1000).toFixed(1);
    t.diagnostic(`node back in ${seconds(linked)} s, viewers in ${seconds(performance.now())} s`);

    assert.equal((await homeFirst(node))[0], away);
    assert.equal((await controlOf(desk)).paused, false);
    assert.equal(await count("spans WHERE ended_at IS NULL"), 0);
    assert.equal(await count("sessions WHERE closed_at IS NULL"), 2);
    const verify = launch(t, ["audit", "verify", "--head", acknowledged], { settings });
    assert.equal((await verify.exit()).code, 0, verify.stdout + verify.stderr);
    await home.start();
  });

  await t.test("a person's rates go on from where the dead replica had them", async (t) => {
    const page = await join(t, hasty);
    page.say("request-control");
    assert.equal(await until("an answer", () => page.problems[0]), "rate-limited");
    await close(page, hasty);
    assert.equal(await codeOf(await open(front, agent.own, hasty)), "rate-limited");
  });

  await t.test("a replica that is stopped says so first, and hands its node over", async (t) => {
    const [home, away] = await homeFirst(node);
    const stopped = home.process.stop();
    await until("/readyz to fail", async () => (await home.fetch("/readyz")).status === 503);
    assert.equal((await stopped).code, 0);
    assert.equal(await count("replicas"), 1);
    await showsAgain(t, FIRST);
    assert.equal((await homeFirst(node))[0], away);
    await drives(viewers[1]);
    await home.start();
  });

  await t.test("a recording made through one replica plays from the other", async () => {
    const [, away] = await homeFirst(node);
    await Promise.all(viewers.map(({ page }) => page.close()));
    const mine = ({ user, closed_at }) => user.id === people[2].id && !closed_at;
    const { id: session } = (await front.api("sessions")).items.find(mine);
    await close({ session }, people[2]);
    const { id } = await until("the recording to be saved", async () =>
      (await away.api("recordings")).items.find(
        ({ session_id, state }) => session_id === session && state === "saved",
      ),
    );
    const file = Buffer.from(
      await (await away.fetch(`/api/v1/recordings/${id}/file`)).arrayBuffer(),
    );
    assert.equal(file.toString("latin1", 4, 8), "ftyp");
  });

  await t.test(
    "one that hangs in a transaction is struck off, and later joins again",
    async (t) => {
      const [home, away] = await homeFirst(node);
      const { session } = await join(t, people[4]);
      // The home waits for the audit chain's lock, and gets it once it can no longer give it back.
      const waits = (event) => `pg_stat_activity WHERE wait_event = '${event}'`;
      const holding = database.sql("UPDATE audit_heads SET seq = seq; SELECT pg_sleep(60)");
      await until("the lock to be held", () => count(waits("PgSleep")));
      const opening = open(home, agent.own, people[8]);
      await until("the home to wait for it", () => count(waits("transactionid")));
      process.kill(home.process.pid, "SIGSTOP");
      try {
        const cancelled = assert.rejects(holding, /canceling statement/);
        await database.sql(`SELECT pg_cancel_backend(pid) FROM ${waits("PgSleep")}`);
        await cancelled;
        await until("its session to be closed", async () => {
          return (await away.api(`sessions/${session}`)).close_reason === "node-unavailable";
        });
        assert.equal(await count("replicas"), 1);
      } finally {
        process.kill(home.process.pid, "SIGCONT");
      }
      // It is refused, unless another row was the one that waited.
      assert.ok([503, 201].includes((await opening).status));
      await until("both replicas", async () => (await count("replicas")) === 2);
      await until("the node", async () => (await open(home, agent.own, people[4])).ok);
    },
  );

  await t.test(
    "a third, with TLS, takes what is passed on, and warns of its own disk",
    async (t) => {
      const folder = await temporaryFolder(t);
      const made =
        "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out certificate";
      execFileSync("openssl", made.split(" "), { cwd: folder, stdio: "pipe" });
      const { database_url, vault_key } = settings;
      const tls = { tls_certificate: `${folder}/certificate`, tls_key: `${folder}/key` };
      const third = await serve(t, { settings: { database_url, vault_key, ...tls } });
      defer(t, () => third.process.stop("SIGKILL"));
      assert.match(third.process.stderr, /set `s3_bucket` on all/);

      const json = { name: "A camera" };
      const screen = await front.api(`agents/${agent.own.id}/external-screens`, { json });
      for (const origin of [third.url.replace("https", "http"), front.url]) {
        const path = `${origin}/api/v1/external-screens/${screen.id}/token`;
        assert.equal((await front.fetch(path, { method: "POST" })).status, 201);
      }
      const home = `node_homes WHERE node_id = '${screen.id}'`;
      assert.equal(await count(`${home} AND replica_id = (SELECT MAX(id) FROM replicas)`), 1);
    },
  );
});
