import type * as english from "../en/index.ts";

export const agents: typeof english.agents = {
  title: "Agenten",
  all: "Alle Agenten",
  none: "Es gibt noch keine Agenten.",
  active: "Aktiv",
  resting: "Untätig",
  watch: "Computer ansehen",
  sections: "Bereiche",
  overview: "Übersicht",
  computer: "Computer",
  work: "Arbeitet an",
  noComputer: (agent) => `${agent} hat noch keinen Computer`,
  online: "Online",
  offline: "Offline",
};
