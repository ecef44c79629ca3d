import type * as english from "../en/index.ts";
import { count } from "./grammar.ts";

export const teach: typeof english.teach = {
  open: "Aufgabe vorführen",
  title: (agent) => `${agent} eine Aufgabe vorführen`,
  how: (agent, node) =>
    `Erledigen Sie die Aufgabe einmal, während ${agent} zusieht. Beim Start kommt der eigene Browser von ${agent} auf ${node} in den Vordergrund — führen Sie sie dort vor, denn nur er wird aufgezeichnet.`,
  captured: "Klicks und Eingaben werden erfasst. Passwörter und Einmalcodes nie.",
  afterwards: (agent) =>
    `Danach wertet ${agent} die Aufzeichnung aus und legt Ihnen in Ihrer Unterhaltung einen Skill-Entwurf zur Genehmigung vor.`,
  intent: "Was möchten Sie zeigen?",
  used: (chars) => `3–120 Zeichen. Bisher ${chars}.`,
  byModel: (agent) =>
    `Der Entwurf entsteht mit dem Modell von ${agent} und erscheint wie jeder andere Lauf unter „Läufe“.`,
  model: (name) => `Das Modell ist ${name}.`,
  byRules:
    "Der Entwurf entsteht ohne Modell, da keines eingerichtet ist, und erscheint wie jeder andere Lauf unter „Läufe“.",
  start: "Aufzeichnung starten",
  guard: (agent) =>
    `Übernehmen Sie zuerst die Steuerung — eine Aufzeichnung von ${agent} bei der Arbeit ist keine Vorführung.`,
  take: "Steuerung übernehmen",
  noBrowser: (agent) =>
    `Zum Vorführen braucht ${agent} einen eigenen Browser, und dieser Computer hat keinen.`,

  label: "Ihre Vorführung",
  recording: "AUFZEICHNUNG",
  paused: "PAUSIERT",
  quoted: (words) => `„${words}“`,
  step: (step, most) => `Schritt ${step} von ${most}`,
  promise: "Ihre Vorführung wird aufgezeichnet — Passwörter und Einmalcodes werden nie erfasst.",
  whilePaused:
    "Was Sie jetzt tun, gehört nicht zur Vorführung. Der Bildschirm wird weiter aufgezeichnet.",
  skipped: (agent) => `🔒 Geheimnis ausgelassen — ${agent} fragt Sie beim Ausführen danach.`,
  pause: "Pausieren",
  resume: "Fortsetzen",
  discard: "Verwerfen",
  finish: "Abschließen",
  cutShort: {
    limit: "Aufzeichnung beendet — länger kann eine Vorführung nicht sein.",
    "control-ended": "Aufzeichnung beendet — die Steuerung endete, bevor Sie fertig waren.",
    lost: "Die Schritte sind nie vom Computer angekommen. Führen Sie die Aufgabe erneut vor.",
  },
  useIt: "Bisheriges verwenden",
  studying: (agent) => `${agent} wertet Ihre Vorführung aus…`,
  steps: (steps) => count(steps, "Schritt", "Schritte"),
  secrets: (secrets) => `${count(secrets, "Geheimnis", "Geheimnisse")} vermerkt`,
  usually: "meist unter einer Minute",
  drafted: (agent) => `${agent} hat einen Skill-Entwurf für Sie.`,
  read: "Entwurf lesen",
  empty:
    "Ich habe nichts zum Wiederholen gesehen: keinen Klick, keine Taste, keine neue Adresse. Zeigen Sie mir die Aufgabe noch einmal.",
  failed:
    "Daraus konnte ich keinen Skill machen. Die Aufzeichnung ist gespeichert; ich kann es erneut versuchen.",
};

export const review: typeof english.review = {
  kind: "Vorführung",
  named: (intent) => `Vorführung „${intent}“`,
  recording: "Aufzeichnung der Sitzung",
  draftingRun: "Entwurfslauf und seine Kosten",
  list: "Vorführungen",
  listHint: "Wurde aus einer kein Skill, bleibt sie 30 Tage erhalten.",
  recorded: (when) => `Aufgezeichnet am ${when}`,
  keptUntil: (date) => `Aufbewahrt bis ${date}`,
  steps: "Schritte",
  noSteps: "Sie hat keine Schritte.",
  notYet: "Die Schritte sind noch nicht vom Computer angekommen.",
  kinds: {
    navigate: "Öffnen",
    click: "Klicken",
    type: "Eingeben",
    press: "Drücken",
    scroll: "Scrollen",
    select: "Wählen",
    upload: "Hochladen",
    wait: "Warten",
  },
  values: {
    up: "nach oben",
    down: "nach unten",
    left: "nach links",
    right: "nach rechts",
    checked: "angehakt",
    unchecked: "nicht angehakt",
  },
  secret: "🔒 geheim, nicht erfasst",
  redactions: {
    credential: "",
    pasted: "Eingefügter Text wird nie erfasst.",
    scanner:
      "Es sah nach einem Schlüssel, Token oder einer Kartennummer aus, oder enthielt ein anderes Geheimnis.",
  },
  scrubbed: "Aus der Adresse oder dem Namen dieses Schritts wurde ein Geheimnis entfernt.",
  tab: (number) => `In Tab ${number}`,
  picture: (step) => `Die Seite bei Schritt ${step}`,
  remove: "Entfernen",
  removeStep: (step) => `Schritt ${step} entfernen`,
  restore: "Zurückholen",
  restoreStep: (step) => `Schritt ${step} zurückholen`,
  hint: "Entfernte Schritte kommen nicht in den Skill.",
  noneLeft: "Ein Skill braucht mindestens einen Schritt, der etwas tut.",
  outdated: "Ihre Änderungen fehlen in diesem Entwurf noch. Entwerfen Sie den Skill zuerst neu.",
  redraft: "Skill neu entwerfen",
  erase: {
    label: "Schritte löschen …",
    title: "Die Schritte dieser Vorführung löschen?",
    body: "Ihre Eingaben und Bilder werden sofort gelöscht, und ein offener Entwurf wird verworfen. Die Aufzeichnung der Sitzung bleibt.",
    submit: "Löschen",
  },
  states: {
    recording: "Wird aufgezeichnet",
    captured: "Erfasst",
    synthesising: "Wird ausgewertet",
    "synthesis-failed": "Kein Entwurf",
    drafted: "Entworfen",
    adopted: "Genehmigt",
    discarded: "Verworfen",
    expired: "Abgelaufen",
  },
};
