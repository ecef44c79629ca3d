// An agent's conversation, its drafts, the decisions on them, and its Skills.

import { count, owns } from "./grammar.ts";

/** "File an invoice." becomes part of a sentence. "SAP" keeps its capitals. */
const asClause = (intent: string): string =>
  `${intent}`.replace(/^\p{Lu}(?=\p{Ll})/u, (first) => first.toLowerCase()).replace(/[.!]+$/, "");

export const conversation = {
  title: "Conversation",
  message: (agent: string) => `Message ${agent}`,
  nudge: "Nudge",
  nudgeHint: (agent: string) => `Ask ${agent} how it is getting on`,
  nudged: (agent: string) => `You nudged ${agent}.`,
  none: (agent: string) =>
    `Nothing has been said yet. Only you and ${agent} see this conversation, and its draft skills arrive here.`,
  notLoaded: "The conversation could not be loaded.",
  earlier: "Show earlier messages",
  you: "You",
  read: "Read",
  unread: "Not read yet",
  field: "Your message",
  fieldHint: "Enter sends, and Shift+Enter starts a new line.",
  send: "Send",
  watched: (intent: string) => `I watched you ${asClause(intent)}. Here is what I learned.`,
  cutShort: (intent: string, steps: number) =>
    `Recording of “${intent}” stopped before you finished, after ${count(steps, "step")}.`,
  open: "Open the demonstration",
};

export const draft = {
  kind: "Draft skill",
  eachTime: "I will need from you each time:",
  once: "I will need once:",
  nothing: "nothing",
  lock: "🔒",
  sites: "Sites:",
  worded: (model: string) => `Worded by ${model}`,
  steps: (steps: number) => `${count(steps, "step")} recorded`,
  secrets: (secrets: number) => `${count(secrets, "secret")} noted, never captured`,
  approve: (agent: string) => `Approve and add to ${agent}`,
  edit: "Edit first",
  discard: "Discard",
  added: (agent: string, title: string) => `Added to ${owns(agent)} skills as “${title}”.`,
  suffixed: (name: string) => `Another skill had that name, so this one is called ${name}.`,
  view: "View the skill",
  rejected: "Discarded — the demonstration is kept for 30 days if you want another draft.",
  expired: "Expired — nobody decided on this draft within 30 days.",
  superseded: "A newer draft took the place of this one.",
  decided: (person: string, when: string) => `Decided by ${person}, ${when}`,
};

export const decisions = {
  title: "My Decisions",
  lead: "What your agents are waiting for you to approve.",
  waiting: (pending: number) => `${pending} waiting`,
  none: {
    title: "Nothing is waiting for you",
    body: "Draft skills appear here, and actions that an agent needs your approval for.",
  },
  expires: (date: string) => `expires ${date}`,
  earlier: "Earlier",
};

export const skills = {
  title: "Skills",
  none: (agent: string) => ({
    title: `${agent} has no skills yet`,
    body: "Open its computer, choose Teach a task, and do the job once.",
  }),
  instructions: (lines: number) => count(lines, "instruction"),
  approved: (person: string, date: string) => `Approved by ${person}, ${date}`,
  shared: "Shared with the team",
  from: (agent: string) => `Shared by ${agent}`,
  actions: (name: string) => `Actions for ${name}`,
  share: { label: "Share with the team", hint: "Every agent of the organization gets it" },
  unshare: { label: "Stop sharing", hint: "Only this agent keeps it" },
  export: "Export SKILL.md",
  remove: {
    label: "Delete…",
    title: (title: string) => `Delete “${title}”?`,
    body: "Every agent that has this skill loses it. This cannot be undone.",
    submit: "Delete",
  },
};
