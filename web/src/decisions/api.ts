import { all, call } from "../api.ts";
import type { Decision, List } from "../protocol.ts";

export type Verdict = "approve" | "reject" | "revoke";

export const decision = (id: string) => call<Decision>("GET", `decisions/${id}`);
export const newest = () => call<List<Decision>>("GET", "decisions");
export const decide = (id: string, verdict: Verdict) =>
  call<Decision>("POST", `decisions/${id}/${verdict}`);

/** Each is told how many decisions wait, whenever a page has read them. */
export const counters = new Set<(pending: number) => void>();

export async function pending(): Promise<Decision[]> {
  const found = await all<Decision>("decisions?state=pending");
  for (const counter of counters) counter(found.length);
  return found;
}
