// The API, the settings and the metrics may grow, but lose nothing. `UPDATE=1` notes what is new.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { test } from "node:test";
import { serve } from "./support/fleet.mjs";
import { up } from "./support/index.mjs";
import { apiFacts, losses, metricFacts, settingFacts } from "./support/interface.mjs";
import { mcpAgent } from "./support/mcp.mjs";
import { parseMetrics } from "./support/metrics.mjs";
import { postgres } from "./support/postgres.mjs";
import { ask, authority } from "./support/tls.mjs";

const PROMISED = new URL("fixtures/interface.txt", import.meta.url);

test("the OpenAPI document, the settings and the metrics have lost nothing", async (t) => {
  const desk = await up(t);
  // Its counter appears with the first call.
  await (await mcpAgent(t, desk)).call("browser_snapshot");
  // Others exist only with Postgres, or with TLS.
  const [database, { ca, issue }] = [await postgres(t), await authority(t)];
  const other = await serve(t, { settings: { database_url: database.url, ...issue("server") } });
  const headers = { authorization: `Bearer ${other.token}` };
  const scraped = await ask(`${other.url}/metrics`, { ca, headers });
  const metrics = parseMetrics((await desk.metrics()).text + scraped.body);
  const api = await desk.api("openapi.json");
  const settings = await readFile(new URL("../docs/settings.md", import.meta.url), "utf8");
  const factsOf = (parts) => [
    ...apiFacts(parts.api ?? api),
    ...settingFacts(parts.settings ?? settings),
    ...metricFacts(parts.metrics ?? metrics),
  ];
  const now = factsOf({});
  const promised = (await readFile(PROMISED, "utf8")).split(/\r?\n/).filter(Boolean);
  assert.deepEqual(losses(promised, now), []);
  if (process.env.UPDATE) await writeFile(PROMISED, `${[...new Set(now)].sort().join("\n")}\n`);

  await t.test("each kind of loss is noticed, and an addition is not one", () => {
    const lostBy = (change) => {
      const changed = structuredClone(api);
      change(changed.components.schemas, changed.paths);
      return losses(now, factsOf({ api: changed })).join("\n");
    };
    const runs = "/api/v1/runs";
    const login = ({ NewLogin }) => NewLogin;
    for (const [change, words] of [
      [(_, paths) => delete paths[runs], /^gone: GET \/api\/v1\/runs is /],
      [(_, paths) => paths[runs].get.parameters.pop(), /^gone: GET \/api\/v1\/runs query /],
      [({ Run }) => delete Run.properties.state, /^gone: Run has state/],
      [({ Run }) => Run.required.pop(), /^gone: Run always has /],
      [({ ProblemCode }) => ProblemCode.enum.pop(), /^gone: ProblemCode can be /],
      [(schemas) => login(schemas).required.push("password"), /^new: .* needs password$/],
      [(schemas) => login(schemas).required.pop(), /^$/],
      [({ Run }) => Object.assign(Run.properties, { more: { type: "string" } }), /^$/],
    ]) {
      assert.match(lostBy(change), words);
    }
    const renamed = {
      settings: settings.replace("| `listen` |", "| `bind` |"),
      metrics: parseMetrics(metrics.text.replace(/\bdeskside_sessions\b/g, "deskside_views")),
    };
    assert.deepEqual(losses(now, factsOf(renamed)), [
      "gone: setting listen",
      "gone: metric deskside_sessions is a gauge",
    ]);
  });
});
