import type * as english from "../en/index.ts";
import { owns } from "./grammar.ts";

export const screens: typeof english.screens = {
  title: "Bildschirm",
  hint: "Eine Änderung schließt die Fenster und Tabs des Agenten und beendet jede Übernahme. Anmeldungen und Dateien bleiben erhalten.",
  label: "Arbeitet mit",
  notOffered: (kind, node) => `${kind} (auf ${node} nicht verfügbar)`,
  choices: {
    browser: "Eigener Browser",
    desktop: "Eigener Desktop",
    machine: "Echter Bildschirm des Computers",
    "own-browser": "Browser des Computerbesitzers",
  },
  explained: {
    browser: "Zuschauer sehen jeweils einen Tab. Geheimnisse sind in Aufzeichnungen verdeckt.",
    desktop:
      "Sein Browser läuft in einem Fenster neben anderen Programmen. Aufzeichnungen können Geheimnisse außerhalb von Webseiten nicht verdecken, und Aufgaben lassen sich nicht vorführen.",
    machine:
      "Er teilt Bildschirm, Maus und Tastatur mit der Person dort und wartet, solange sie arbeitet. Zuschauer sehen den ganzen Bildschirm, und Aufzeichnungen verdecken nichts.",
    "own-browser":
      "Er nutzt die Anmeldungen dieser Person. Er und seine Zuschauer sehen nur die Tabs, die er öffnet.",
  },
  names: {
    browser: "Nur Browser",
    desktop: "Ganzer Desktop",
    machine: "Bildschirm des Besitzers",
    "own-browser": "Browser des Besitzers",
  },
  hints: (agent, node) => ({
    browser: `Das ist ${owns(agent)} eigener Browser, nicht der ganze Desktop.`,
    desktop: `Das ist ${owns(agent)} eigener Desktop mit allen Fenstern.`,
    machine: `Das ist der echte Bildschirm von ${node}, wie ihn die Person dort sieht.`,
    "own-browser": `Diesen Tab hat ${agent} im Browser des Besitzers auf ${node} geöffnet. Dessen andere Tabs werden nie gezeigt.`,
  }),
  bar: {
    desktop: (agent) => `${owns(agent)} Desktop`,
    machine: (node) => `Bildschirm von ${node}`,
  },
  unmasked: {
    desktop: "Aufzeichnungen können Geheimnisse außerhalb von Webseiten nicht verdecken.",
    machine: "Aufzeichnungen können Geheimnisse auf diesem Bildschirm nicht verdecken.",
  },
  recorded: "Diese Sitzung wird aufgezeichnet.",
  states: {
    desktop: {
      unstarted: "Der Desktop startet bei der ersten Nutzung.",
      starting: "Der Desktop startet …",
      running: "Der Desktop läuft.",
      asleep: "Der Desktop ruht. Dateien und Anmeldungen bleiben erhalten.",
      failed: "Der Desktop startet nicht. Die Live-Ansicht nennt den Grund.",
    },
    shared: {
      unstarted: "Die Verbindung entsteht bei der ersten Nutzung.",
      starting: "Verbindung wird hergestellt …",
      running: "Verbunden.",
      asleep: "Getrennt, solange niemand ihn nutzt.",
      failed: "Die Verbindung gelingt nicht. Die Live-Ansicht nennt den Grund.",
    },
  },
  asleep: (agent) => `${owns(agent)} Desktop schläft`,
  detached: (agent) => `${agent} nutzt diesen Bildschirm gerade nicht`,
  failed: (node) => ({
    desktop: `Der Desktop auf ${node} ist nicht gestartet`,
    machine: `Der Bildschirm von ${node} kann nicht gezeigt werden`,
    "own-browser": `Der Browser des Besitzers auf ${node} ist nicht erreichbar`,
  }),
  consent: (node) =>
    `Der Browser auf ${node} fragt zuerst seinen Besitzer. Dort muss jemand zustimmen.`,
  unavailable: (node) => `${node} bietet den Bildschirm dieses Agenten nicht an`,
  change: "Bildschirm ändern",
  restart: {
    action: "Neu starten",
    confirm: (agent) => `${owns(agent)} Bildschirm neu starten?`,
    warning:
      "Seine Fenster und Tabs werden geschlossen, und Ungespeichertes darin geht verloren. Hat jemand die Steuerung, geschieht das erst nach der Rückgabe.",
  },
  noTeaching: (agent) =>
    `Zum Vorführen braucht es ${owns(agent)} eigenen Browser, und dies ist ein ganzer Desktop. Schritte werden aus Webseiten gelesen, nicht aus anderen Programmen.`,
};
