import type * as english from "../en/index.ts";
import { count } from "./grammar.ts";

export const tools: typeof english.tools = {
  title: "Werkzeuge",
  connect: {
    title: "MCP-Client verbinden",
    hint: (agent) => `Jeder MCP-Client mit dieser Adresse und dem Token arbeitet als ${agent}.`,
    address: "MCP-Adresse",
    configuration: "Konfiguration für MCP-Clients",
    transport: "Transport",
    http: "Streamable HTTP",
    stdio: "stdio",
    stdioHint: "Für Clients, die nur Programme starten. deskside muss in deren PATH liegen.",
    placeholder: (name) =>
      `Ersetzen Sie ${name} durch das Token des Agenten. Es wird nur beim Erstellen gezeigt.`,
    newToken: "Neues Token holen",
  },
  access: {
    title: "Was er darf",
    hint: "Was ein Agent nicht nutzen darf, sieht er nicht und kann er nicht aufrufen.",
    level: "Zugriff neben dem Browser",
    levels: {
      none: { label: "Keiner", hint: "Nur der Browser." },
      read: { label: "Lesen", hint: "Er liest, listet und durchsucht auch seine Dateien." },
      files: { label: "Dateien", hint: "Er bearbeitet auch seine Dateien." },
      terminal: {
        label: "Terminal",
        hint: "Er führt auch Befehle aus und bedient seinen Desktop, falls er einen hat.",
      },
    },
    rawCdp: "Direktes CDP erlauben",
    rawCdpHint:
      "Für Playwright und Puppeteer. Was über CDP geschieht, kommt nicht ins Journal und braucht keine Genehmigung.",
    approval: "Braucht die Genehmigung einer Person",
    approvalHint:
      "Die Klasse ergibt sich aus dem Ziel einer Aktion. Anfragen erscheinen unter „Entscheidungen“.",
  },
  classes: {
    delete: "Löschen",
    overwrite: "Überschreiben",
    install: "Installieren",
    purchase: "Kaufen",
    send: "Senden",
    configure: "Einstellungen ändern",
  },
  offered: (tools) => `${count(tools, "Werkzeug", "Werkzeuge")} im Angebot`,
  withheld: {
    "raw-cdp": (agent) =>
      `${agent} kann gespeicherte Anmeldungen nicht nutzen, da direktes CDP sie auslesen könnte. Schalten Sie es ab, um vault_fill anzubieten.`,
    desktop: (agent) =>
      `${agent} kann gespeicherte Anmeldungen nicht nutzen, da sie sich auf dem Desktop auslesen ließen. Senken Sie den Zugriff oder wählen Sie einen Browser als Bildschirm.`,
    "no-sandbox": (agent) =>
      `${agent} kann gespeicherte Anmeldungen nicht nutzen, da die Shell sie auf einem Computer ohne Sandbox auslesen könnte. Senken Sie den Zugriff oder installieren Sie dort bubblewrap.`,
  },
  parts: { browser: "Browser", files: "Dateien", terminal: "Terminal" },
  switchedOff: (node, parts) => `Der Inhaber von ${node} hat abgeschaltet: ${parts}.`,
  switches: {
    label: "Was Agenten nutzen dürfen …",
    title: (node) => `Was Agenten auf ${node} nutzen dürfen`,
    hint: "Was abgeschaltet ist, bleibt hier jedem Agenten verschlossen, gleich welchen Zugriff er hat.",
  },
};

export const vitals: typeof english.vitals = {
  cpu: (share) => `CPU ${share}`,
  memory: (share) => `RAM ${share}`,
  disk: (share) => `Platte ${share}`,
  inFull: (memory, ofMemory, disk, ofDisk) =>
    `Arbeitsspeicher: ${memory} von ${ofMemory}. Platte: ${disk} von ${ofDisk}.`,
  person: "Eine Person",
  parts: { browser: "Browser", files: "Dateien", terminal: "Terminal" },
  screen: "Bildschirm",
  acting: (who, parts) => `${who} arbeitet: ${parts}`,
};

export const files: typeof english.files = {
  open: "Dateien durchsehen",
  title: (agent) => `Dateien von ${agent}`,
  folders: "Ordner",
  root: "Stammordner",
  name: "Name",
  size: "Größe",
  changed: "Geändert",
  loading: "Der Ordner wird gelesen …",
  empty: "Dieser Ordner ist leer.",
  more: "Mehr zeigen",
  hint: "Nur zum Lesen. Jeder Download steht unter „Aktivität“.",
};

export const notifications: typeof english.notifications = {
  title: "In diesem Browser",
  hint: "Eine Benachrichtigung, wenn ein Agent um eine Person bittet, solange eine Deskside-Seite offen ist.",
  offer: "Benachrichtigen",
  turnOn: "Einschalten",
  turnOff: "Ausschalten",
  on: "Benachrichtigungen sind an.",
  off: "Benachrichtigungen sind aus.",
  denied:
    "Dieser Browser blockiert Benachrichtigungen von Deskside. Erlauben Sie sie in den Website-Einstellungen.",
  unavailable:
    "Dieser Browser zeigt hier keine Benachrichtigungen. Sie brauchen HTTPS und Website-Daten.",
};

export const webhook: typeof english.webhook = {
  title: "Webhook",
  hint: "Jede Bitte um eine Person geht signiert an diese Adresse und wird bei Fehlern wiederholt.",
  address: "Adresse",
  addressHint: "Beim Speichern entsteht ein neuer Signaturschlüssel.",
  secret: "Signaturschlüssel",
  secretHint: "Kopieren Sie ihn jetzt. Er wird nicht noch einmal gezeigt.",
  test: "Test senden",
  remove: "Entfernen",
  never: "Noch wurde nichts gesendet.",
  delivered: (when) => `Letzte Zustellung: ${when}.`,
  failed: (when) => `Die letzte Zustellung schlug fehl: ${when}.`,
};
