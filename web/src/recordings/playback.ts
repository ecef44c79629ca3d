// A screen's recording and a terminal's, behind the same controls. Times are in milliseconds.

import { text } from "../messages.ts";
import type { Display } from "../terminal/display.ts";
import { type Cast, nextPiece, parseCast } from "./cast.ts";

export interface Playback {
  play(): void;
  pause(): void;
  seek(ms: number): void;
  setSpeed(speed: number): void;
  /** Asked often while it plays. It may be past the end. */
  position(): number;
  close(): void;
}

export class VideoPlayback implements Playback {
  readonly #video = document.createElement("video");

  constructor(room: HTMLElement, file: string, onFailure: () => void) {
    Object.assign(this.#video, { muted: true, playsInline: true, preload: "auto", src: file });
    this.#video.onerror = onFailure;
    room.append(this.#video);
  }

  play(): void {
    // It rejects when a pause comes first. A file that cannot be played reports an error instead.
    if (!this.#video.ended) this.#video.play().catch(() => {});
  }

  pause(): void {
    this.#video.pause();
  }

  seek(ms: number): void {
    this.#video.currentTime = ms / 1000;
  }

  setSpeed(speed: number): void {
    this.#video.playbackRate = speed;
  }

  position(): number {
    return this.#video.ended ? Number.POSITIVE_INFINITY : this.#video.currentTime * 1000;
  }

  close(): void {
    this.#video.remove();
  }
}

export class CastPlayback implements Playback {
  readonly #closed = new AbortController();
  #loaded: { cast: Cast; display: Display } | null = null;
  #drawn = 0;
  #drawing = false;
  #ms = 0;
  #speed = 1;
  /** When `#ms` was right, while it plays. */
  #since: number | null = null;

  constructor(room: HTMLElement, file: string, onFailure: () => void) {
    this.#load(room, file).catch(() => this.#closed.signal.aborted || onFailure());
  }

  async #load(room: HTMLElement, file: string): Promise<void> {
    const { signal } = this.#closed;
    const [{ Display }, response] = await Promise.all([
      import("../terminal/display.ts"),
      fetch(file, { signal }),
    ]);
    const cast = response.ok && parseCast(await response.text());
    if (!cast) throw new Error();
    const display = new Display(room, text.terminal, () => {});
    room.parentElement?.setAttribute("data-watermark", cast.title);
    window.addEventListener("resize", () => display.fit(), { signal });
    this.#loaded = { cast, display };
    this.#draw();
  }

  play(): void {
    this.#since = performance.now();
  }

  pause(): void {
    this.#since = null;
  }

  seek(ms: number): void {
    this.#ms = ms;
    this.#since &&= performance.now();
    this.#draw();
  }

  setSpeed(speed: number): void {
    this.#speed = speed;
  }

  position(): number {
    const passed = this.#since && this.#loaded ? performance.now() - this.#since : 0;
    this.seek(this.#ms + passed * this.#speed);
    return this.#ms;
  }

  close(): void {
    this.#closed.abort();
    this.#loaded?.display.close();
    this.#loaded = null;
  }

  #draw(): void {
    if (!this.#loaded || this.#drawing) return;
    const piece = nextPiece(this.#loaded.cast, this.#drawn, this.#ms);
    if (!piece) return;
    [, this.#drawn] = piece;
    this.#drawing = true;
    this.#loaded.display.draw(piece[0], () => {
      this.#drawing = false;
      this.#draw();
    });
  }
}
