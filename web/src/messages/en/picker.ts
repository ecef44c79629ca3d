// Choosing a computer, and why one cannot be watched.

import type { Explanation } from "../../messages.ts";
import type { Unwatchable } from "../../protocol.ts";
import { owns } from "./grammar.ts";

export const picker = {
  title: "Choose a computer",
  another: "Pick another computer",
  note: (agent: string) => `Watching a computer does not change where ${owns(agent)} work runs.`,
  pinned: (agent: string, node: string) => `${agent} is pinned to ${node}.`,
  unpinned: (agent: string) => `${agent} is not pinned to a computer.`,
  /** Before the link, the link, and after it. */
  change: (agent: string): [string, string, string] => [
    "Change that on ",
    `${owns(agent)} Capabilities tab`,
    ".",
  ],
  pinnedTo: (agent: string) => `Pinned to ${agent}`,
  none: "There is no computer that you may watch.",
  notYours: "You may not watch it",
  reasons: {
    offline: "Offline",
    paused: "Paused — not available",
    disabled: "Disabled — not available",
    draining: "Draining — not available",
    "no-display": "No display session",
    "no-browser": "No browser found",
    "no-terminal": "No terminal",
    "not-attended": "Live view is switched off",
    "cluster-node": "Cluster node — read only",
  } satisfies Record<Unwatchable, string>,
};

export const unwatchable = {
  /** For the status line, and for a channel that cannot be chosen. */
  briefly: {
    offline: "This computer is offline",
    paused: "This computer is paused",
    disabled: "This computer is disabled",
    draining: "This computer is draining",
    "no-display": "This computer has no display session",
    "no-browser": "No browser found on this computer",
    "no-terminal": "This computer cannot serve a shell",
    "not-attended": "Live view is switched off on this computer",
    "cluster-node": "This computer is a cluster node",
  } satisfies Record<Unwatchable, string>,
  inFull: (agent: string, node: string): Record<Unwatchable, Explanation> => ({
    offline: {
      title: `${node} is offline`,
      body: "Start Deskside on that machine to bring it back.",
    },
    paused: {
      title: `${node} is paused`,
      body: "It takes no live views until it is resumed, under Settings.",
    },
    disabled: {
      title: `${node} is disabled`,
      body: "It takes no live views until it is enabled again, under Settings.",
    },
    draining: {
      title: `${node} is draining`,
      body: "It is finishing what it has, and takes no new live views.",
    },
    "no-display": {
      title: `${node} has no display session`,
      body: `${agent} needs a display on a machine before you can watch it work. Start a desktop session there, then start the node from within it.`,
    },
    "no-browser": {
      title: `No browser found on ${node}`,
      body: `${agent} needs its own browser on a machine before you can watch it work. Install Chrome, Edge or Chromium there, or point the node at one you already have.`,
    },
    "no-terminal": {
      title: `${node} cannot serve a shell`,
      body: "Run deskside doctor on that machine to see why it has no terminal.",
    },
    "not-attended": {
      title: `Live view is switched off on ${node}`,
      body: "Run this on that machine to turn it on:",
    },
    "cluster-node": {
      title: `${node} is a cluster node`,
      body: "Cluster nodes are listed, but cannot be watched.",
    },
  }),
  lastHeard: (ago: string, when: string) => `Last heard from ${ago} (${when}).`,
  command: "Command",
  perhapsUnattended: "If live view is switched off on that machine, run this to turn it on:",
  watchInstead: { screen: "Watch the screen instead", terminal: "Watch the terminal instead" },
  manage: "Manage computers",
  forbidden: {
    title: "You may not watch this computer",
    body: "Its owner decides who may. Ask them to widen its watch policy.",
  },
  fleetStopped: {
    title: "Live views are closed",
    body: "An owner or admin can lift the stop, on the Agents page.",
  },
  asleep: (agent: string): Explanation => ({
    title: `${owns(agent)} browser is asleep`,
    body: `It stopped while nobody was using it. Its logins and files are kept, and it also wakes when ${agent} needs it.`,
  }),
  wake: "Wake",
  noSocket: {
    title: "The WebSocket did not open",
    body: "The server answers, but its WebSocket is blocked. Have the proxy in front of Deskside pass WebSocket upgrades.",
  },
  socketSlow: "The server answers, but its WebSocket has not opened. A proxy may be holding it.",
};

export const noComputer = {
  title: (agent: string) => `${agent} does not have a computer yet`,
  body: "Agents work on machines you own. Add one and you can watch it, take over when a step needs you, and teach it how you do things.",
  steps: ["Get a one-time code here.", "Run the command that comes with it on that machine."],
  unpinned: (agent: string) =>
    `Choose where ${owns(agent)} work runs, or watch a computer without pinning it.`,
  askAdmin: "An owner or admin of your organization can give it one.",
  add: "Add a computer",
  pin: "Pin to a computer",
  how: "How this works",
  explained: [
    "A computer is a machine of yours that runs Deskside. It dials out to this server, so it needs no public address and no open port.",
    "Each agent gets a browser profile and a folder of files there, apart from every other agent's.",
    "At first only the person who added a computer may watch it or take over. They can let others in, and every watch and take-over is listed under Activity.",
  ],
};
