import type * as english from "../en/index.ts";

export const nodes: typeof english.nodes = {
  title: "Computer",
  hint: "Die Rechner, auf denen Agenten arbeiten. Jeder verbindet sich selbst mit diesem Server und braucht keinen offenen Port.",
  none: "Es wurde noch kein Computer hinzugefügt.",
  noneForYou:
    "Es gibt keinen Computer, den Sie ansehen dürfen. Inhaber und Admins können einen hinzufügen.",
  online: "Online",
  offline: "Offline",
  revoked: "Widerrufen",
  states: { paused: "Pausiert", disabled: "Deaktiviert", draining: "Läuft aus" },
  neverStarted: "Noch nicht gestartet",
  heard: (ago) => `zuletzt gehört ${ago}`,
  version: (version) => `Deskside ${version}`,
  clockOff: (minutes) => `Seine Uhr weicht um ${minutes} Min. von Ihrer ab`,
  isolation: {
    partial: "Agenten sind nur teilweise isoliert",
    none: "Agenten sind nicht isoliert",
  },
  who: (watch, control) => `Ansehen: ${watch} · Übernehmen: ${control}`,
  policies: { owner: "Sein Inhaber", admins: "Sein Inhaber und Admins", members: "Alle" },
  actions: (name) => `Aktionen für ${name}`,
  become: {
    active: { label: "Fortsetzen", hint: "Live-Ansichten und Agenten wieder annehmen" },
    paused: { label: "Pausieren", hint: "Live-Ansichten beenden, Aufrufe der Agenten ablehnen" },
    draining: { label: "Auslaufen lassen", hint: "Offenes läuft weiter, Neues beginnt nicht" },
    disabled: { label: "Deaktivieren", hint: "Live-Ansichten beenden, Agenten trennen" },
  },
  edit: {
    label: "Name und Zugriff …",
    title: (name) => `Name und Zugriff von ${name}`,
    name: "Name",
    watch: "Wer ansehen darf",
    control: "Wer übernehmen darf",
    controlHint:
      "Diese Personen können Anmeldungen, Dateien und Terminals seiner Agenten nutzen und dürfen auch ansehen.",
    notOwner: "Nur der Inhaber des Computers kann ändern, wer ansehen und übernehmen darf.",
  },
  add: {
    title: "Computer hinzufügen",
    again: "Neu registrieren …",
    againTitle: (name) => `${name} neu registrieren`,
    againBody:
      "Agenten und Einstellungen bleiben. Der alte Zugang endet, sobald der neue Code verwendet wird.",
    nameHint: "Bleibt das Feld leer, gilt der Name des Rechners.",
    submit: "Code anfordern",
    first: "1. Führen Sie dies auf dem Rechner aus",
    expires: (time) => `Der Code gilt einmal, bis ${time}. Er wird nicht erneut angezeigt.`,
    second: "2. Starten Sie dann Deskside",
    attend: "Ohne --attend arbeiten Agenten dort, aber niemand kann zusehen.",
    local:
      "Diese Adresse gilt nur auf dem Rechner des Servers. Setzen Sie für andere listen oder public_url.",
    waiting: "Warten auf den Rechner …",
    expired: "Der Code ist abgelaufen. Schließen Sie dies und fordern Sie einen neuen an.",
    enrolled: (name) => `${name} ist registriert. Warten auf den Start …`,
    online: (name) => `${name} ist online.`,
  },
  revoke: {
    label: "Zugang widerrufen …",
    title: (name) => `Zugang von ${name} widerrufen?`,
    body: "Seine Live-Ansichten enden, seine Agenten werden getrennt, und Deskside hält dort an. Ein neuer Code bringt ihn zurück.",
    submit: "Widerrufen",
  },
  remove: {
    label: "Entfernen …",
    title: (name) => `${name} entfernen?`,
    body: "Seine Live-Ansichten enden, und seine Agenten haben keinen Computer mehr. Ihre Anmeldungen und Dateien bleiben auf dem Rechner.",
    submit: "Entfernen",
  },
};
