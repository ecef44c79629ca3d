import type { ProblemCode, Role } from "../../protocol.ts";

export const common = {
  product: "Deskside",
  documentTitle: (page: string) => `${page} · Deskside`,
  tryAgain: "Try again",
  enlarge: "Enlarge",
  close: "Close",
  fleet: "Agents",
  allAgents: "All agents",
  activity: "Activity",
  signOut: "Sign out",
  signOutFailed: "You are still signed in: the server did not answer.",
  idle: "Idle — no task in flight",
  mission: (name: string) => `Mission: ${name}`,
  unreachable: {
    title: "The server cannot be reached",
    body: "Check your connection, and that Deskside is still running.",
  },
  outOfDate: "The server cannot be reached, so this page may be out of date.",
  notLoaded: "The page could not be loaded",
  notFound: {
    title: "There is nothing here",
    body: "The address may be mistyped, or what it led to was removed.",
  },
  cancel: "Cancel",
  save: "Save",
  saved: "Saved.",
  done: "Done",
  copy: "Copy",
  copied: "Copied.",
  copyByHand: "This browser did not allow copying. The text is selected: copy it yourself.",
  navigation: "Main",
  language: "Language",
  languageNotKept: "This browser keeps no site data, so change its own language instead.",
  roles: { owner: "Owner", admin: "Admin", member: "Member" } satisfies Record<Role, string>,
  /** Said instead of the server's own explanation, which is in English. */
  problems: {} as Partial<Record<ProblemCode, string>>,
};

export const settings = {
  title: "Settings",
  tabs: {
    account: "Account",
    people: "People",
    nodes: "Computers",
    notifications: "Notifications",
    health: "Health",
  },
};
