import type { Channel } from "./protocol.ts";

export const SETTINGS_TABS = ["account", "people", "nodes", "notifications", "health"] as const;

export type SettingsTab = (typeof SETTINGS_TABS)[number];

export const paths = {
  agents: "/",
  activity: (query?: URLSearchParams) => `/activity?${query ?? ""}`.replace(/\?$/, ""),
  agent: (id: string) => `/agents/${id}`,
  computer: (id: string) => `/agents/${id}/computer`,
  agentTab: (id: string, tab: "tools" | "journal" | "skills" | "capabilities" | "settings") =>
    `/agents/${id}/${tab}`,
  conversation: (agent: string) => `/agents/${agent}#conversation`,
  skill: (agent: string, id: string) => `/agents/${agent}/skills#${id}`,
  decisions: "/decisions",
  demonstration: (id: string) => `/demonstrations/${id}`,
  runs: "/runs",
  run: (id: string) => `/runs/${id}`,
  recordings: (only?: { agent: string } | { session: string }) =>
    only ? `/recordings?${new URLSearchParams(only)}` : "/recordings",
  recording: (id: string, run?: string) => `/recordings/${id}${run ? `?run=${run}` : ""}`,
  screen: (agent: string, node: string, channel?: Channel) =>
    `/agents/${agent}/computer?${new URLSearchParams({ node, ...(channel && { channel }) })}`,
  settings: (tab: SettingsTab) => `/settings/${tab}`,
  addComputer: "/settings/nodes?add",
  task: (id: string) => `/tasks/${id}`,
  signIn: (next: string) => `/sign-in?${new URLSearchParams({ next })}`,
};

function parse(text: string, base?: string): URL | null {
  try {
    return new URL(text, base);
  } catch {
    return null;
  }
}

/** Where a link to an agent's `text` may lead, or null unless it is an http(s) address. */
export function webAddress(text: string): string | null {
  const url = parse(text);
  return url?.protocol === "http:" || url?.protocol === "https:" ? url.href : null;
}

/** Where to go after signing in: `next` if it is on this server, or else the first page. */
export function afterSignIn(next: string | null, origin: string): string {
  const url = parse(next ?? paths.agents, origin);
  return url?.href.startsWith(`${origin}/`) ? url.href : origin + paths.agents;
}

/** People paste a token or a whole sign-in link. */
export function tokenIn(pasted: string): string {
  return parse(pasted.trim())?.searchParams.get("token") ?? pasted.trim();
}
