import type { Hint, Policy, ReleaseReason } from "../../protocol.ts";
import { owns } from "./grammar.ts";

export const control = {
  take: "Take over",
  giveBack: "Give back control",
  note: (agent: string) => `Note for ${agent}`,
  noteHint: (agent: string) => `Note for ${agent} (optional)`,
  limit: "Raw CDP is for agents you trust not to spy: a script planted earlier keeps running.",
  limitInFull:
    "While you have control the agent can neither act nor see. But a script that it put in the page earlier keeps running, and afterwards it has the page and its cookies as you left them.",
  denied: {
    owner: "Only the owner of this computer can take control.",
    admins: "Only the owner of this computer and organization admins can take control.",
    members: "Only members of this organization can take control.",
  } satisfies Record<Policy, string>,
  taking: (agent: string) => `Taking control — pausing ${agent}…`,
  yours: (agent: string) => `You have control — ${owns(agent)} input is paused.`,
  other: (person: string | null, agent: string) =>
    `Watching — ${person ?? "another page of yours"} has control, and ${agent} is paused.`,
  cutOff: "Not in control — the connection dropped.",
  endsIn: (time: string) => `Control ends in ${time}.`,
  timerHint: (minutes: number) =>
    `A single stretch of control lasts at most ${minutes === 60 ? "an hour" : `${minutes} minutes`}. You can extend it once.`,
  extend: "Extend",
  extendHint: "Starts the timer again. This works once.",
  handedOver: "Control was handed over.",
  noAnswer: "The server did not answer. Try again.",
  inputLost: "Some of your input did not reach the computer. Check the page before you go on.",
  ownClipboard: "Your clipboard is not forwarded. To paste from it, use Type text…",
  sink: "The computer's keyboard. You have control. Press Escape twice to give it back.",
  hint: {
    watching: "Watching. Take over to use your mouse and keyboard.",
    touchOnly: "Taking over needs a mouse and a keyboard.",
    inControl: "Press Esc twice to give control back.",
    temporary: "This tab is in a temporary context: a sign-in here will not be kept.",
    asked: (agent: string, reason: string) => `${agent} asked: ${reason}`,
  },
  hints: {
    passkey:
      "The site asked for a passkey, which cannot be used here. Pick another way to sign in.",
    "address-refused": "That address cannot be opened. Use one that starts with http or https.",
    "text-too-long": "That text is too long to send. The most is 4,096 bytes at a time.",
  } satisfies Record<Hint, string>,
};

const why = (yours: boolean): Partial<Record<ReleaseReason, string>> => ({
  idle: "There was no input for a while.",
  disconnected: yours ? "Your connection dropped." : "The controller's connection dropped.",
  ceiling: "It reached its time limit.",
  revoked: "The permission to control this computer was withdrawn.",
  "session-ended": "The session ended.",
});

export const cards = {
  idle: (time: string) => `Giving control back in ${time}`,
  idleSpoken: "Control is about to go back to the agent. Press any key to keep it.",
  waiting: (agent: string, since: string) => `${agent} has been waiting since ${since}.`,
  keep: "Keep control",
  giveBack: "Give back",
  lastCall: (agent: string, canExtend: boolean) => ({
    title: "Less than a minute of control is left",
    body: canExtend ? "Extend it below if you need longer." : `Then it goes back to ${agent}.`,
  }),
  held: (person: string, since: string) => ({
    title: `${person} has had control since ${since}.`,
    body: `You can watch. Ask for control and ${person} will be prompted.`,
  }),
  request: "Request control",
  keepWatching: "Keep watching",
  asked: (person: string) => `Waiting for ${person} to answer.`,
  cancel: "Cancel request",
  asking: (person: string, node: string) => `${person} is asking for control of ${node}.`,
  declines: (time: string) => `Declines on its own in ${time}.`,
  handOver: "Hand over",
  "request-declined": (person: string) => `${person} kept control. You still have watching access.`,
  "request-unanswered": (person: string) =>
    `${person} did not answer. You still have watching access.`,
  released: (agent: string, reason: ReleaseReason, yours: boolean) => ({
    title: "Control was released automatically",
    body: `${why(yours)[reason] ?? ""} ${agent} is no longer paused.`,
  }),
  cutOff: (agent: string, back: boolean) => ({
    title: "The connection dropped while you had control",
    body: `${agent} stays paused for up to 30 seconds. ${back ? "Press T to carry on." : "Nothing that you type is sent."}`,
  }),
};

export const ask = {
  title: (agent: string) => `${agent} needs you to take over`,
  badge: "Needs you",
  /** Leads the title, so that it shows in a narrow browser tab. */
  flagged: (title: string) => `Needs you · ${title}`,
  take: "Take control",
  dismiss: "Dismiss",
  dismissHint: (agent: string) => `Tells ${agent} that nobody is coming.`,
  open: "Go to the computer",
};

export const toolbar = {
  back: "Back",
  forward: "Forward",
  reload: "Reload",
  address: "Address",
  addressHint: "Type an address",
  tabs: "Tabs",
  newTab: "New tab",
  blank: "Blank page",
  closeTab: (title: string) => `Close tab ${title}`,
};

export const typeText = {
  open: "Type text…",
  title: "Type on the computer",
  help: "Paste a password or other text. It is typed where the cursor is, and is not kept.",
  field: "Text",
  submit: "Type",
};

export const prompts = {
  ok: "OK",
  cancel: "Cancel",
  says: (origin: string) => `${origin && origin !== "null" ? origin : "This page"} says`,
  answer: "Answer",
  watcher: "The page is waiting. Only the agent, or the person in control, can answer.",
  leaveTitle: "Leave this page?",
  leaveBody: "Changes that were made may not be saved.",
  leave: "Leave",
  stay: "Stay",
  choices: "Choices",
  suggestions: "Suggestions",
  pick: {
    date: "Pick a date",
    time: "Pick a time",
    "datetime-local": "Pick a date and time",
    month: "Pick a month",
    week: "Pick a week",
    color: "Pick a colour",
  },
  value: "Value",
  set: "Set",
  chooseFile: "Choose a file",
  choose: "Choose",
  filesHelp: "These are the agent's files. Nothing is uploaded from your computer.",
  noFiles: "The agent has no files yet. What its browser downloads is listed here.",
  moreFiles: "Only the newest files are listed.",
  signInTo: (origin: string) => `Sign in to ${origin}`,
  realm: (realm: string) => `The site says: ${realm}`,
  username: "Username",
  password: "Password",
  signIn: "Sign in",
};
