// The Activity page's part of the catalogue.

import type { AuditKind, CloseReason, OpenReason, ReleaseReason } from "../protocol.ts";

export const words = {
  lead: "Who watched and who took control, newest first.",
  exports: { csv: "Export CSV", jsonl: "Export JSON Lines" },
  filters: "Filters",
  fields: {
    kind: "Event",
    person: "Person",
    agent: "Agent",
    node: "Node",
    session: "Session",
    from: "From",
    to: "Before",
  },
  any: { kind: "All events", person: "Anyone", agent: "Any agent", node: "Any node" },
  allControl: "All about control",
  allSessions: "All about watching",
  oneSession: (id: string) => `Only session ${id}`,
  showSession: (id: string) => `Show only session ${id}`,
  apply: "Apply",
  clear: "Clear",
  when: "Time",
  where: "Computer",
  duration: "Duration",
  since: (time: string) => `since ${time}`,
  underASecond: "under 1s",
  blank: "—",
  pages: "Pages",
  newest: "Newest",
  older: "Older",
  empty: {
    title: "Nothing has happened yet",
    body: "Each watch and each take-over will be listed here.",
  },
  noMatch: { title: "Nothing matches these filters", body: "Widen them, or clear them." },
  badFilter: "These filters cannot be used",

  kinds: {
    "session.opened": "Started watching",
    "session.closed": "Stopped watching",
    "control.granted": "Took control",
    "control.released": "Control ended",
    "control.refused": "Control refused",
  } satisfies Record<AuditKind, string>,

  reasons: {
    "session.opened": {
      watch: "On the page",
      whep: "In a WHEP player",
    } satisfies Record<OpenReason, string>,
    "session.closed": {
      "closed-by-user": "They ended the session",
      "no-viewer": "They left",
      "session-ceiling": "The session reached its time limit",
      stalled: "The stream stalled",
      "node-restarted": "The node restarted",
      "node-unavailable": "The node went away",
      stopped: "An operator stopped live views",
      "access-revoked": "Their access was withdrawn",
      abandoned: "The node sent no picture",
      error: "The server failed",
    } satisfies Record<CloseReason, string>,
    "control.granted": {},
    "control.released": {
      "given-back": "They gave it back",
      idle: "They were idle too long",
      disconnected: "Their connection was lost",
      ceiling: "It reached its time limit",
      "handed-over": "They handed it over",
      revoked: "Their access was withdrawn",
      "session-ended": "The session ended",
    } satisfies Record<ReleaseReason, string>,
    "control.refused": {
      "control-policy": "The node's policy does not allow it",
      "control-held": "Someone else had control",
      "rate-limited": "They asked too often",
      "node-offline": "The node was offline",
      "not-in-control": "They asked when nobody had control",
    },
  } as Record<AuditKind, Record<string, string>>,
};
