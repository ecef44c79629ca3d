import type * as english from "../en/index.ts";
import { count } from "./grammar.ts";

export const conversation: typeof english.conversation = {
  title: "Unterhaltung",
  message: (agent) => `${agent} schreiben`,
  nudge: "Anstupsen",
  nudgeHint: (agent) => `${agent} nach dem Stand fragen`,
  nudged: (agent) => `Sie haben ${agent} angestupst.`,
  none: (agent) =>
    `Noch wurde nichts geschrieben. Nur Sie und ${agent} sehen diese Unterhaltung, und Skill-Entwürfe kommen hier an.`,
  notLoaded: "Die Unterhaltung konnte nicht geladen werden.",
  earlier: "Frühere Nachrichten zeigen",
  you: "Sie",
  read: "Gelesen",
  unread: "Noch nicht gelesen",
  field: "Ihre Nachricht",
  fieldHint: "Die Eingabetaste sendet, mit Umschalt beginnt sie eine neue Zeile.",
  send: "Senden",
  watched: (intent) => `Ich habe Ihnen bei „${intent}“ zugesehen. Das habe ich gelernt.`,
  cutShort: (intent, steps) =>
    `Die Aufzeichnung von „${intent}“ endete nach ${count(steps, "Schritt", "Schritten")}, bevor Sie fertig waren.`,
  open: "Vorführung öffnen",
};

export const draft: typeof english.draft = {
  kind: "Skill-Entwurf",
  eachTime: "Jedes Mal brauche ich von Ihnen:",
  once: "Einmalig brauche ich:",
  nothing: "nichts",
  lock: "🔒",
  sites: "Websites:",
  worded: (model) => `Formuliert von ${model}`,
  steps: (steps) => `${count(steps, "Schritt", "Schritte")} aufgezeichnet`,
  secrets: (secrets) => `${count(secrets, "Geheimnis", "Geheimnisse")} vermerkt, nie erfasst`,
  approve: (agent) => `Genehmigen und ${agent} hinzufügen`,
  edit: "Erst bearbeiten",
  discard: "Verwerfen",
  added: (agent, title) => `Als „${title}“ zu den Skills von ${agent} hinzugefügt.`,
  suffixed: (name) => `Ein anderer Skill hatte diesen Namen, daher heißt dieser ${name}.`,
  view: "Skill ansehen",
  rejected: "Verworfen — die Vorführung bleibt 30 Tage für einen neuen Entwurf erhalten.",
  expired: "Abgelaufen — 30 Tage lang hat niemand über diesen Entwurf entschieden.",
  superseded: "Ein neuerer Entwurf hat diesen ersetzt.",
  decided: (person, when) => `Entschieden von ${person}, ${when}`,
};

export const decisions: typeof english.decisions = {
  title: "Entscheidungen",
  lead: "Wofür Ihre Agenten auf Ihre Genehmigung warten.",
  waiting: (pending) => `${pending} offen`,
  none: {
    title: "Nichts wartet auf Sie",
    body: "Hier erscheinen Skill-Entwürfe und Aktionen, für die ein Agent Ihre Genehmigung braucht.",
  },
  expires: (date) => `gültig bis ${date}`,
  earlier: "Frühere",
};

export const skills: typeof english.skills = {
  title: "Skills",
  none: (agent) => ({
    title: `${agent} hat noch keine Skills`,
    body: "Öffnen Sie seinen Computer, wählen Sie „Aufgabe vorführen“ und erledigen Sie sie einmal.",
  }),
  instructions: (lines) => count(lines, "Anweisung", "Anweisungen"),
  approved: (person, date) => `Genehmigt von ${person}, ${date}`,
  shared: "Mit dem Team geteilt",
  from: (agent) => `Geteilt von ${agent}`,
  actions: (name) => `Aktionen für ${name}`,
  share: { label: "Mit dem Team teilen", hint: "Jeder Agent der Organisation erhält ihn" },
  unshare: { label: "Nicht mehr teilen", hint: "Nur dieser Agent behält ihn" },
  export: "SKILL.md exportieren",
  remove: {
    label: "Löschen …",
    title: (title) => `„${title}“ löschen?`,
    body: "Jeder Agent, der diesen Skill hat, verliert ihn. Das lässt sich nicht rückgängig machen.",
    submit: "Löschen",
  },
};
