// Teaching: the dialog, the strip, and a demonstration's review.

import type { CutShort, DemonstrationState, Redaction, StepKind } from "../../protocol.ts";
import { count, owns } from "./grammar.ts";

export const teach = {
  open: "Teach a task",
  title: (agent: string) => `Teach ${agent} a task`,
  how: (agent: string, node: string) =>
    `Do the task once while ${agent} watches. When you press Start, ${owns(agent)} own browser comes to the front on ${node} — demonstrate in that browser, because that is what gets recorded.`,
  captured: "Clicks and typed values are captured. Passwords and one-time codes never are.",
  afterwards: (agent: string) =>
    `When you finish, ${agent} studies the recording and replies in your conversation with a draft skill for you to approve.`,
  intent: "What are you about to show?",
  used: (chars: number) => `3–120 characters. ${chars} used.`,
  byModel: (agent: string) =>
    `Synthesising the draft uses ${owns(agent)} model and appears in Runs like any other run.`,
  model: (name: string) => `The model is ${name}.`,
  byRules:
    "Synthesising the draft uses no model, since none is set up, and appears in Runs like any other run.",
  start: "Start recording",
  guard: (agent: string) =>
    `Take control of the computer first — a recording of ${agent} working is not a demonstration.`,
  take: "Take control",
  noBrowser: (agent: string) =>
    `Teaching needs ${owns(agent)} own browser, and this computer has none.`,

  label: "Your demonstration",
  recording: "RECORDING",
  paused: "PAUSED",
  quoted: (words: string) => `“${words}”`,
  step: (step: number, most: number) => `Step ${step} of ${most}`,
  promise: "Recording your demonstration — passwords and one-time codes are never captured.",
  whilePaused: "What you do now is kept out of the demonstration. The screen recording goes on.",
  skipped: (agent: string) => `🔒 Secret skipped — ${agent} will ask you for this when it runs.`,
  pause: "Pause",
  resume: "Resume",
  discard: "Discard",
  finish: "Finish",
  cutShort: {
    limit: "Recording stopped — that is as long as a demonstration can be.",
    "control-ended": "Recording stopped — control ended before you finished.",
    lost: "The steps never arrived from the computer. Show the task again.",
  } satisfies Record<CutShort, string>,
  useIt: "Use what I have",
  studying: (agent: string) => `${agent} is studying your demonstration…`,
  steps: (steps: number) => count(steps, "step"),
  secrets: (secrets: number) => `${count(secrets, "secret")} noted`,
  usually: "usually under a minute",
  drafted: (agent: string) => `${agent} has a draft skill for you.`,
  read: "Read the draft",
  empty: "I saw nothing to repeat: no click, key or new address. Show me the task again.",
  failed: "I could not turn that into a skill. The recording is saved; ask me to try again.",
};

export const review = {
  kind: "Demonstration",
  named: (intent: string) => `Demonstration “${intent}”`,
  recording: "Recording of the session",
  draftingRun: "Drafting run and its cost",
  list: "Demonstrations",
  listHint: "One that did not become a skill is kept for 30 days.",
  recorded: (when: string) => `Recorded ${when}`,
  keptUntil: (date: string) => `Kept until ${date}`,
  steps: "Steps",
  noSteps: "It has no steps.",
  notYet: "The steps have not come from the computer yet.",
  kinds: {
    navigate: "Open",
    click: "Click",
    type: "Type",
    press: "Press",
    scroll: "Scroll",
    select: "Choose",
    upload: "Upload",
    wait: "Wait",
  } satisfies Record<StepKind, string>,
  /** The fixed values of a scroll, and of a click on a checkbox. */
  values: {
    up: "up",
    down: "down",
    left: "left",
    right: "right",
    checked: "checked",
    unchecked: "unchecked",
  } as Record<string, string>,
  secret: "🔒 secret, not captured",
  redactions: {
    credential: "",
    pasted: "Pasted text is never captured.",
    scanner: "It looked like a key, a token or a card number, or held another secret.",
  } satisfies Record<Redaction, string>,
  scrubbed: "A secret was taken out of this step's address or name.",
  tab: (number: number) => `In tab ${number}`,
  picture: (step: number) => `The page at step ${step}`,
  remove: "Remove",
  removeStep: (step: number) => `Remove step ${step}`,
  restore: "Restore",
  restoreStep: (step: number) => `Restore step ${step}`,
  hint: "Remove a step to keep it out of the skill.",
  noneLeft: "A skill needs at least one step that does something.",
  outdated: "This draft does not have your changes yet. Re-draft the skill first.",
  redraft: "Re-draft the skill",
  erase: {
    label: "Delete the steps…",
    title: "Delete this demonstration's steps?",
    body: "What was typed in them and their pictures go at once, and a draft that waits is discarded. The session's recording stays.",
    submit: "Delete",
  },
  states: {
    recording: "Recording",
    captured: "Captured",
    synthesising: "Being studied",
    "synthesis-failed": "No draft",
    drafted: "Drafted",
    adopted: "Approved",
    discarded: "Discarded",
    expired: "Expired",
  } satisfies Record<DemonstrationState, string>,
};
