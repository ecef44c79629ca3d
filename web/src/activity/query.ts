// The page's address holds its filters, under the API's own names.

import { paths } from "../addresses.ts";

export const FILTERS = ["kind", "person", "agent", "node", "session", "from", "to"] as const;
export type Filter = (typeof FILTERS)[number];

const DAY_MS = 86_400_000;

/** The filters that are set, without a cursor or anything else. */
export function filtersIn(query: URLSearchParams): URLSearchParams {
  const pairs = FILTERS.map((name) => [name, query.get(name)?.trim() ?? ""]);
  return new URLSearchParams(pairs.filter(([, value]) => value));
}

export const withParameter = (
  query: URLSearchParams,
  name: string,
  value: string,
): URLSearchParams => new URLSearchParams([...query, [name, value]]);

export const sessionAddress = (session: string): string =>
  paths.activity(new URLSearchParams({ session }));

/** Ids start with the time that they were made, so their ends tell them apart. */
export const shortId = (id: string): string => id.slice(-6);

/** A bound as a `datetime-local` field shows it. A bare day is read as the API reads it. */
export function localTime(name: "from" | "to", given: string): string {
  const wholeDay = name === "to" && /^\d{4}-\d\d-\d\d$/.test(given);
  const instant = Date.parse(given.replace(/(T.*) /, "$1+")) + (wholeDay ? DAY_MS : 0);
  if (Number.isNaN(instant)) return "";
  const offsetMs = new Date(instant).getTimezoneOffset() * 60_000;
  return new Date(instant - offsetMs).toISOString().slice(0, "2026-01-31T09:30".length);
}

/** What a form's fields ask for. A time that was left alone keeps its seconds. */
export function filtersFrom(fields: URLSearchParams, before: URLSearchParams): URLSearchParams {
  const filters = filtersIn(fields);
  for (const name of ["from", "to"] as const) {
    const [local, old] = [filters.get(name), before.get(name) ?? ""];
    if (!local) continue;
    filters.set(name, local === localTime(name, old) ? old : new Date(local).toISOString());
  }
  return filters;
}
