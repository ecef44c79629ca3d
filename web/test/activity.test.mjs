import assert from "node:assert/strict";
import { test } from "node:test";
import { source } from "./source.mjs";

process.env.TZ = "Asia/Kolkata";
const { duration } = await source("format.ts");
const { filtersFrom, localTime } = await source("activity/query.ts");

test("a span's duration is given in its two largest units", () => {
  const spans = [999, 1000, 60_000, 252_900, 3_600_000, 3_725_000].map(duration);
  assert.deepEqual(spans, ["under 1s", "1s", "1m", "4m 12s", "1h", "1h 2m"]);
});

test("the time filters show in local time, and go into the address as instants", () => {
  assert.equal(localTime("from", "2026-01-31"), "2026-01-31T05:30");
  assert.equal(localTime("to", "2026-01-31"), "2026-02-01T05:30");
  assert.equal(localTime("to", "2026-01-31T02:00:00 02:00"), "2026-01-31T05:30");
  assert.equal(localTime("to", "soon"), "");

  const before = new URLSearchParams({ from: "2026-01-31T00:00:42Z", to: "2026-03-01" });
  const fields = new URLSearchParams({
    kind: "",
    from: "2026-01-31T05:30",
    to: "2026-02-01T06:30",
  });
  assert.deepEqual(Object.fromEntries(filtersFrom(fields, before)), {
    from: "2026-01-31T00:00:42Z",
    to: "2026-02-01T01:00:00.000Z",
  });
});
