import type * as english from "../en/index.ts";
import { owns } from "./grammar.ts";

export const picker: typeof english.picker = {
  title: "Computer wählen",
  another: "Anderen Computer wählen",
  note: (agent) => `Zusehen ändert nicht, wo ${owns(agent)} Arbeit läuft.`,
  pinned: (agent, node) => `${agent} ist an ${node} gebunden.`,
  unpinned: (agent) => `${agent} ist an keinen Computer gebunden.`,
  change: (agent) => ["Das lässt sich unter ", `${owns(agent)} Fähigkeiten`, " ändern."],
  pinnedTo: (agent) => `An ${agent} gebunden`,
  none: "Es gibt keinen Computer, den Sie ansehen dürfen.",
  notYours: "Sie dürfen ihn nicht ansehen",
  reasons: {
    offline: "Offline",
    paused: "Pausiert — nicht verfügbar",
    disabled: "Deaktiviert — nicht verfügbar",
    draining: "Läuft aus — nicht verfügbar",
    "no-display": "Keine Bildschirmsitzung",
    "no-browser": "Kein Browser gefunden",
    "no-terminal": "Kein Terminal",
    "not-attended": "Live-Ansicht ist abgeschaltet",
    "cluster-node": "Cluster-Knoten — nur lesbar",
  },
};

export const unwatchable: typeof english.unwatchable = {
  briefly: {
    offline: "Dieser Computer ist offline",
    paused: "Dieser Computer ist pausiert",
    disabled: "Dieser Computer ist deaktiviert",
    draining: "Dieser Computer läuft aus",
    "no-display": "Dieser Computer hat keine Bildschirmsitzung",
    "no-browser": "Auf diesem Computer wurde kein Browser gefunden",
    "no-terminal": "Dieser Computer kann keine Shell anbieten",
    "not-attended": "Auf diesem Computer ist die Live-Ansicht abgeschaltet",
    "cluster-node": "Dieser Computer ist ein Cluster-Knoten",
  },
  inFull: (agent, node) => ({
    offline: {
      title: `${node} ist offline`,
      body: "Starten Sie Deskside auf diesem Rechner, um ihn zurückzuholen.",
    },
    paused: {
      title: `${node} ist pausiert`,
      body: "Er nimmt keine Live-Ansichten an, bis er in den Einstellungen fortgesetzt wird.",
    },
    disabled: {
      title: `${node} ist deaktiviert`,
      body: "Er nimmt keine Live-Ansichten an, bis er in den Einstellungen wieder aktiviert wird.",
    },
    draining: {
      title: `${node} läuft aus`,
      body: "Er beendet, was er hat, und nimmt keine neuen Live-Ansichten an.",
    },
    "no-display": {
      title: `${node} hat keine Bildschirmsitzung`,
      body: `${agent} braucht auf einem Rechner eine Anzeige, bevor Sie zusehen können. Starten Sie dort eine Desktop-Sitzung und darin Deskside.`,
    },
    "no-browser": {
      title: `Kein Browser auf ${node} gefunden`,
      body: `${agent} braucht auf einem Rechner einen eigenen Browser, bevor Sie zusehen können. Installieren Sie dort Chrome, Edge oder Chromium, oder nennen Sie Deskside einen vorhandenen.`,
    },
    "no-terminal": {
      title: `${node} kann keine Shell anbieten`,
      body: "Führen Sie auf diesem Rechner deskside doctor aus, um den Grund zu erfahren.",
    },
    "not-attended": {
      title: `Auf ${node} ist die Live-Ansicht abgeschaltet`,
      body: "Führen Sie zum Einschalten auf diesem Rechner aus:",
    },
    "cluster-node": {
      title: `${node} ist ein Cluster-Knoten`,
      body: "Cluster-Knoten werden aufgeführt, lassen sich aber nicht ansehen.",
    },
  }),
  lastHeard: (ago, when) => `Zuletzt gemeldet ${ago} (${when}).`,
  command: "Befehl",
  perhapsUnattended: "Ist die Live-Ansicht dort abgeschaltet, schaltet dieser Befehl sie ein:",
  watchInstead: {
    screen: "Stattdessen den Bildschirm ansehen",
    terminal: "Stattdessen das Terminal ansehen",
  },
  manage: "Computer verwalten",
  forbidden: {
    title: "Sie dürfen diesen Computer nicht ansehen",
    body: "Wer zusehen darf, entscheidet sein Inhaber. Bitten Sie ihn um die Freigabe.",
  },
  fleetStopped: {
    title: "Live-Ansichten sind geschlossen",
    body: "Ein Inhaber oder Admin kann den Stopp auf der Seite „Agenten“ aufheben.",
  },
  asleep: (agent) => ({
    title: `${owns(agent)} Browser schläft`,
    body: `Er wurde beendet, als niemand ihn nutzte. Anmeldungen und Dateien bleiben erhalten, und er wacht auch auf, wenn ${agent} ihn braucht.`,
  }),
  wake: "Wecken",
  noSocket: {
    title: "Der WebSocket ließ sich nicht öffnen",
    body: "Der Server antwortet, aber sein WebSocket wird blockiert. Lassen Sie den Proxy vor Deskside WebSocket-Upgrades durchreichen.",
  },
  socketSlow:
    "Der Server antwortet, aber sein WebSocket ist noch nicht offen. Vielleicht hält ein Proxy ihn auf.",
};

export const noComputer: typeof english.noComputer = {
  title: (agent) => `${agent} hat noch keinen Computer`,
  body: "Agenten arbeiten auf Ihren eigenen Rechnern. Fügen Sie einen hinzu, dann können Sie zusehen, bei Bedarf übernehmen und vormachen, wie Sie etwas erledigen.",
  steps: [
    "Holen Sie sich hier einen Einmalcode.",
    "Führen Sie den zugehörigen Befehl auf dem Rechner aus.",
  ],
  unpinned: (agent) =>
    `Legen Sie fest, wo ${owns(agent)} Arbeit läuft, oder sehen Sie einem Computer ohne Bindung zu.`,
  askAdmin: "Ein Inhaber oder Admin Ihrer Organisation kann ihm einen zuweisen.",
  add: "Computer hinzufügen",
  pin: "An einen Computer binden",
  how: "So funktioniert es",
  explained: [
    "Ein Computer ist einer Ihrer Rechner, auf dem Deskside läuft. Er verbindet sich selbst mit diesem Server und braucht weder eine öffentliche Adresse noch einen offenen Port.",
    "Jeder Agent erhält dort ein Browserprofil und einen Dateiordner, getrennt von denen aller anderen.",
    "Anfangs darf nur zusehen und übernehmen, wer den Computer hinzugefügt hat. Diese Person kann andere zulassen, und jedes Zusehen und jede Übernahme steht unter „Aktivität“.",
  ],
};
