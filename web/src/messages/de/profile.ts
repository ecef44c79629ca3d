import type * as english from "../en/index.ts";

const sites = (count: number): string => (count === 1 ? "1 Website" : `${count} Websites`);

export const profile: typeof english.profile = {
  title: "Eigene Anmeldungen und Dateien",
  own: (agent, node) => `${agent} hat auf ${node} ein eigenes Browserprofil.`,
  isolation: {
    full: "Kein anderer Agent kann dessen Cookies, Sitzungen oder Dateien lesen.",
    partial:
      "Die Sandbox dieses Computers ist unvollständig. Ein anderer Agent kann diese Dateien nicht " +
      "direkt öffnen, sieht aber laufende Befehle und erreicht womöglich Dienste des Computers.",
    none: "Dieser Computer hat keine Sandbox. Die Shell eines anderen Agenten könnte Cookies und Dateien lesen.",
  },
  remedy: ["Den Grund nennt", "auf diesem Computer."],
  measuring: "Wird ermittelt …",
  created: "Angelegt",
  lastUsed: "Zuletzt benutzt",
  signedIn: "Angemeldet bei",
  disk: "Belegter Speicher",
  lastReset: "Zuletzt zurückgesetzt",
  notYet: "noch nicht",
  never: "nie",
  justNow: "gerade eben",
  uncounted: "wird beim nächsten Start des Browsers gezählt",
  sites,
  reset: "Anmeldungen und Dateien zurücksetzen",
  mayNotReset: "Zurücksetzen darf nur, wer diesen Computer steuern darf.",
  wasReset: "Die Anmeldungen und Dateien auf diesem Computer wurden gelöscht.",
  working: (agent) =>
    `${agent} arbeitet gerade auf diesem Computer. Pausieren Sie den Agenten oder warten Sie das Ende des Laufs ab.`,
  confirm: {
    title: (agent, node) => `Anmeldungen und Dateien von ${agent} auf ${node} zurücksetzen?`,
    loses: (agent, count) =>
      `${agent} wird von ${count ? sites(count) : "allen Websites"} abgemeldet, und die Downloads dort werden gelöscht.`,
    final:
      "Andere Agenten auf diesem Computer bleiben unberührt. Das lässt sich nicht rückgängig machen.",
    name: "Geben Sie zur Bestätigung den Namen des Agenten ein:",
    submit: "Zurücksetzen",
  },
};
