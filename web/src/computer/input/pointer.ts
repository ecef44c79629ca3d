// Turns the viewer's pointer events into the wire's, with no DOM of its own.

import type { Button, Input } from "../../protocol.ts";

const BUTTONS: readonly Button[] = ["left", "middle", "right", "back", "forward"];
const LINE_PIXELS = 40;
const MOVE_GAP_MS = 8;

type Box = Pick<DOMRect, "left" | "top" | "width" | "height">;

const fraction = (part: number, whole: number): number =>
  whole > 0 ? Math.round(Math.min(1, Math.max(0, part / whole)) * 1e5) / 1e5 : 0;

/** A drag that leaves the picture stays at its edge. */
export const pointOf = (event: MouseEvent, box: Box): { x: number; y: number } => ({
  x: fraction(event.clientX - box.left, box.width),
  y: fraction(event.clientY - box.top, box.height),
});

export const buttonOf = (event: MouseEvent, mac: boolean): Button | undefined =>
  mac && event.ctrlKey && event.button === 0 ? "right" : BUTTONS[event.button];

export function scrollOf(event: WheelEvent, box: Box): { dx: number; dy: number } {
  const [across, down] =
    event.deltaMode === 2
      ? [box.width, box.height]
      : event.deltaMode === 1
        ? [LINE_PIXELS, LINE_PIXELS]
        : [1, 1];
  return { dx: event.deltaX * across, dy: event.deltaY * down };
}

/** Sends input at once and in order, but of moves that come too fast only the newest. */
export class Pacer {
  #move: Input | null = null;
  #timer: ReturnType<typeof setTimeout> | null = null;

  constructor(readonly deliver: (input: Input) => void) {}

  send(input: Input): void {
    if (input.type === "move") {
      this.#move = input;
      if (this.#timer === null) this.#beat();
    } else {
      this.#flush();
      this.deliver(input);
    }
  }

  #beat(): void {
    this.#timer = this.#move && setTimeout(() => this.#beat(), MOVE_GAP_MS);
    this.#flush();
  }

  #flush(): void {
    if (this.#move) this.deliver(this.#move);
    this.#move = null;
  }
}
