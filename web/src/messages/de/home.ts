import type * as english from "../en/index.ts";

const and = new Intl.ListFormat("de");

export const home: typeof english.home = {
  agents: (count) => (count === 1 ? "1 Agent" : `${count} Agenten`),
  online: (online, all) => `${online} von ${all} ${all === 1 ? "Computer" : "Computern"} online`,
  addAgent: "Agent hinzufügen",
  search: "Agent, Aufgabe oder Computer suchen",
  noMatch: "Dazu passt kein Agent.",
  none: "Es gibt noch keine Agenten",
  firstComputer:
    "Agenten arbeiten auf Ihren eigenen Rechnern. Fügen Sie erst einen Computer hinzu, dann einen Agenten.",
  thenAgent:
    "Ihr Computer ist bereit. Fügen Sie einen Agenten hinzu, um seine Verbindungsadresse zu erhalten.",
  askAdmin: "Ein Inhaber oder Admin Ihrer Organisation kann einen hinzufügen.",
  noNode: "Noch kein Computer",
  closedNode: "Ein Computer, den Sie nicht ansehen dürfen",
  controls: (person) => (person ? `${person} steuert` : "Sie steuern"),
  watching: (others, you) =>
    `${and.format(you ? ["Sie", ...others] : others)} ${!you && others.length === 1 ? "sieht" : "sehen"} zu`,
};

export const stopSwitch: typeof english.stopSwitch = {
  banner: (reason, since) => `Alle Computer sind gestoppt — „${reason}“ · seit ${since}`,
  closed: "Solange der Stopp gilt, bleiben Live-Ansichten geschlossen.",
  by: (person, when) => `Gestoppt von ${person}, ${when}`,
  stop: "Alle Computer stoppen",
  stopTitle: "Alle Computer stoppen?",
  stopHelp:
    "Jede Live-Ansicht Ihrer Organisation endet, und neue Aufrufe der Agenten werden abgelehnt, bis ein Inhaber oder Admin den Stopp aufhebt. Anmeldungen und Dateien bleiben erhalten.",
  reason: "Grund",
  reasonHint: "Das sehen alle, auf jeder Seite.",
  resume: "Stopp aufheben",
  resumeTitle: "Den Stopp aufheben?",
  resumeHelp: "Agenten können sofort wieder handeln, und Live-Ansichten lassen sich öffnen.",
};
