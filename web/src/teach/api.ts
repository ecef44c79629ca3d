import { all, call } from "../api.ts";
import type { Demonstration, Step } from "../protocol.ts";

export const MAX_STEPS = 200;
export const INTENT_CHARS = { least: 3, most: 120 };

export const charsIn = (intent: string): number => [...intent.trim()].length;

export const isIntent = (intent: string): boolean =>
  charsIn(intent) >= INTENT_CHARS.least && charsIn(intent) <= INTENT_CHARS.most;

export const demonstration = (id: string) => call<Demonstration>("GET", `demonstrations/${id}`);
export const fromSession = (body: { session_id: string; intent: string }) =>
  call<Demonstration>("POST", "demonstrations", body);
export const redraft = (id: string, body: { omit?: number[] } = {}) =>
  call<unknown>("POST", `demonstrations/${id}/draft`, body);
export const discard = (id: string) => call<unknown>("POST", `demonstrations/${id}/discard`);
export const thumbnail = (id: string, step: number): string =>
  `/api/v1/demonstrations/${id}/thumbnails/${step}`;
export const ofAgent = (agent: string) => all<Demonstration>(`demonstrations?agent_id=${agent}`);

/** As the server judges it: opening the first page, scrolling and waiting make no Skill. */
export const hasActs = (steps: Step[]): boolean =>
  steps.some(({ kind }, place) =>
    kind === "navigate" ? place > 0 : kind !== "scroll" && kind !== "wait",
  );
