// Runs, their receipts, and recordings.

import type { Channel, NotRecorded, RecordingState } from "../../protocol.ts";
import { count } from "./grammar.ts";

export const runs = {
  title: "Runs",
  lead: "What the agents worked on, newest first. Each run has a receipt.",
  none: {
    title: "There are no runs yet",
    body: "An agent reports its runs through the API. Drafting a skill is a run too.",
  },
  kind: "Run",
  receipt: "Receipt",
  recorded: "Recorded",
  cost: "Cost",
  free: "No model, no cost",
  tokens: (read: string, written: string) => `${read} tokens in, ${written} out`,
  computer: "Computer",
  unwatched: "Nobody opened the agent's computer during it.",
  notRecorded: "This run was not recorded.",
  sessionNotRecorded: "This session was not recorded.",
  because: (reason: string) => `Reason: ${reason}.`,
  length: (duration: string) => `recorded ${duration}`,
  takeOvers: (times: number, people: string) => `${count(times, "take-over")} by ${people}`,
  watchedBy: (person: string) => `watched by ${person}`,
  makeSkill: "Make a skill from this run",
  anyAgent: "Any agent",
};

export const recordings = {
  title: "Recordings",
  lead: "Each take-over and each demonstration is recorded, with secret fields in web pages masked.",
  none: {
    title: "There are no recordings",
    body: "Take over an agent's computer, and the recording appears here.",
  },
  ofSession: "Recordings of this session",
  oneSession: "Only one session's are shown.",
  all: "Show all",
  kind: "Recording",
  heading: (agent: string, node: string) => `${agent} @ ${node}`,
  channels: { screen: "screen", terminal: "terminal" } satisfies Record<Channel, string>,
  states: {
    recording: "Still recording",
    saved: "Saved",
    failed: "Not recorded",
    expired: "Deleted",
  } satisfies Record<RecordingState, string>,
  reasons: {
    watching: "watching sessions are not recorded on this computer",
    "storage-unavailable": "storage was unavailable",
    "size-limit": "the session's recording reached its size limit",
    "time-limit": "the session's recording reached its time limit",
    interrupted: "the recording was interrupted",
    expired: "the recording was deleted when its time was up",
  } satisfies Record<NotRecorded, string>,
  endsEarly: (reason: string) => `It ends early: ${reason}.`,
  nothingYet: "There is nothing to play yet.",
  watch: "Watch the recording",
  download: "Download",
  makeSkill: "Make a skill from this recording",
  intent: "What does it show?",
  draft: "Draft the skill",

  player: "Player",
  play: "Play",
  pause: "Pause",
  position: "Position",
  spoken: (at: string, length: string) => `${at} of ${length}`,
  speed: "Speed",
  span: (person: string, from: string, to: string) => `${person} in control ${from} – ${to}`,
  unplayable: "The recording could not be played here. Reload the page, or download it.",

  on: "REC",
  onHint: "This session is being recorded. Secret fields are masked.",
  stopped: {
    watching: "Not being recorded",
    "storage-unavailable": "Not being recorded — storage is unavailable",
    "size-limit": "Not being recorded — the size limit was reached",
    "time-limit": "Not being recorded — the time limit was reached",
    interrupted: "Not being recorded — the recording was interrupted",
    expired: "Not being recorded",
  } satisfies Record<NotRecorded, string>,

  settings: {
    label: "Recording…",
    title: (node: string) => `Recording on ${node}`,
    always: "Take-overs and demonstrations are always recorded.",
    watching: "Also record sessions that only watch",
    notOwner: "Only the computer's owner can change this.",
    days: "Days to keep recordings",
    daysHint: "From 1 to 90. It also applies to the recordings that exist.",
    watchingIs: (on: boolean) => `Watching is ${on ? "recorded" : "not recorded"}`,
    kept: (days: number) => `Recordings are kept for ${count(days, "day")}`,
  },
};
