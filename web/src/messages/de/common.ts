import type * as english from "../en/index.ts";

export const common: typeof english.common = {
  product: "Deskside",
  documentTitle: (page) => `${page} · Deskside`,
  tryAgain: "Erneut versuchen",
  close: "Schließen",
  fleet: "Agenten",
  allAgents: "Alle Agenten",
  activity: "Aktivität",
  signOut: "Abmelden",
  signOutFailed: "Sie sind noch angemeldet: Der Server hat nicht geantwortet.",
  idle: "Untätig — keine laufende Aufgabe",
  mission: (name) => `Mission: ${name}`,
  unreachable: {
    title: "Der Server ist nicht erreichbar",
    body: "Prüfen Sie Ihre Verbindung und ob Deskside noch läuft.",
  },
  outOfDate: "Der Server ist nicht erreichbar, daher ist diese Seite womöglich veraltet.",
  notLoaded: "Die Seite konnte nicht geladen werden",
  notFound: {
    title: "Hier gibt es nichts",
    body: "Die Adresse ist vielleicht vertippt, oder ihr Ziel wurde entfernt.",
  },
  cancel: "Abbrechen",
  save: "Speichern",
  saved: "Gespeichert.",
  done: "Fertig",
  copy: "Kopieren",
  copied: "Kopiert.",
  copyByHand:
    "Dieser Browser erlaubt das Kopieren nicht. Der Text ist markiert: Kopieren Sie ihn selbst.",
  navigation: "Hauptmenü",
  language: "Sprache",
  languageNotKept:
    "Dieser Browser speichert keine Website-Daten. Ändern Sie stattdessen seine Sprache.",
  roles: { owner: "Inhaber", admin: "Admin", member: "Mitglied" },
  problems: {
    unauthenticated: "Sie sind nicht angemeldet. Melden Sie sich erneut an.",
    forbidden: "Dafür fehlt Ihnen die Berechtigung. Fragen Sie einen Inhaber oder Admin.",
    "not-found": "Das gibt es nicht, oder es wurde entfernt.",
    "rate-limited": "Das waren zu viele Versuche. Warten Sie etwas und versuchen Sie es erneut.",
    "viewer-limit":
      "Diese Sitzung hat schon so viele Zuschauer wie erlaubt. Schließen Sie eine ihrer Seiten.",
    "control-policy": "Die Regeln dieses Computers erlauben Ihnen die Steuerung nicht.",
    "control-held": "Jemand anderes hat gerade die Steuerung.",
    "not-in-control": "Sie haben die Steuerung nicht.",
    "already-extended": "Die Steuerung wurde schon einmal verlängert.",
    "node-offline": "Der Computer ist offline. Starten Sie Deskside dort.",
    "node-paused": "Der Computer ist pausiert. Setzen Sie ihn in den Einstellungen fort.",
    "node-disabled": "Der Computer ist deaktiviert. Aktivieren Sie ihn in den Einstellungen.",
    "node-draining": "Der Computer läuft aus und nimmt nichts Neues an.",
    "fleet-stopped": "Alle Computer sind gestoppt. Ein Inhaber oder Admin kann den Stopp aufheben.",
    "no-browser": "Auf diesem Computer wurde kein Browser gefunden.",
    "no-display": "Dieser Computer hat keine Bildschirmsitzung.",
    "no-terminal": "Dieser Computer kann keine Shell anbieten.",
    "demonstration-state": "Das geht mit dieser Vorführung nicht mehr, oder noch nicht.",
    "already-decided": "Darüber wurde schon entschieden.",
    "no-steps": "Es gibt keine Schritte, aus denen ein Skill werden könnte.",
    "not-recorded": "Davon gibt es keine Aufzeichnung.",
    unavailable: "Der Server ist gerade nicht verfügbar. Versuchen Sie es gleich noch einmal.",
    internal: "Im Server ist ein Fehler aufgetreten. Die Ursache steht in seinem Protokoll.",
  },
};

export const settings: typeof english.settings = {
  title: "Einstellungen",
  tabs: { account: "Konto", people: "Personen", nodes: "Computer" },
};
