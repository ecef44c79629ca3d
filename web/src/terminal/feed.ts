// The page's end of a terminal's frames: their order, their acknowledgements, and typing.

import { TIMING } from "../computer/state.ts";
import type { FromTerminal, ToTerminal } from "../protocol.ts";

const ACK_EVERY_MS = 50;
const FIRST_ATTACH_WAIT_MS = 250;
/** Three of the node's heartbeats. */
const SILENT_AFTER_MS = 3000;
/** At four bytes each, these fit in one frame. */
const CHARS_PER_FRAME = 1024;
export const MAX_TYPED_CHARS = 256 << 10;

export interface Ends {
  now(): number;
  later(act: () => void, ms: number): void;
  send(frame: ToTerminal): void;
  /** Calls `drawn` once the frame is on show. */
  draw(frame: FromTerminal, drawn: () => void): void;
  /** Typing was thrown away. */
  lost(why: "too-long" | "stale"): void;
}

export class Feed {
  readonly #ends: Ends;
  #open = false;
  #inControl = false;
  /** Null while it waits for a screen. */
  #expected: number | null = null;
  #attachAt = 0;
  #attachWait = FIRST_ATTACH_WAIT_MS;
  #toAcknowledge: number | null = null;
  #acknowledgedAt = Number.NEGATIVE_INFINITY;
  #waiting = { text: "", since: 0 };

  constructor(ends: Ends) {
    this.#ends = ends;
  }

  /** Call it when either changes, and a few times a second. */
  update(open: boolean, inControl: boolean): void {
    const now = this.#ends.now();
    if (open && !this.#open) this.#startAgain();
    this.#open = open;
    this.#inControl = inControl;
    if (open && now >= this.#attachAt) {
      this.#attachAt = now + this.#attachWait;
      this.#attachWait = Math.min(this.#attachWait * 1.5, SILENT_AFTER_MS);
      this.#ends.send({ type: "attach" });
    }
    if (this.#waiting.text && now - this.#waiting.since >= TIMING.staleInput) {
      this.#waiting.text = "";
      this.#ends.lost("stale");
    }
    this.#flush();
  }

  receive(frame: FromTerminal): void {
    if (frame.type === "error" && frame.seq === 0) {
      this.#attachAt = this.#ends.now() + SILENT_AFTER_MS;
      this.#ends.draw(frame, () => {});
    } else if (frame.type === "screen" || frame.seq === this.#expected) {
      this.#expected = frame.seq + 1;
      this.#attachAt = this.#ends.now() + SILENT_AFTER_MS;
      this.#attachWait = FIRST_ATTACH_WAIT_MS;
      this.#ends.draw(frame, () => this.#drawn(frame.seq));
      this.#flush();
    } else if (this.#expected !== null) {
      this.#startAgain();
    }
  }

  /** What is typed while the grant or the connection is on its way waits for it. */
  type(text: string): void {
    if (this.#waiting.text.length + text.length > MAX_TYPED_CHARS) {
      this.#ends.lost("too-long");
      return;
    }
    if (!this.#waiting.text) this.#waiting.since = this.#ends.now();
    this.#waiting.text += text;
    this.#flush();
  }

  forgetTyping(): void {
    this.#waiting.text = "";
  }

  #flush(): void {
    if (!this.#open || !this.#inControl || this.#expected === null || !this.#waiting.text) return;
    const characters = [...this.#waiting.text];
    this.#waiting.text = "";
    for (let at = 0; at < characters.length; at += CHARS_PER_FRAME) {
      this.#ends.send({ type: "stdin", data: characters.slice(at, at + CHARS_PER_FRAME).join("") });
    }
  }

  #startAgain(): void {
    this.#expected = null;
    this.#attachAt = 0;
    this.#attachWait = FIRST_ATTACH_WAIT_MS;
  }

  #drawn(seq: number): void {
    const isDue = this.#toAcknowledge !== null;
    this.#toAcknowledge = seq;
    if (isDue) return;
    const wait = this.#acknowledgedAt + ACK_EVERY_MS - this.#ends.now();
    if (wait > 0) this.#ends.later(() => this.#acknowledge(), wait);
    else this.#acknowledge();
  }

  #acknowledge(): void {
    if (this.#toAcknowledge !== null) this.#ends.send({ type: "ack", seq: this.#toAcknowledge });
    this.#toAcknowledge = null;
    this.#acknowledgedAt = this.#ends.now();
  }
}
