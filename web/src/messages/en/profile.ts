import { owns } from "./grammar.ts";

const sites = (count: number): string => (count === 1 ? "1 site" : `${count} sites`);

export const profile = {
  title: "Own logins and files",
  own: (agent: string, node: string): string => `${agent} has its own browser profile on ${node}.`,
  isolation: {
    full: "No other agent can read its cookies, sessions or files.",
    partial:
      "This computer's sandbox is only partial. Another agent cannot open these files directly, " +
      "but it sees which commands run, and may reach the computer's services.",
    none: "This computer has no sandbox, so another agent's shell could read its cookies and files.",
  },
  remedy: ["Run", "on that computer to see why."],
  measuring: "Measuring…",
  created: "Created",
  lastUsed: "Last used",
  signedIn: "Signed in to",
  disk: "Disk used",
  lastReset: "Last reset",
  notYet: "not yet",
  never: "never",
  justNow: "just now",
  uncounted: "counted when its browser next starts",
  sites,
  reset: "Reset this agent's logins and files",
  mayNotReset: "Only those who may control this computer can reset it.",
  wasReset: "Its logins and files here were deleted.",
  working: (agent: string): string =>
    `${agent} is working on this computer right now. Pause it or wait for the run to finish.`,
  confirm: {
    title: (agent: string, node: string): string =>
      `Reset ${owns(agent)} logins and files on ${node}?`,
    loses: (agent: string, count: number | null): string =>
      `${agent} will be signed out of ${count ? sites(count) : "every site"} and its downloads there are deleted.`,
    final: "No other agent on this computer is touched. This cannot be undone.",
    name: "Type the agent's name to confirm:",
    submit: "Reset",
  },
};
