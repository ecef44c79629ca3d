import type * as english from "../en/index.ts";

export const terminal: typeof english.terminal = {
  shellOn: (node) => `Shell auf ${node}`,
  size: (cols, rows) => `${cols} × ${rows}`,
  input: "Terminaleingabe",
  tooMuchOutput: "Zu viel Ausgabe zum Vorlesen. Gehen Sie die Zeilen einzeln durch.",
  screenReader: "Screenreader-Modus",
  chord: "Strg+Umschalt+Eingabe",
  hint: { inControl: "Strg+Umschalt+Eingabe gibt die Steuerung zurück" },
  ended: (code) =>
    code === null ? "Die Shell wurde gestoppt." : `Die Shell endete mit Code ${code}.`,
  pick: "Welches Terminal",
  command: (id, command, running) => `${id}: ${command}${running ? "" : " (beendet)"}`,
  commandEnded: (code) =>
    code === null ? "Der Befehl wurde gestoppt." : `Der Befehl endete mit Code ${code}.`,
  errors: {
    "no-shell": (node) => `${node} konnte keine Shell starten.`,
    "unknown-terminal": (node) => `Auf ${node} gibt es dieses Terminal nicht.`,
    "too-many-viewers": (node) =>
      `Zu viele Seiten zeigen diese Shell auf ${node}. Diese kommt dazu, sobald eine andere geht.`,
  },
  restart: "Neue Shell starten",
  takeToRestart: "Übernehmen Sie, um eine neue zu starten.",
  notLoaded: "Das Terminal wurde nicht geladen. Laden Sie die Seite neu.",
  pasteTooLong: "Das ist zu viel, um es auf einmal einzufügen. Es wurde nichts gesendet.",
};
