import type * as english from "../en/index.ts";
import { owns } from "./grammar.ts";

const views = (count: number): string =>
  count === 1 ? "1 Live-Ansicht" : `${count} Live-Ansichten`;

export const quality: typeof english.quality = {
  sharp: "Scharf",
  smooth: "Flüssig",
  steady: "Sparsam",
};

export const qualityHints: typeof english.qualityHints = {
  sharp: "Die meisten Details",
  smooth: "Die flüssigste Bewegung",
  steady: "Für eine langsame Verbindung",
};

export const computer: typeof english.computer = {
  title: (agent) => `${owns(agent)} Computer`,
  unknownNode: "dieser Computer",
  noNode: "kein Computer",
  stage: (agent, node, inControl) =>
    `Live-Ansicht von ${owns(agent)} Computer ${node}. ${inControl ? "Sie steuern" : "Sie sehen zu"}.`,
  watermark: (brand, agent, node) => `${brand} · LIVE-ANSICHT · ${agent} @ ${node}`,
  brief: "AUFTRAG",
  untitled: "Seite ohne Titel",
  watching: (agent) => `Sie sehen zu — ${agent} arbeitet weiter.`,
  watchingShell: (node, canType) =>
    `Sie sehen zu — diese Shell läuft auf ${node}.${canType ? " Übernehmen Sie, um zu tippen." : ""}`,
  notWatching: "Sie sehen nicht zu.",
  stale: "Das Bild steht still, die Arbeit nicht.",
  free: "Zusehen kostet weder Modell-Tokens noch Guthaben.",
  lowered: (active, chosen) =>
    `Auf „${quality[active]}“ gesenkt — die Verbindung ist langsam. „${quality[chosen]}“ kehrt von selbst zurück.`,
};

export const strip: typeof english.strip = {
  label: "Wessen Computer das ist",
  clock: (time) => `${time} Ortszeit`,
  noClock: "—:—:—",
  staleClock: "(veraltet)",
  staleClockHint: (node) => `${node} hat seine Uhrzeit länger nicht gemeldet.`,
  channels: { screen: "Bildschirm", terminal: "Terminal" },
  noQuality: "—",
  readOnly: "nur lesbar",
  readOnlyHint: "Was Sie tippen, erreicht diese Shell erst, wenn Sie übernehmen.",
  lowered: (active) => `Auf „${quality[active]}“ gesenkt — die Verbindung ist langsam`,
  you: "✋ SIE",
  youHint: "Sie haben die Steuerung",
  badges: {
    connecting: { word: "VERBINDET", hint: "Warten auf das erste Bild" },
    live: { word: "LIVE", hint: "Das Bild ist live" },
    reconnecting: { word: "VERBINDET NEU", hint: "Die Verbindung ist abgebrochen" },
    stalled: { word: "STOCKT", hint: "Es kommt kein neues Bild" },
    stopped: { word: "NICHT LIVE", hint: "Diese Ansicht ist nicht verbunden" },
  },
};

export const controls: typeof english.controls = {
  quality: "Qualität",
  refresh: "Auffrischen",
  channel: "Kanal",
  fullScreen: "Vollbild",
  exitFullScreen: "Vollbild beenden",
  more: "Mehr",
  copyLink: "Link zu dieser Ansicht kopieren",
  shortcuts: "Tastenkürzel",
  bandwidth: (amount) => `Übertragene Daten: ${amount}`,
  end: "Sitzung beenden",
};

export const notes: typeof english.notes = {
  refreshed: "Ein frisches Bild ist angefordert.",
  copied: "Link kopiert.",
  notCopied: "Dieser Browser erlaubt das Kopieren nicht. Nehmen Sie den Link aus der Adressleiste.",
  noFullScreen: "Dieser Browser erlaubt kein Vollbild.",
  notEnded: "Die Sitzung ließ sich nicht beenden: Der Server hat nicht geantwortet.",
  restarted: {
    browser: "Der Browser wurde beendet und neu gestartet.",
    desktop: "Der Desktop wurde beendet und neu gestartet. Seine Fenster wurden geschlossen.",
    capture: "Die Aufnahme wurde neu gestartet, um das Bild wiederherzustellen.",
  },
};

export const shortcuts: typeof english.shortcuts = {
  title: "Tastatur",
  refresh: "Das Bild auffrischen",
  quality: "Qualität wechseln: Scharf → Flüssig → Sparsam",
  channel: "Kanal wechseln: Bildschirm ↔ Terminal",
  sheet: "Diese Übersicht",
  inControl: (release) =>
    `Solange Sie steuern, geht jede andere Taste an den Computer. ${release} bringt Sie immer zurück.`,
  toolbar: "F6 führt außerdem zur Adressleiste, und Tab von dort zu den übrigen Bedienelementen.",
  notForwarded: (mac) =>
    `Nicht übertragen werden ${mac ? "⌘W, ⌘T, ⌘N, ⌘Q, ⌘Tab" : "Strg+W, Strg+T, Strg+N, Strg+Q, Alt+Tab"}, Strg+Tab und die Kürzel Ihres Systems. Ebenso wenig Zwischenablage und abgelegte Dateien: Fügen Sie stattdessen in „Text tippen…“ ein.`,
};

export const waiting: typeof english.waiting = {
  title: "Die Ansicht wird geweckt…",
  asking: (node) => `${node} wird um ein Bild gebeten.`,
  askingShell: (node) => `${node} wird um eine Shell gebeten.`,
  slow: (node) => `${node} hat noch nicht geantwortet und ist vielleicht ausgelastet.`,
  cancel: "Abbrechen",
  reconnecting: "Die Verbindung ist abgebrochen. Sie wird neu aufgebaut…",
  stalled: (seconds) => `Die Übertragung stockt — letztes Bild vor ${seconds} s`,
  refreshNow: "Jetzt auffrischen",
  browserFailed: (node) => `Der Browser auf ${node} ist nicht gestartet`,
};

export const stopped: typeof english.stopped = {
  refused: "Die Ansicht ließ sich nicht öffnen",
  reconnect: "Neu verbinden",
  signIn: "Anmelden",
  signedOut: { title: "Sie sind abgemeldet", body: "Melden Sie sich an, um weiter zuzusehen." },
  cutOff: {
    title: "Die Übertragung ist abgebrochen.",
    body: "Der Server ist nicht erreichbar. Prüfen Sie Ihre Verbindung und ob Deskside noch läuft.",
  },
  badLink: {
    title: "Dieser Link nennt einen Computer, den es hier nicht gibt",
    body: "Er ist vielleicht vertippt, oder der Computer wurde entfernt.",
  },
  watchOwn: "Den Computer des Agenten ansehen",
  noH264: {
    title: "Dieser Browser kann kein H.264-Video abspielen",
    body: "Nehmen Sie Chrome, Edge oder Safari, oder geben Sie Firefox sein OpenH264-Plug-in oder FFmpeg.",
  },
  nodeFull: (node, count) => `${node} hat schon ${views(count)}`,
  organizationFull: "Ihre Organisation hat so viele Live-Ansichten wie erlaubt",
  holder: (person, since) => `${person} — sieht seit ${since} zu`,
  controller: (person, since) => `${person} — steuert seit ${since}`,
  closeOne: "Schließen Sie eine, um eine weitere zu öffnen.",
  ended: (node) => ({
    "closed-by-user": {
      title: "Die Sitzung ist beendet",
      body: "Verbinden Sie sich neu, um wieder zuzusehen.",
    },
    "no-viewer": { title: "Die Sitzung ist beendet", body: "Niemand hat zugesehen." },
    "session-ceiling": {
      title: "Die Sitzung hat ihr Zeitlimit erreicht",
      body: "Verbinden Sie sich neu, um eine neue zu beginnen.",
    },
    stalled: {
      title: "Die Übertragung ist abgebrochen.",
      body: "Der Computer ist vielleicht ausgelastet oder im Ruhezustand.",
    },
    "node-restarted": {
      title: `${node} wurde neu gestartet`,
      body: "Verbinden Sie sich neu, um eine neue Sitzung zu beginnen.",
    },
    "node-unavailable": {
      title: `${node} ist nicht mehr verfügbar`,
      body: "Deskside wurde dort beendet oder hat die Verbindung verloren. Die Ansicht kehrt mit ihm zurück.",
    },
    stopped: {
      title: "Die Live-Ansichten wurden gestoppt",
      body: "Ein Betreiber hat alle Sitzungen beendet.",
    },
    "access-revoked": { title: "Sie haben keinen Zugang mehr zu diesem Computer" },
    abandoned: {
      title: `${node} hat nicht geantwortet`,
      body: "In 40 Sekunden kam kein Bild. Prüfen Sie, ob Deskside dort läuft, und lesen Sie sein Protokoll.",
    },
    "screen-changed": {
      title: "Der Agent hat einen anderen Bildschirm erhalten",
      body: "Die Ansicht kehrt von selbst zurück.",
    },
    error: {
      title: "Die Sitzung wurde unerwartet beendet",
      body: "Der Server ist ausgefallen oder wurde neu gestartet. Die Ursache steht in seinem Protokoll.",
    },
  }),
};
