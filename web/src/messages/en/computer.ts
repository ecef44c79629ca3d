import type { Explanation } from "../../messages.ts";
import type { Channel, CloseReason, Quality, Restarted } from "../../protocol.ts";
import { owns } from "./grammar.ts";

const views = (count: number): string => (count === 1 ? "1 live view" : `${count} live views`);

export const quality: Record<Quality, string> = {
  sharp: "Sharp",
  smooth: "Smooth",
  steady: "Steady",
};

export const qualityHints = {
  sharp: "The most detail",
  smooth: "The most fluid motion",
  steady: "For a slow connection",
} satisfies Record<Quality, string>;

export const computer = {
  title: (agent: string) => `${owns(agent)} computer`,
  unknownNode: "this computer",
  noNode: "no computer",
  stage: (agent: string, node: string, inControl: boolean) =>
    `Live view of ${owns(agent)} computer ${node}. ${inControl ? "In control" : "Watching"}.`,
  watermark: (brand: string, agent: string, node: string) =>
    `${brand} · LIVE VIEW · ${agent} @ ${node}`,
  brief: "BRIEF",
  untitled: "Untitled page",
  watching: (agent: string) => `Watching — ${agent} keeps working.`,
  watchingShell: (node: string, canType: boolean) =>
    `Watching — this shell is on ${node}.${canType ? " Take over to type." : ""}`,
  notWatching: "Not watching.",
  stale: "The picture is stale; the work is not.",
  free: "Watching spends no model tokens and no credits.",
  lowered: (active: Quality, chosen: Quality) =>
    `Lowered to ${quality[active]} — the connection is slow. It will go back to ${quality[chosen]} on its own.`,
};

export const strip = {
  label: "Whose computer this is",
  clock: (time: string) => `${time} local`,
  noClock: "—:—:—",
  staleClock: "(stale)",
  staleClockHint: (node: string) => `${node} has not reported its time lately.`,
  channels: { screen: "Screen", terminal: "Terminal" } satisfies Record<Channel, string>,
  noQuality: "—",
  readOnly: "read-only",
  readOnlyHint: "Nothing that you type reaches this shell until you take over.",
  lowered: (active: Quality) => `Lowered to ${quality[active]} — the connection is slow`,
  you: "✋ YOU",
  youHint: "You have control",
  badges: {
    connecting: { word: "CONNECTING", hint: "Waiting for the first picture" },
    live: { word: "LIVE", hint: "The picture is live" },
    reconnecting: { word: "RECONNECTING", hint: "The connection dropped" },
    stalled: { word: "STALLED", hint: "No new picture is arriving" },
    stopped: { word: "NOT LIVE", hint: "This view is not connected" },
  },
};

export const controls = {
  quality: "Quality",
  refresh: "Refresh",
  channel: "Channel",
  fullScreen: "Full screen",
  exitFullScreen: "Exit full screen",
  more: "More",
  copyLink: "Copy link to this view",
  shortcuts: "Keyboard shortcuts",
  bandwidth: (amount: string) => `Bandwidth used: ${amount}`,
  end: "End session",
};

export const notes = {
  refreshed: "Asked for a fresh picture.",
  copied: "Link copied.",
  notCopied: "This browser did not allow copying. Use the link in its address bar.",
  noFullScreen: "This browser did not allow full screen.",
  notEnded: "The session could not be ended: the server did not answer.",
  restarted: {
    browser: "The browser stopped, and was started again.",
    desktop: "The desktop stopped, and was started again. Its windows were closed.",
    capture: "The capture was restarted to recover the picture.",
  } satisfies Record<Restarted, string>,
};

export const shortcuts = {
  title: "Keyboard",
  refresh: "Refresh the picture",
  quality: "Cycle quality: Sharp → Smooth → Steady",
  channel: "Switch channel: screen ↔ terminal",
  sheet: "This sheet",
  inControl: (release: string) =>
    `While you have control every other key goes to the computer. ${release} always comes back to you.`,
  toolbar: "F6 also moves to the address bar, and Tab from there to the other controls.",
  notForwarded: (mac: boolean) =>
    `Not forwarded: ${mac ? "⌘W, ⌘T, ⌘N, ⌘Q, ⌘Tab" : "Ctrl+W, Ctrl+T, Ctrl+N, Ctrl+Q, Alt+Tab"}, Ctrl+Tab and your system's own shortcuts. Nor are your clipboard and dropped files: paste into “Type text…” instead.`,
};

export const waiting = {
  title: "Waking up the view…",
  asking: (node: string) => `Asking ${node} for a picture.`,
  askingShell: (node: string) => `Asking ${node} for a shell.`,
  slow: (node: string) => `${node} has not answered yet. It may be busy.`,
  cancel: "Cancel",
  reconnecting: "The connection dropped. Reconnecting…",
  stalled: (seconds: number) => `Stream stalled — last frame ${seconds}s ago`,
  refreshNow: "Refresh now",
  browserFailed: (node: string) => `The browser did not start on ${node}`,
};

export const stopped = {
  refused: "The view could not be opened",
  reconnect: "Reconnect",
  signIn: "Sign in",
  signedOut: { title: "You are signed out", body: "Sign in again to go on watching." },
  cutOff: {
    title: "The stream stopped.",
    body: "The server cannot be reached. Check your connection, and that Deskside is still running.",
  },
  badLink: {
    title: "This link names a computer that is not here",
    body: "It may be mistyped, or the computer was removed.",
  },
  watchOwn: "Watch the agent's computer",
  noH264: {
    title: "This browser cannot play H.264 video",
    body: "Use Chrome, Edge or Safari, or give Firefox its OpenH264 plug-in or FFmpeg.",
  },
  nodeFull: (node: string, count: number) => `${node} already has ${views(count)}`,
  organizationFull: "Your organization has as many live views as it may",
  holder: (person: string, since: string) => `${person} — watching since ${since}`,
  controller: (person: string, since: string) => `${person} — in control since ${since}`,
  closeOne: "Close one to open another.",
  ended: (node: string): Record<CloseReason, Explanation> => ({
    "closed-by-user": { title: "The session has ended", body: "Reconnect to watch again." },
    "no-viewer": { title: "The session has ended", body: "Nobody was watching it." },
    "session-ceiling": {
      title: "The session reached its time limit",
      body: "Reconnect to start a new one.",
    },
    stalled: { title: "The stream stopped.", body: "The computer may be busy or asleep." },
    "node-restarted": { title: `${node} restarted`, body: "Reconnect to start a new session." },
    "node-unavailable": {
      title: `${node} is no longer available`,
      body: "Deskside was stopped there, or lost its connection. The view returns when it does.",
    },
    stopped: { title: "Live views were stopped", body: "An operator ended every session." },
    "access-revoked": { title: "You no longer have access to this computer" },
    abandoned: {
      title: `${node} did not answer`,
      body: "It sent no picture in 40 seconds. Check that Deskside is running there, and read its log.",
    },
    "screen-changed": {
      title: "The agent was given another screen",
      body: "The view returns by itself.",
    },
    error: {
      title: "The session ended unexpectedly",
      body: "The server failed or was restarted. Its log has the cause.",
    },
  }),
};
