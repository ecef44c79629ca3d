import type * as english from "../en/index.ts";

export const task: typeof english.task = {
  kind: "Aufgabe",
  agent: "Agent",
  address: "Adresse",
  runs: "Läufe",
  state: "Zustand",
  mission: "Mission",
  started: "Begonnen",
  finished: "Beendet",
  blank: "—",
  states: {
    running: "Läuft",
    succeeded: "Erfolgreich",
    failed: "Fehlgeschlagen",
    cancelled: "Abgebrochen",
    expired: "Abgelaufen",
  },
};
