// Joins a terminal's display and feed to the page's connection.

import { isYours, takesInput } from "../computer/control.ts";
import type { Driver } from "../computer/driver.ts";
import { focusStage } from "../computer/input/capture.ts";
import { text } from "../messages.ts";
import type { FromTerminal, TerminalId, ToTerminal } from "../protocol.ts";
import type { Display, Size } from "./display.ts";
import { Feed } from "./feed.ts";

const UPDATE_EVERY_MS = 100;
/** How often the machine is told that frames arrive. */
const LIVE_EVERY_MS = 500;

export type Ending = Extract<FromTerminal, { type: "exit" | "error" }>;

export interface Shown {
  size: Size | null;
  ending: Ending | null;
}

interface Parts {
  driver: Driver;
  id: TerminalId;
  room: HTMLElement;
  Display: typeof Display;
  onShown(shown: Shown): void;
}

export class Session {
  readonly display: Display;
  readonly #parts: Parts;
  readonly #feed: Feed;
  readonly #closed = new AbortController();
  #shown: Shown = { size: null, ending: null };
  #typable = false;
  /** The size last asked for under this grant. */
  #asked = "";
  #liveAt = Number.NEGATIVE_INFINITY;

  constructor(parts: Parts) {
    const { driver, id, room } = parts;
    this.#parts = parts;
    this.#feed = new Feed({
      now: () => performance.now(),
      later: (act, ms) => setTimeout(act, ms),
      send: (frame) => this.send(frame),
      draw: (frame, drawn) => this.#draw(frame, drawn),
      lost: (why) => {
        const words = why === "stale" ? text.control.inputLost : text.terminal.pasteTooLong;
        driver.dispatch({ type: "note", text: words });
      },
    });
    this.display = new parts.Display(room, text.terminal, (typed) => this.#feed.type(typed));
    driver.onTerminal = ({ terminal, frame }) => terminal === id && this.#feed.receive(frame);

    const { signal } = this.#closed;
    const timer = setInterval(() => this.update(), UPDATE_EVERY_MS);
    const resizes = new ResizeObserver(() => this.display.fit());
    resizes.observe(room);
    document.addEventListener("keydown", this.#releaseOnChord, { capture: true, signal });
    const passFocus = () => this.#typable && this.display.focus();
    room.closest(".stage")?.addEventListener("focus", passFocus, { signal });
    signal.onabort = () => {
      clearInterval(timer);
      resizes.disconnect();
      driver.onTerminal = null;
      this.display.close();
    };
  }

  /** Follows the driver's state. */
  update(): void {
    const { control, view } = this.#parts.driver.state;
    const typable = takesInput(control);
    if (typable !== this.#typable) {
      this.#typable = typable;
      this.#feed.forgetTyping();
      this.display.setTypable(typable);
      if (typable) this.display.focus();
      else if (this.#parts.room.contains(document.activeElement)) focusStage();
    }
    const open = control.channelOpen && view?.channel === "terminal";
    // Ahead of any typing that waits, so that a program starts at the right size.
    if (open && isYours(control) && typable && this.#shown.size) this.#askForSize();
    else this.#asked = "";
    this.#feed.update(open, isYours(control));
  }

  send(frame: ToTerminal): void {
    if (this.#closed.signal.aborted) return;
    this.#parts.driver.relay({ type: "terminal", terminal: this.#parts.id, frame });
  }

  close(): void {
    this.#closed.abort();
  }

  #askForSize(): void {
    const size = this.display.roomFor();
    const asked = JSON.stringify(size);
    if (asked !== this.#asked) this.send({ type: "resize", ...size });
    this.#asked = asked;
  }

  #draw(frame: FromTerminal, drawn: () => void): void {
    this.display.draw(frame, drawn);
    if (frame.type !== "stdout") {
      const size = "cols" in frame ? frame : this.#shown.size;
      const kept = frame.type === "resize" ? this.#shown.ending : null;
      this.#shown = { size, ending: "cols" in frame ? kept : frame };
      this.#parts.onShown(this.#shown);
    }
    if (performance.now() - this.#liveAt < LIVE_EVERY_MS) return;
    this.#liveAt = performance.now();
    this.#parts.driver.dispatch({ type: "frame" });
  }

  /** No program can tell this chord from Enter, so none loses a key to it. */
  readonly #releaseOnChord = (event: KeyboardEvent): void => {
    if (!this.#typable || event.key !== "Enter" || !event.ctrlKey || !event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.#parts.driver.dispatch({ type: "give-back" });
  };
}
