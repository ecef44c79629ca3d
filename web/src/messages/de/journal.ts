import type { Destructive } from "../../protocol.ts";
import type * as english from "../en/index.ts";
import { count } from "./grammar.ts";

export const journal: typeof english.journal = {
  title: "Journal",
  hint: "Jede Aktion mit einem Werkzeug, der Reihe nach. Geheime Felder sind in den Bildern verdeckt.",
  agentHint:
    "Die letzten Aktionen mit Werkzeugen, die neueste zuerst. Geheime Felder sind in den Bildern verdeckt.",
  none: "Noch gab es keine Aktion mit einem Werkzeug.",
  action: "Aktion",
  place: (place, all, more) => `${place} von ${all}${more ? "+" : ""}`,
  previous: "Vorige Aktion",
  next: "Nächste Aktion",
  more: "Mehr zeigen",
  intent: "Begründung",
  tool: "Werkzeug",
  given: "Argumente",
  page: "Seite",
  class: "Klasse",
  when: "Wann",
  outcome: "Ergebnis",
  row: "Zeile und Hash",
  moments: { before: "Vorher", after: "Nachher" },
  frame: { before: "Die Seite vor der Aktion", after: "Die Seite nach der Aktion" },
  noFrame: "Kein Bild",
  expired: "Die Bilder wurden nach Ablauf ihrer Frist gelöscht.",
  lost: (actions) => `Davor nicht festgehalten: ${count(actions, "Aktion", "Aktionen")}.`,
  codes: {
    BAD_ARGUMENTS: "Falsche Argumente",
    NOT_ALLOWED: "Nicht erlaubt",
    PAUSED: "Pausiert",
    STOPPED: "Gestoppt",
    UNAVAILABLE: "Nicht verfügbar",
    BUSY: "Ausgelastet",
    NOT_FOUND: "Nicht gefunden",
    OUTSIDE_ROOT: "Außerhalb der Dateien",
    TOO_LARGE: "Zu groß",
    TIMEOUT: "Zeit abgelaufen",
    FAILED: "Fehlgeschlagen",
    FRAME_STALE: "Seite verändert",
    ELEMENT_GONE: "Element fehlt",
    ELEMENT_MISMATCH: "Element verändert",
    PERSON_ACTED: "Person griff ein",
    DIALOG_OPEN: "Dialog offen",
    CLASS_UNARMED: "Genehmigung fehlte",
    ORIGIN_MISMATCH: "Falsche Website",
  },
};

const ACTS: Record<Destructive, string> = {
  delete: "Dinge löschen",
  overwrite: "Dinge überschreiben",
  install: "Software installieren",
  purchase: "einkaufen",
  send: "Dinge senden",
  configure: "Einstellungen ändern",
};

export const arming: typeof english.arming = {
  kind: "Genehmigung",
  list: "Genehmigungen",
  wants: (agent, what) => `${agent} möchte ${ACTS[what]}`,
  tried: "Versucht",
  scope: (time) =>
    `Die Genehmigung gilt ${time} lang für jede Aktion dieser Klasse, nicht nur für diese.`,
  approve: (time) => `Für ${time} erlauben`,
  reject: "Ablehnen",
  armed: (agent, what, until) => `${agent} darf bis ${until} ${ACTS[what]}.`,
  revoke: "Jetzt beenden",
  over: (agent, what, until) => `${agent} durfte bis ${until} ${ACTS[what]}.`,
  revoked: "Vorzeitig beendet",
  rejected: (agent, what) => `${agent} durfte nicht ${ACTS[what]}.`,
  expired: (agent, what) =>
    `${agent} wollte ${ACTS[what]}, doch niemand hat rechtzeitig entschieden.`,
};

export const scripts: typeof english.scripts = {
  title: "Skripte",
  hint: "Eine Wiederholung führt die Aktionen eines Laufs erneut aus und hält bei der ersten an, die nicht mehr passt. Sie braucht eigene Genehmigungen.",
  none: "Speichern Sie einen erfolgreichen Lauf auf seinem Beleg als Skript.",
  save: "Als Skript speichern",
  name: "Name",
  steps: (steps) => count(steps, "Schritt", "Schritte"),
  from: "Ursprünglicher Lauf",
  replay: "Wiederholen",
  actions: (name) => `Aktionen für ${name}`,
  remove: {
    label: "Löschen …",
    title: (name) => `„${name}“ löschen?`,
    body: "Sein Lauf und das Journal bleiben.",
    submit: "Löschen",
  },
  running: (done, steps) =>
    `Wiederholung läuft: ${done} von ${count(steps, "Schritt", "Schritten")} erledigt`,
  succeeded: (steps) => `Die Wiederholung ist fertig: ${count(steps, "Schritt", "Schritte")}.`,
  stopped: (step, steps) => `Die Wiederholung hielt bei Schritt ${step} von ${steps} an`,
  arm: (what) => `Befristet erlauben: ${what}`,
  armHint:
    "Der Agent darf dann für begrenzte Zeit jede Aktion dieser Klasse ausführen, nicht nur diese.",
  again: "Von vorn wiederholen",
};

export const logins: typeof english.logins = {
  title: "Gespeicherte Anmeldungen",
  hint: (agent) =>
    `${agent} kann sie auf der jeweiligen Website eintragen lassen und sieht sie nie. Auch Sie können sie nicht wieder auslesen.`,
  none: "Es gibt keine gespeicherten Anmeldungen.",
  add: "Anmeldung hinzufügen",
  name: "Name",
  nameHint: "Unter diesem Namen fragt der Agent danach.",
  origin: "Website",
  originHint: "Etwa https://example.com. Keine andere Website erhält die Werte.",
  fields: { username: "Benutzername", password: "Passwort", code: "Einmalcodes" },
  codeHint: "Der Einrichtungsschlüssel des Authenticators oder seine otpauth://-Adresse.",
  keep: "Ein leeres Feld behält seinen Wert, außer Sie ändern die Website.",
  kept: "Gespeichert",
  drop: (field) => `Entfernen: ${field}`,
  used: (when) => `zuletzt genutzt ${when}`,
  unused: "nie genutzt",
  actions: (name) => `Aktionen für ${name}`,
  edit: "Ändern …",
  editTitle: (name) => `„${name}“ ändern`,
  remove: {
    label: "Löschen …",
    title: (name) => `„${name}“ löschen?`,
    body: "Die Werte sind endgültig weg. Wo der Browser angemeldet ist, bleibt er es.",
    submit: "Löschen",
  },
};
