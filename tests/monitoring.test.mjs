import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { promisify } from "node:util";
import WebSocket from "ws";
import { controlOf, takeOver } from "./support/control.mjs";
import { addAgent, addPerson, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import * as support from "./support/index.mjs";
import { forbidErrors, freeze, inspect, sees } from "./support/page.mjs";
import { addOrganization } from "./support/people.mjs";
import { freePort } from "./support/ports.mjs";
import { postgres } from "./support/postgres.mjs";
import { prometheus, SHIPPED } from "./support/prometheus.mjs";
import { authority } from "./support/tls.mjs";

const { defer, FIRST, launchChromium, playwrightAgent, serveSite, signIn, until, watch } = support;

const TOKEN = "a-token-for-prometheus";
const read = (path) => readFile(new URL(`../${path}`, import.meta.url), "utf8");
const all = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const promtool = (...args) => promisify(execFile)("promtool", args, { cwd: SHIPPED });

const rules = await read("deploy/prometheus/rules.yml");
const manual = await read("docs/monitoring.md");
const alerts = all(rules, /alert: (\w+)/g);
const { panels } = JSON.parse(await read("deploy/grafana/dashboards/deskside.json"));
const queries = panels.flatMap(({ title, targets = [] }) =>
  targets.map(({ expr }) => ({
    title,
    query: expr.replaceAll("$__rate_interval", "5m").replaceAll("$instance", ".*"),
  })),
);

test("promtool tests every alert, and the manual says what to do about each", async () => {
  await promtool("check", "config", "--syntax-only", "prometheus.yml");
  await promtool("test", "rules", "rules.test.yml");
  const fired = all(await read("deploy/prometheus/rules.test.yml"), /alertname="(\w+)"/g);
  assert.deepEqual(new Set(fired), new Set(alerts));
  assert.deepEqual(all(manual, /^### (Deskside\w+)\n\n[^#\n].{60}/gm), alerts);
  const anchors = alerts.map((name) => name.toLowerCase());
  assert.deepEqual(all(rules, /runbook: docs\/monitoring\.md#(\w+)/g), anchors);
});

const scrape = async (listen) =>
  (
    await fetch(`http://${listen}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })
  ).text();

/** A server that has every metric: it is on Postgres, with TLS and a node of its own. */
async function fullServer(t, listen) {
  const [database, { issue }] = await Promise.all([postgres(t), authority(t)]);
  const settings = { ...issue("server"), database_url: database.url, metrics_token: TOKEN };
  await support.up(t, { listen, settings });
  return { listen, database };
}

/** A page's socket with no page: `say` sends on it, and `heard` is what came back. */
async function bareSocket(t, desk) {
  const { id, ticket } = await desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const origin = desk.url.replace("http", "ws");
  const socket = new WebSocket(`${origin}/api/v1/sessions/${id}/socket?ticket=${ticket}`);
  defer(t, () => socket.terminate());
  const heard = [];
  socket.on("message", (data) => heard.push(JSON.parse(data)));
  await once(socket, "open");
  return { heard, say: (message) => socket.send(JSON.stringify(message)) };
}

/** An hour that no test could wait for: busy, with a quiet spell and then some trouble. */
function busyHour(hour) {
  const minutes = Array.from({ length: 60 }, (_, n) => {
    const trouble = Number(n >= 40 && n < 46);
    const around = (bucket) => [...Array(bucket + 2 * trouble).fill(0), 5 + (n % 7), 9, n % 4];
    return {
      at: hour.now - 59 + n,
      viewers: [20 + ((n * 7) % 11) - 12 * trouble, 6 + (n % 3), 1 + 12 * trouble],
      first_frame: n % 3 ? [] : around(8),
      glass_to_glass: around(5),
      input_round_trip: n % 20 < 12 ? around(2) : [],
      audit_lag: around(0),
      stalls: trouble * (n % 4),
      packets: 9000,
      packets_lost: (n % 5) + 300 * trouble,
      backlog: 1 + trouble * (n % 7),
      take_overs: n % 9 ? 0 : 2,
      recording_failures: Number(n === 43),
    };
  });
  return { ...hour, since: hour.now - 600, minutes: minutes.toSpliced(20, 6) };
}

test("a server is watched from outside while a person watches a remote node", async (t) => {
  const targets = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const [scraper, server, second, chromium, site] = await Promise.all([
    prometheus(t, targets, TOKEN),
    serve(t, { listen: targets[0], settings: { metrics_token: TOKEN } }),
    fullServer(t, targets[1]),
    launchChromium(t),
    serveSite(t),
  ]);
  const node = await enrolNode(t, server, { settings: { tabs_per_agent: 1 } });
  const desk = asAgent(server, await addAgent(server, { name: "Agent", node_id: node.id }));
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.cardUrl(FIRST));
  await agent.page.evaluate(() => window.animate());
  const context = forbidErrors(t, await signIn(t, chromium, desk));
  const other = await addOrganization(t, server);
  const rises = (query) => until(query, async () => (await scraper.values(`sum(${query})`))[0] > 0);
  async function health(context, hour) {
    const page = await context.newPage();
    if (hour) await page.route("**/api/v1/figures", (route) => route.fulfill({ json: hour }));
    await page.goto(`${server.url}/settings/health`);
    return { page, chart: (name) => page.getByRole("region", { name, exact: true }) };
  }

  await t.test("the metrics token opens the metrics, and nothing else", async () => {
    assert.match(
      await (await desk.fetch("/metrics", { token: TOKEN })).text(),
      /^# HELP deskside_/,
    );
    for (const [path, token] of [
      ["/metrics", `${TOKEN}x`],
      ["/metrics", null],
      ["/api/v1/figures", TOKEN],
    ]) {
      assert.equal((await desk.fetch(path, { token })).status, 401, path);
    }
  });

  await t.test("the Health page says so when nothing has been measured", async () => {
    const { page, chart } = await health(context);
    await sees(chart("Picture delay"), "Nothing measured");
    await inspect(page, "health-empty");
    await page.close();
  });

  // A rate needs a scrape from before the first event.
  await until("both scrapes", async () => (await scraper.values("sum(up)"))[0] === 2);
  await assert.rejects(agent.page.context().newPage(), /tabs/);
  // A node's figures count though nobody has watched it yet.
  await rises('deskside_fleet_limit_hits_total{limit="tabs"}');
  const viewer = await watch(context, desk);

  await t.test("every query of the dashboard has data after a take-over", async () => {
    const person = await takeOver(viewer);
    await person.click(0.2, 0.2);
    await person.keyboard.type("hello", { delay: 50 });
    await rises("deskside_fleet_agents_paused");
    await person.giveBack();
    assert.ok(queries.length > 30);
    for (const { title, query } of queries) {
      await until(`${title}: ${query}`, async () => (await scraper.values(query)).length > 0);
    }
    await rises('deskside_viewer_glass_to_glass_seconds_sum{route="udp"}');
    await rises('deskside_fleet_pictures_total{outcome="encoded"}');
    await rises("deskside_viewer_packets_total");
    await rises("deskside_process_open_files");
    assert.deepEqual(
      await scraper.values('sum by (outcome) (deskside_viewer_reports_total{outcome!="taken"})'),
      [0, 0],
    );
  });

  async function stall() {
    const thaw = freeze(t, node.process.pid);
    await viewer.page.getByText("Stream stalled").waitFor();
    await rises("deskside_viewer_stalls_total");
    await rises("deskside_viewer_stalled_seconds_total");

    // With its timers stopped, only leaving can make the page report.
    await viewer.page.evaluate(() => {
      for (let id = setTimeout(() => {}); id > 0; id--) clearInterval(id);
    });
    const stalled = async () => (await desk.metrics()).sum("deskside_viewer_stalled_seconds_total");
    const before = await stalled();
    for (const _ of [1, 2]) {
      await viewer.page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    }
    await viewer.page.goto("about:blank");
    await until("the last report", async () => (await stalled()) > before);
    thaw();
  }
  // That takes 6 s and more, so the next tests run meanwhile.
  const stalling = stall();
  stalling.catch(() => {});

  await t.test("the rules evaluate on real metrics, and the manual lists every one", async () => {
    const [{ rules: loaded }] = (await scraper.api("rules")).groups;
    const states = loaded.map(({ name, health, state }) => [name, health, state === "firing"]);
    assert.deepEqual(
      states,
      alerts.map((name) => [name, "ok", false]),
    );
    const served = all(await scrape(second.listen), /^# TYPE deskside_(\w+)/gm);
    const used = all(rules, /\bdeskside_(\w+?)(?:_bucket|_count)?\b/g);
    assert.deepEqual(
      used.filter((name) => !served.includes(name)),
      [],
    );
    const rows = (await read("docs/metrics.md")).match(/(?<=^\|.*\? \|).*/gm).join();
    const listed = [...rows.matchAll(/`(\w+)(?:\{.*?\})?`(†?)/g)];
    const expected = listed.filter(([, name, isLate]) => !isLate || served.includes(name));
    assert.deepEqual(expected.map(([, name]) => name).sort(), served.sort());
  });

  await t.test("a server without its database is still scraped, and raises the alert", async () => {
    await second.database.kill();
    await rises(`ALERTS{alertname="DesksideDatabaseAway",instance="${second.listen}"}`);
  });

  await t.test(
    "the Health page plots the hour, for that organization's admins alone",
    async (t) => {
      const { page, chart } = await health(context);
      await sees(chart("Take-overs"), "1 this hour");
      await sees(chart("Viewers"), "1 at the peak");
      for (const name of ["First picture", "Picture delay", "Input round trip", "Audit lag"]) {
        await chart(name).getByText("95% within").waitFor();
      }
      await page.close();

      const theirs = await desk.api("figures", { token: other.token });
      for (const { at, audit_lag, ...rest } of theirs.minutes) {
        assert.ok(
          Object.values(rest)
            .flat()
            .every((count) => count === 0),
        );
      }
      const member = await addPerson(server, "Member");
      const denied = await health(await signIn(t, chromium, member.desk));
      await sees(denied.page, "Only an owner or an admin can see these figures.");
    },
  );

  await t.test("a full hour is read by keyboard, and fits a phone in German", async (t) => {
    const hour = busyHour(await desk.api("figures"));
    const { page, chart } = await health(context, hour);
    const slider = chart("Recording failures").getByRole("slider");
    await slider.focus();
    for (let minute = 59; minute > 43; minute--) await page.keyboard.press("ArrowLeft");
    assert.match(await slider.getAttribute("aria-valuetext"), /^\d\d:\d\d · 1$/);
    await chart("Picture delay").locator("svg").hover();
    await inspect(page, "health-full");
    await page.close();

    const phone = { locale: "de-DE", viewport: { width: 360, height: 740 } };
    const german = await health(await signIn(t, chromium, desk, phone), hour);
    await sees(german.chart("Gescheiterte Aufzeichnungen"), "1 in dieser Stunde");
    await inspect(german.page, "health-phone");
  });

  await t.test(
    "a picture that stalls is reported, up to the moment its page is left",
    () => stalling,
  );

  await t.test(
    "bad and frequent reports are dropped, and control is still given back",
    async (t) => {
      const { say, heard } = await bareSocket(t, desk);
      const paused = async () => (await controlOf(desk)).paused;
      say({ type: "take-control" });
      await until("control", () => heard.some(({ view }) => view?.control.mode.type === "yours"));
      const good = {
        type: "report",
        route: "turn",
        inputs_ms: [],
        watched_ms: 1000,
        stalled_ms: 0,
      };
      Object.assign(good, { stalls: 0, packets: 0, packets_lost: 0 });
      const bad = [
        { route: "pigeon" },
        { first_frame_ms: -1 },
        { display_ms: 1e9 },
        { inputs_ms: Array(9).fill(1) },
        { stalled_ms: 1001 },
        { packets: 1e6 },
      ];
      for (const change of [...bad, ...Array(200).fill({})]) say({ ...good, ...change });
      say({ type: "give-back" });
      await until("the give-back", async () => !(await paused()));

      const { sum, text } = await desk.metrics();
      const dropped = (outcome) => sum("deskside_viewer_reports_total", { outcome });
      assert.deepEqual([dropped("invalid"), dropped("too-often")], [6, 186]);
      assert.equal(sum("deskside_viewer_watched_seconds_total", { route: "turn" }), 14);
      assert.ok(!text.includes("pigeon") && !heard.some(({ type }) => type === "problem"));
    },
  );
});
