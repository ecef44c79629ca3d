// An agent's tools, a computer's switches and figures, and notifications.

import type { AccessLevel, Destructive, Switches, VaultWithheld } from "../../protocol.ts";
import { count, owns } from "./grammar.ts";

export const tools = {
  title: "Tools",
  connect: {
    title: "Connect an MCP client",
    hint: (agent: string) =>
      `Any MCP client that has this address and the token works as ${agent}.`,
    address: "MCP address",
    configuration: "MCP client configuration",
    transport: "Transport",
    http: "Streamable HTTP",
    stdio: "stdio",
    stdioHint: "For a client that only starts programs. It needs deskside on its PATH.",
    placeholder: (name: string) =>
      `Put the agent's token in place of ${name}. It is shown only when it is made.`,
    newToken: "Get a new token",
  },
  access: {
    title: "What it may do",
    hint: "What an agent may not use is neither listed nor callable.",
    level: "Access beside the browser",
    levels: {
      none: { label: "None", hint: "The browser alone." },
      read: { label: "Read", hint: "It also reads, lists and searches its files." },
      files: { label: "Files", hint: "It also edits its files." },
      terminal: {
        label: "Terminal",
        hint: "It also runs commands, and works its desktop if it has one.",
      },
    } satisfies Record<AccessLevel, { label: string; hint: string }>,
    rawCdp: "Allow raw CDP",
    rawCdpHint:
      "For Playwright and Puppeteer. What is done over CDP is not journalled and needs no approval.",
    approval: "Needs a person's approval",
    approvalHint:
      "The class is worked out from an action's target. Requests arrive in My Decisions.",
  },
  classes: {
    delete: "Deleting",
    overwrite: "Overwriting",
    install: "Installing",
    purchase: "Purchasing",
    send: "Sending",
    configure: "Changing settings",
  } satisfies Record<Destructive, string>,
  offered: (tools: number) => `${count(tools, "tool")} offered now`,
  withheld: {
    "raw-cdp": (agent: string) =>
      `${agent} cannot use saved logins, since raw CDP could read them back. Turn that off to offer vault_fill.`,
    desktop: (agent: string) =>
      `${agent} cannot use saved logins, since it could read them back on its desktop. Lower its access, or give it a browser as its screen.`,
    "no-sandbox": (agent: string) =>
      `${agent} cannot use saved logins, since its shell could read them back on a computer with no sandbox. Lower its access, or install bubblewrap there.`,
  } satisfies Record<VaultWithheld, (agent: string) => string>,
  parts: { browser: "Browser", files: "Files", terminal: "Terminal" } satisfies Record<
    keyof Switches,
    string
  >,
  switchedOff: (node: string, parts: string) => `The owner of ${node} has switched off: ${parts}.`,
  switches: {
    label: "What agents may use…",
    title: (node: string) => `What agents may use on ${node}`,
    hint: "A part that is off is closed to every agent here, whatever its access level.",
  },
};

export const vitals = {
  cpu: (share: string) => `CPU ${share}`,
  memory: (share: string) => `Memory ${share}`,
  disk: (share: string) => `Disk ${share}`,
  inFull: (memory: string, ofMemory: string, disk: string, ofDisk: string) =>
    `Memory: ${memory} of ${ofMemory}. Disk: ${disk} of ${ofDisk}.`,
  person: "A person",
  parts: { browser: "browser", files: "files", terminal: "terminal" },
  screen: "screen",
  acting: (who: string, parts: string) => `${who} is acting: ${parts}`,
};

export const files = {
  open: "Browse files",
  title: (agent: string) => `${owns(agent)} files`,
  folders: "Folders",
  root: "File root",
  name: "Name",
  size: "Size",
  changed: "Changed",
  loading: "Reading the folder…",
  empty: "This folder is empty.",
  more: "Show more",
  hint: "Read-only. Each download is listed under Activity.",
};

export const notifications = {
  title: "In this browser",
  hint: "A notification when an agent asks for a person, while any Deskside page is open.",
  offer: "Notify me",
  turnOn: "Turn on",
  turnOff: "Turn off",
  on: "Notifications are on.",
  off: "Notifications are off.",
  denied: "This browser blocks notifications from Deskside. Allow them in its site settings.",
  unavailable: "This browser shows no notifications here. They need HTTPS, and site data.",
};

export const webhook = {
  title: "Webhook",
  hint: "Each request for a person is posted to this address, signed, and retried if it fails.",
  address: "Address",
  addressHint: "Saving makes a new signing secret.",
  secret: "Signing secret",
  secretHint: "Copy it now. It is not shown again.",
  test: "Send a test",
  remove: "Remove",
  never: "Nothing has been sent yet.",
  delivered: (when: string) => `Last delivery: ${when}.`,
  failed: (when: string) => `The last delivery failed: ${when}.`,
};
