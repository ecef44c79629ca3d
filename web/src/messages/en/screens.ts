import type { BrowserState, ScreenKind } from "../../protocol.ts";
import { owns } from "./grammar.ts";

export const screens = {
  title: "Screen",
  hint: "A change closes the agent's windows and tabs, and ends any take-over. Its sign-ins and files are kept.",
  label: "Works on",
  notOffered: (kind: string, node: string) => `${kind} (not available on ${node})`,
  choices: {
    browser: "A browser of its own",
    desktop: "A desktop of its own",
    machine: "The computer's own screen",
    "own-browser": "The computer owner's browser",
  } satisfies Record<ScreenKind, string>,
  explained: {
    browser: "Viewers see one tab at a time. Secrets are masked in recordings.",
    desktop:
      "Its browser runs in a window, beside other programs. Recordings cannot mask secrets outside its pages, and it cannot be taught a task.",
    machine:
      "It shares the screen, mouse and keyboard with the person there, and waits while they work. Viewers see all of that screen, and recordings mask nothing.",
    "own-browser":
      "It uses that person's sign-ins. It and its viewers see only the tabs that it opens.",
  } satisfies Record<ScreenKind, string>,
  /** What the strip calls each. */
  names: {
    browser: "Browser only",
    desktop: "Whole desktop",
    machine: "Owner's screen",
    "own-browser": "Owner's browser",
  } satisfies Record<ScreenKind, string>,
  hints: (agent: string, node: string): Record<ScreenKind, string> => ({
    browser: `This is ${owns(agent)} own browser, not the whole desktop.`,
    desktop: `This is ${owns(agent)} own desktop, with every window on it.`,
    machine: `This is the real screen of ${node}, as the person there sees it.`,
    "own-browser": `This is a tab that ${agent} opened in the owner's browser on ${node}. Their other tabs are never shown.`,
  }),
  bar: {
    desktop: (agent: string) => `${owns(agent)} desktop`,
    machine: (node: string) => `The screen of ${node}`,
  },
  unmasked: {
    desktop: "Recordings cannot mask secrets outside the browser's pages.",
    machine: "Recordings cannot mask secrets on this screen.",
  },
  recorded: "This session is being recorded.",
  states: {
    desktop: {
      unstarted: "The desktop starts on first use.",
      starting: "The desktop is starting…",
      running: "The desktop is running.",
      asleep: "The desktop is asleep. Its files and sign-ins are kept.",
      failed: "The desktop does not start. Watch the computer to see why.",
    } satisfies Record<BrowserState, string>,
    shared: {
      unstarted: "It connects on first use.",
      starting: "Connecting…",
      running: "Connected.",
      asleep: "Disconnected while nobody uses it.",
      failed: "It cannot connect. Watch the computer to see why.",
    } satisfies Record<BrowserState, string>,
  },
  asleep: (agent: string) => `${owns(agent)} desktop is asleep`,
  detached: (agent: string) => `${agent} is not using this screen now`,
  failed: (node: string) => ({
    desktop: `The desktop did not start on ${node}`,
    machine: `The screen of ${node} cannot be shown`,
    "own-browser": `The owner's browser on ${node} cannot be reached`,
  }),
  consent: (node: string) =>
    `The browser on ${node} asks its owner first. Someone there must press Allow.`,
  unavailable: (node: string) => `${node} does not offer this agent's screen`,
  change: "Change its screen",
  restart: {
    action: "Restart",
    confirm: (agent: string) => `Restart ${owns(agent)} screen?`,
    warning:
      "Its windows and tabs close, and unsaved work in them is lost. If someone has control, this waits until they give it back.",
  },
  noTeaching: (agent: string) =>
    `Teaching needs ${owns(agent)} own browser, and this is a whole desktop. Steps are read from web pages, not from other programs.`,
};
