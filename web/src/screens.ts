// The kinds of screen that an agent can work on.

import type { Agent, Node, ScreenKind } from "./protocol.ts";

export const SCREENS: readonly ScreenKind[] = ["browser", "desktop", "machine", "own-browser"];

/** Whether a whole display is captured, and not a browser's tab. */
export const isDisplay = (screen: ScreenKind): screen is "desktop" | "machine" =>
  screen === "desktop" || screen === "machine";

/** What belongs to a computer's owner is the agent's only on the one that it is pinned to. */
export const screenOn = ({ screen, node_id }: Agent, node: string | null): ScreenKind =>
  screen === "desktop" || node === node_id ? screen : "browser";

/** A computer that has not said what it can do may offer anything. */
export function offers(node: Node | undefined, screen: ScreenKind): boolean {
  const can = node?.capabilities;
  if (!can || screen === "browser") return true;
  return { desktop: can.desktop, machine: can.own_screen, "own-browser": can.own_browser }[screen];
}
