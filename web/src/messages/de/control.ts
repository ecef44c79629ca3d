import type { ReleaseReason } from "../../protocol.ts";
import type * as english from "../en/index.ts";

export const control: typeof english.control = {
  take: "Übernehmen",
  giveBack: "Steuerung zurückgeben",
  note: (agent) => `Notiz für ${agent}`,
  noteHint: (agent) => `Notiz für ${agent} (optional)`,
  limit: "Rohes CDP setzt Vertrauen voraus: Platzierte Skripte laufen weiter.",
  limitInFull:
    "Solange Sie steuern, kann der Agent weder handeln noch sehen. Ein Skript, das er zuvor in die Seite gesetzt hat, läuft aber weiter, und danach hat er die Seite und ihre Cookies so, wie Sie sie hinterlassen.",
  denied: {
    owner: "Nur der Inhaber dieses Computers kann die Steuerung übernehmen.",
    admins: "Nur der Inhaber dieses Computers und Admins können die Steuerung übernehmen.",
    members: "Nur Mitglieder dieser Organisation können die Steuerung übernehmen.",
  },
  taking: (agent) => `Steuerung wird übernommen — ${agent} wird angehalten…`,
  yours: (agent) => `Sie steuern — die Eingaben von ${agent} sind angehalten.`,
  other: (person, agent) =>
    `Sie sehen zu — ${person ?? "eine andere Ihrer Seiten"} steuert, und ${agent} ist angehalten.`,
  cutOff: "Keine Steuerung — die Verbindung ist abgebrochen.",
  endsIn: (time) => `Die Steuerung endet in ${time}.`,
  timerHint: (minutes) =>
    `Die Steuerung dauert am Stück höchstens ${minutes === 60 ? "eine Stunde" : `${minutes} Minuten`}. Sie können sie einmal verlängern.`,
  extend: "Verlängern",
  extendHint: "Startet die Zeit neu. Das geht einmal.",
  handedOver: "Die Steuerung wurde übergeben.",
  noAnswer: "Der Server hat nicht geantwortet. Versuchen Sie es erneut.",
  inputLost: "Ein Teil Ihrer Eingaben kam nicht an. Prüfen Sie die Seite, bevor Sie fortfahren.",
  ownClipboard:
    "Ihre Zwischenablage wird nicht übertragen. Zum Einfügen nutzen Sie „Text tippen…“.",
  sink: "Die Tastatur des Computers. Sie steuern. Zweimal Escape gibt die Steuerung zurück.",
  hint: {
    watching: "Sie sehen zu. Übernehmen Sie, um Maus und Tastatur zu nutzen.",
    touchOnly: "Zum Übernehmen braucht es Maus und Tastatur.",
    inControl: "Zweimal Esc gibt die Steuerung zurück.",
    temporary:
      "Dieser Tab hat einen vorübergehenden Kontext: Eine Anmeldung bleibt nicht erhalten.",
    asked: (agent, reason) => `${agent} bat: ${reason}`,
  },
  hints: {
    passkey:
      "Die Website verlangt einen Passkey, der hier nicht nutzbar ist. Melden Sie sich anders an.",
    "address-refused":
      "Diese Adresse lässt sich nicht öffnen. Sie muss mit http oder https beginnen.",
    "text-too-long": "Dieser Text ist zu lang. Auf einmal gehen höchstens 4.096 Bytes.",
  },
};

const why = (yours: boolean): Partial<Record<ReleaseReason, string>> => ({
  idle: "Es gab eine Weile keine Eingabe.",
  disconnected: yours
    ? "Ihre Verbindung ist abgebrochen."
    : "Die Verbindung der steuernden Person ist abgebrochen.",
  ceiling: "Das Zeitlimit war erreicht.",
  revoked: "Die Erlaubnis, diesen Computer zu steuern, wurde entzogen.",
  "session-ended": "Die Sitzung wurde beendet.",
});

export const cards: typeof english.cards = {
  idle: (time) => `Die Steuerung geht in ${time} zurück`,
  idleSpoken:
    "Die Steuerung geht gleich an den Agenten zurück. Drücken Sie eine Taste, um sie zu behalten.",
  waiting: (agent, since) => `${agent} wartet seit ${since}.`,
  keep: "Steuerung behalten",
  giveBack: "Zurückgeben",
  lastCall: (agent, canExtend) => ({
    title: "Die Steuerung endet in weniger als einer Minute",
    body: canExtend
      ? "Verlängern Sie sie unten, wenn Sie mehr Zeit brauchen."
      : `Dann geht sie an ${agent} zurück.`,
  }),
  held: (person, since) => ({
    title: `${person} steuert seit ${since}.`,
    body: `Sie können zusehen. Wenn Sie die Steuerung anfragen, wird ${person} gefragt.`,
  }),
  request: "Steuerung anfragen",
  keepWatching: "Weiter zusehen",
  asked: (person) => `Warten auf die Antwort von ${person}.`,
  cancel: "Anfrage zurückziehen",
  asking: (person, node) => `${person} bittet um die Steuerung von ${node}.`,
  declines: (time) => `Wird in ${time} von selbst abgelehnt.`,
  handOver: "Übergeben",
  "request-declined": (person) => `${person} behält die Steuerung. Sie können weiter zusehen.`,
  "request-unanswered": (person) => `${person} hat nicht geantwortet. Sie können weiter zusehen.`,
  released: (agent, reason, yours) => ({
    title: "Die Steuerung wurde automatisch freigegeben",
    body: `${why(yours)[reason] ?? ""} ${agent} ist nicht mehr angehalten.`,
  }),
  cutOff: (agent, back) => ({
    title: "Die Verbindung brach ab, während Sie steuerten",
    body: `${agent} bleibt bis zu 30 Sekunden angehalten. ${back ? "Drücken Sie T, um fortzufahren." : "Was Sie tippen, wird nicht gesendet."}`,
  }),
};

export const ask: typeof english.ask = {
  title: (agent) => `${agent} bittet Sie zu übernehmen`,
  badge: "Braucht Sie",
  flagged: (title) => `Braucht Sie · ${title}`,
  take: "Steuerung übernehmen",
  dismiss: "Ablehnen",
  dismissHint: (agent) => `Teilt ${agent} mit, dass niemand kommt.`,
  open: "Zum Computer",
};

export const toolbar: typeof english.toolbar = {
  back: "Zurück",
  forward: "Vor",
  reload: "Neu laden",
  address: "Adresse",
  addressHint: "Adresse eingeben",
  tabs: "Tabs",
  newTab: "Neuer Tab",
  blank: "Leere Seite",
  closeTab: (title) => `Tab ${title} schließen`,
};

export const typeText: typeof english.typeText = {
  open: "Text tippen…",
  title: "Auf dem Computer tippen",
  help: "Fügen Sie ein Passwort oder anderen Text ein. Er wird an der Schreibmarke getippt und nicht gespeichert.",
  field: "Text",
  submit: "Tippen",
};

export const prompts: typeof english.prompts = {
  ok: "OK",
  cancel: "Abbrechen",
  says: (origin) => `${origin && origin !== "null" ? origin : "Diese Seite"} meldet`,
  answer: "Antwort",
  watcher: "Die Seite wartet. Antworten kann nur der Agent oder wer gerade steuert.",
  leaveTitle: "Diese Seite verlassen?",
  leaveBody: "Änderungen werden womöglich nicht gespeichert.",
  leave: "Verlassen",
  stay: "Bleiben",
  choices: "Auswahl",
  suggestions: "Vorschläge",
  pick: {
    date: "Datum wählen",
    time: "Uhrzeit wählen",
    "datetime-local": "Datum und Uhrzeit wählen",
    month: "Monat wählen",
    week: "Woche wählen",
    color: "Farbe wählen",
  },
  value: "Wert",
  set: "Festlegen",
  chooseFile: "Datei wählen",
  choose: "Wählen",
  filesHelp: "Das sind die Dateien des Agenten. Von Ihrem Computer wird nichts hochgeladen.",
  noFiles: "Der Agent hat noch keine Dateien. Was sein Browser herunterlädt, steht dann hier.",
  moreFiles: "Nur die neuesten Dateien werden aufgeführt.",
  signInTo: (origin) => `Bei ${origin} anmelden`,
  realm: (realm) => `Die Website meldet: ${realm}`,
  username: "Benutzername",
  password: "Passwort",
  signIn: "Anmelden",
};
