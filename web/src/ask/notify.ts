// A browser notification for each request for a person, once however many pages are open.

import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import logo from "../icon.svg";
import { text } from "../messages.ts";

/** Present while notifications are on. It holds the open requests that have had one. */
const KEY = "deskside.notified";
const POLL_MS = 5_000;

export type Standing = "on" | "off" | "denied" | "unavailable";

export function standing(): Standing {
  try {
    if (!isSecureContext) return "unavailable";
    const wanted = localStorage.getItem(KEY) !== null;
    if (Notification.permission === "denied") return "denied";
    return wanted && Notification.permission === "granted" ? "on" : "off";
  } catch {
    return "unavailable";
  }
}

export async function toggle(): Promise<Standing> {
  if (standing() === "on") localStorage.removeItem(KEY);
  else if ((await Notification.requestPermission()) === "granted") localStorage.setItem(KEY, "");
  return standing();
}

async function notify(): Promise<void> {
  const agents = await api.agents();
  const told = localStorage.getItem(KEY)?.split(" ");
  if (!told) return;
  const open = agents.flatMap(({ id, name, ask, controller }) =>
    ask ? [{ id, name, ask, controller, tag: `${id}@${ask.at}` }] : [],
  );
  localStorage.setItem(KEY, open.map(({ tag }) => tag).join(" "));
  for (const { id, name, ask, controller, tag } of open) {
    if (controller || told.includes(tag)) continue;
    const shown = new Notification(text.ask.title(name), { body: ask.reason, tag, icon: logo });
    shown.onclick = () => {
      shown.close();
      // In a new tab, unless this is the place: leaving could end another view.
      if (location.pathname === paths.computer(id)) focus();
      else window.open(paths.computer(id), "_blank", "noopener");
    };
  }
}

/** It goes on while the page is hidden, which is when a notification is of use. */
export function notifyOfAsks(): void {
  setInterval(() => {
    if (standing() !== "on") return;
    navigator.locks.request(KEY, { ifAvailable: true }, (held) => held && notify()).catch(() => {});
  }, POLL_MS);
}
