// An agent's journal, its approvals, its scripts and its saved logins.

import type { Destructive, LoginField, ToolCode } from "../../protocol.ts";
import { count } from "./grammar.ts";

export const journal = {
  title: "Journal",
  hint: "Each action with a tool, in order. Secret fields are masked in the pictures.",
  agentHint:
    "Its latest actions with tools, newest first. Secret fields are masked in the pictures.",
  none: "It has not acted with a tool yet.",
  action: "Action",
  place: (place: number, all: number, more: boolean) => `${place} of ${all}${more ? "+" : ""}`,
  previous: "Previous action",
  next: "Next action",
  more: "Show more",
  intent: "Its reason",
  tool: "Tool",
  given: "Arguments",
  page: "Page",
  class: "Class",
  when: "When",
  outcome: "Outcome",
  row: "Row and hash",
  moments: { before: "Before", after: "After" },
  frame: { before: "The page before the action", after: "The page after the action" },
  noFrame: "No picture",
  expired: "Its pictures were deleted when their time was up.",
  lost: (actions: number) =>
    `${count(actions, "action")} before this one could not be written down.`,
  codes: {
    BAD_ARGUMENTS: "Wrong arguments",
    NOT_ALLOWED: "Not allowed",
    PAUSED: "Paused",
    STOPPED: "Stopped",
    UNAVAILABLE: "Unavailable",
    BUSY: "Busy",
    NOT_FOUND: "Not found",
    OUTSIDE_ROOT: "Outside its files",
    TOO_LARGE: "Too large",
    TIMEOUT: "Timed out",
    FAILED: "Failed",
    FRAME_STALE: "Page had changed",
    ELEMENT_GONE: "Element gone",
    ELEMENT_MISMATCH: "Element changed",
    PERSON_ACTED: "A person had acted",
    DIALOG_OPEN: "Dialog open",
    CLASS_UNARMED: "Needed approval",
    ORIGIN_MISMATCH: "Wrong site",
  } satisfies Record<ToolCode, string>,
};

const ACTS: Record<Destructive, string> = {
  delete: "delete things",
  overwrite: "overwrite things",
  install: "install software",
  purchase: "make purchases",
  send: "send things",
  configure: "change settings",
};

export const arming = {
  kind: "Approval",
  list: "Approvals",
  wants: (agent: string, what: Destructive) => `${agent} asks to ${ACTS[what]}`,
  tried: "It tried",
  scope: (time: string) =>
    `Approving allows every action of this class for ${time}, not just this one.`,
  approve: (time: string) => `Allow for ${time}`,
  reject: "Refuse",
  armed: (agent: string, what: Destructive, until: string) =>
    `${agent} may ${ACTS[what]} until ${until}.`,
  revoke: "End now",
  over: (agent: string, what: Destructive, until: string) =>
    `${agent} was allowed to ${ACTS[what]} until ${until}.`,
  revoked: "Ended early",
  rejected: (agent: string, what: Destructive) => `${agent} was not allowed to ${ACTS[what]}.`,
  expired: (agent: string, what: Destructive) =>
    `${agent} asked to ${ACTS[what]}, and nobody decided in time.`,
};

export const scripts = {
  title: "Scripts",
  hint: "A replay repeats a run's actions, and stops at the first that no longer fits. It needs its own approvals.",
  none: "Save a run that succeeded as a script, from its receipt.",
  save: "Save as a script",
  name: "Name",
  steps: (steps: number) => count(steps, "step"),
  from: "The run it came from",
  replay: "Replay",
  actions: (name: string) => `Actions for ${name}`,
  remove: {
    label: "Delete…",
    title: (name: string) => `Delete “${name}”?`,
    body: "Its run and the journal stay.",
    submit: "Delete",
  },
  running: (done: number, steps: number) => `Replaying: ${done} of ${count(steps, "step")} done`,
  succeeded: (steps: number) =>
    `The replay did ${steps === 1 ? "its step" : `all ${steps} steps`}.`,
  stopped: (step: number, steps: number) => `The replay stopped at step ${step} of ${steps}`,
  arm: (what: string) => `Allow for a while: ${what}`,
  armHint: "It allows the agent every action of this class for a limited time, not just this one.",
  again: "Replay from the start",
};

export const logins = {
  title: "Saved logins",
  hint: (agent: string) =>
    `${agent} can have these typed into their own site, and never sees them. Nor can you read them back.`,
  none: "There are no saved logins.",
  add: "Add a login",
  name: "Name",
  nameHint: "The agent asks for it by this name.",
  origin: "Site",
  originHint: "Such as https://example.com. No other site gets its values.",
  fields: { username: "Username", password: "Password", code: "One-time codes" } satisfies Record<
    LoginField,
    string
  >,
  codeHint: "The authenticator's setup key, or its otpauth:// address.",
  keep: "An empty field keeps its value, unless you change the site.",
  kept: "Saved",
  drop: (field: string) => `Remove: ${field}`,
  used: (when: string) => `last used ${when}`,
  unused: "never used",
  actions: (name: string) => `Actions for ${name}`,
  edit: "Change…",
  editTitle: (name: string) => `Change “${name}”`,
  remove: {
    label: "Delete…",
    title: (name: string) => `Delete “${name}”?`,
    body: "Its values are gone for good. Where the browser is signed in, it stays so.",
    submit: "Delete",
  },
};
