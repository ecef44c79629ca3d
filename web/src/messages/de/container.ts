import type * as english from "../en/index.ts";

export const container: typeof english.container = {
  title: "Container",
  hint: (agent) =>
    `Verbirgt mehr vom Computer vor ${agent}, gibt einen Ordner zum Arbeiten frei und stoppt nach einer Frist.`,
  inside: (agent) =>
    `${agent} sieht den eigenen Ordner, den Arbeitsordner und die Programme des Systems, sonst keine Dateien.`,
  offline: (node) => `${node} ist offline. Ein Container lässt sich erst danach wieder ändern.`,
  unable: (node) => `${node} kann keine Container anlegen: Dazu braucht es Linux mit bubblewrap.`,
  create: "Container anlegen",
  createFor: (agent) => `Ein Container für ${agent}`,
  restarts: "Laufende Befehle enden, und der Browser startet neu. Anmeldungen und Dateien bleiben.",
  state: "Zustand",
  states: { running: "Läuft", stopped: "Gestoppt" },
  runsUntil: (time) => `Läuft bis ${time}`,
  timedOut: (time) => `Nach Ablauf der Frist gestoppt, ${time}`,
  workspace: "Arbeitsordner",
  modes: {
    none: "Ohne",
    mounted: "Ein Ordner mit Schreibrecht",
    "read-only": "Ein Ordner nur zum Lesen",
    copied: "Die Kopie eines Ordners",
  },
  modeHints: {
    none: "Der Agent arbeitet nur im eigenen Ordner.",
    mounted: "Er erscheint als ~/workspace. Änderungen geschehen im Ordner selbst.",
    "read-only": "Er erscheint als ~/workspace.",
    copied: "Er wird einmal nach ~/workspace kopiert. Der Ordner selbst bleibt unverändert.",
  },
  folder: "Ordner",
  folderHint: (node) =>
    `Ein vollständiger Pfad auf ${node}, innerhalb der dort in workspace_folders erlaubten Ordner.`,
  timeout: "Frist",
  minutes: "Frist in Minuten",
  minutesHint: "So lange nach jedem Start stoppt der Container. Leer bedeutet ohne Frist.",
  stop: "Stoppen",
  start: "Starten",
  remove: "Entfernen",
  confirm: (agent) => `Den Container von ${agent} entfernen?`,
  warning: (agent) =>
    `Was darin läuft, endet, und ${agent} arbeitet in der gewöhnlichen Sandbox des Computers weiter. Ein eingebundener Ordner wird nie gelöscht.`,
  deleteHome: "Auch Anmeldungen und eigenen Ordner löschen",
  deleteHomeHint:
    "Ein kopierter Arbeitsordner gehört dazu. Das lässt sich nicht rückgängig machen.",
};
