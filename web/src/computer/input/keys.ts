// Turns the viewer's key events into the wire's, with no DOM of its own.

import type { Input } from "../../protocol.ts";

const [ALT, CONTROL, META, SHIFT] = [1, 2, 4, 8];
const MODIFIER = /^(Shift|Control|Alt|AltGraph|Meta|CapsLock)$/;
/** "Enter" or "F5", as against "é", or the two letters that one Arabic key types. */
const NAMED = /^[A-Z][A-Za-z0-9]+$/;
/** What browsers report for a key that an input method took. */
const COMPOSING = 229;
const DOUBLE_ESCAPE_MS = 800;

type Modified = Pick<KeyboardEvent, "altKey" | "ctrlKey" | "metaKey" | "shiftKey">;
type Key = Extract<Input, { type: "key" }>;

export const modifiersOf = (event: Modified): number =>
  (event.altKey ? ALT : 0) |
  (event.ctrlKey ? CONTROL : 0) |
  (event.metaKey ? META : 0) |
  (event.shiftKey ? SHIFT : 0);

/** Its text comes later, and once, when the composition ends. */
export const isComposing = (event: KeyboardEvent): boolean =>
  event.isComposing ||
  event.keyCode === COMPOSING ||
  /^(Dead|Process|Compose|Unidentified|)$/.test(event.key);

/** Shortcuts that the viewer's own browser or system keeps. */
export function isReserved(event: KeyboardEvent, mac: boolean): boolean {
  if (event.key === "Tab") return event.ctrlKey || event.metaKey || (event.altKey && !mac);
  return (mac ? event.metaKey : event.ctrlKey) && !event.altKey && /^[wtnq]$/i.test(event.key);
}

export function textOf(event: KeyboardEvent, mac: boolean): string | null {
  if (NAMED.test(event.key) && event.key !== "Enter") return null;
  // Windows reports AltGr as Control and Alt. On a Mac, Option is what AltGr is elsewhere.
  const shortcut = event.metaKey || event.ctrlKey || (event.altKey && !mac);
  if (shortcut && (mac || !event.getModifierState("AltGraph"))) return null;
  return event.key === "Enter" ? "\r" : event.key;
}

/** Knows which keys the node holds down, so that each goes up once, and only those do. */
export class Keys {
  readonly #held = new Map<string, Key>();

  constructor(readonly mac: boolean) {}

  down(event: KeyboardEvent): Input[] {
    // Held since before control began, as T may be.
    if (event.repeat && !this.#held.has(placeOf(event)) && !event.metaKey) return [];
    const text = textOf(event, this.mac);
    const spent = text && event.key !== "Enter" ? ALT | CONTROL : 0;
    const key: Key = {
      type: "key",
      down: true,
      key: event.key,
      code: event.code,
      key_code: event.keyCode,
      location: event.location,
      repeat: event.repeat,
      modifiers: modifiersOf(event) & ~spent,
      text,
      mac: this.mac,
    };
    // A Mac never reports the release of a key that was pressed with Command.
    if (this.mac && event.metaKey && !MODIFIER.test(event.key)) return [key, lifted(key, event)];
    this.#held.set(placeOf(event), key);
    return [key];
  }

  up(event: KeyboardEvent): Input[] {
    const key = this.#held.get(placeOf(event));
    this.#held.delete(placeOf(event));
    return key ? [lifted(key, event)] : [];
  }

  /** Returns whether any key was down. */
  clear(): boolean {
    const any = this.#held.size > 0;
    this.#held.clear();
    return any;
  }
}

const placeOf = ({ code, key }: KeyboardEvent): string => code || key;

const lifted = (key: Key, event: Modified): Key => ({
  ...key,
  down: false,
  repeat: false,
  text: null,
  modifiers: modifiersOf(event),
});

/** Gives a test that is true for the second of two quick presses of Escape. */
export function doubleEscape(): (event: KeyboardEvent) => boolean {
  let first: number | null = null;
  return (event) => {
    if (event.repeat) return false;
    const isEscape = event.key === "Escape" && !isComposing(event);
    const second = isEscape && first !== null && event.timeStamp - first <= DOUBLE_ESCAPE_MS;
    first = isEscape && !second ? event.timeStamp : null;
    return second;
  };
}
