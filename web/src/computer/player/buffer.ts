import { type Bytes, type Format, MAX_BEHIND, newFormat, typeOf, UNIT, unitsOf } from "./h264.ts";
import { fragment, header } from "./mp4.ts";
import type { Player } from "./player.ts";

/**
 * Every frame is given this length, whenever it was captured. The element then runs dry after
 * each, and shows the next on arrival. Any shorter, and its clock overshoots the next frame.
 */
const FRAME_MS = 50;
/** In seconds of the element's time: from here it plays faster, and from there it jumps. */
const HURRY = 0.11;
const JUMP = 1;
const FASTEST = 3;
/** How long the element may stand still short of the newest frame before it is sent there. */
const STUCK_MS = 200;
/** What has been played is dropped once there is this much of it. */
const KEPT = 10;

/** An iPhone has only the managed kind. */
export function mediaSourceType(): typeof MediaSource | undefined {
  const types = globalThis as Partial<
    Record<"MediaSource" | "ManagedMediaSource", typeof MediaSource>
  >;
  return types.MediaSource ?? types.ManagedMediaSource;
}

/** Plays through Media Source Extensions, with one frame in each fragment. */
export class BufferPlayer implements Player {
  readonly #source: MediaSource;
  readonly #video: HTMLVideoElement;
  readonly #failed: () => void;
  readonly #url: string;
  readonly #listening = new AbortController();
  #buffer: SourceBuffer | null = null;
  #format: Format | null = null;
  #waiting: Bytes[] = [];
  #pushed = 0;
  #keyframeAt = 0;
  #started = false;
  #shownAt = 0;
  #watchdog: ReturnType<typeof setTimeout> | undefined;

  constructor(source: MediaSource, video: HTMLVideoElement, failed: () => void) {
    this.#source = source;
    this.#video = video;
    this.#failed = failed;
    const { signal } = this.#listening;
    source.addEventListener("sourceopen", this.#feed, { signal });
    video.addEventListener("error", failed, { signal });
    this.#url = URL.createObjectURL(source);
    video.disableRemotePlayback = true;
    video.src = this.#url;
    this.#follow();
  }

  #follow(): void {
    this.#video.requestVideoFrameCallback?.((_, { mediaTime }) => {
      if (this.#listening.signal.aborted) return;
      this.#shownAt = mediaTime;
      this.#follow();
      this.#feed();
    });
  }

  /** A hidden tab decodes nothing, so once one frame has played, those that arrive count. */
  get frames(): number {
    this.#started ||= this.#video.readyState >= this.#video.HAVE_CURRENT_DATA;
    return this.#started ? this.#pushed : 0;
  }

  push(frame: Bytes): void {
    try {
      const units = unitsOf(frame);
      const format = newFormat(units, this.#format);
      if (format) {
        this.#format = format;
        this.#waiting.push(header(format));
      }
      if (units.some((unit) => typeOf(unit) === UNIT.keyframe)) {
        this.#keyframeAt = (this.#pushed * FRAME_MS) / 1000;
      }
      this.#waiting.push(fragment(units, this.#pushed++, FRAME_MS));
      if (this.#waiting.length > MAX_BEHIND) this.#failed();
      else this.#feed();
    } catch {
      this.#failed();
    }
  }

  readonly #feed = (): void => {
    if (this.#source.readyState !== "open" || !this.#format || this.#buffer?.updating) return;
    try {
      this.#buffer ??= this.#open(this.#format);
      const next = this.#waiting.shift();
      if (next) this.#buffer.appendBuffer(next);
      else this.#keepUp(this.#buffer);
    } catch {
      this.#failed();
    }
  };

  #open({ codec }: Format): SourceBuffer {
    const buffer = this.#source.addSourceBuffer(`video/mp4; codecs="${codec}"`);
    buffer.addEventListener("updateend", this.#feed, { signal: this.#listening.signal });
    return buffer;
  }

  #keepUp(buffer: SourceBuffer): void {
    const [video, { buffered }] = [this.#video, buffer];
    if (buffered.length === 0 || video.seeking) return;
    const end = buffered.end(buffered.length - 1);
    const [behind, halfFrame] = [end - video.currentTime, FRAME_MS / 2000];
    const jump = () => {
      if (!document.hidden) video.currentTime = end - halfFrame;
    };
    video.playbackRate = Math.min(Math.max(1, Math.ceil(behind / HURRY)), FASTEST);
    clearTimeout(this.#watchdog);
    if (behind > JUMP) jump();
    // A frame that the clock overshot is never shown, and on a still page no other follows soon.
    else if (end - this.#shownAt > 2.5 * halfFrame) this.#watchdog = setTimeout(jump, STUCK_MS);
    // Removing a frame also removes those that follow it, up to a keyframe.
    const keyframe = this.#keyframeAt;
    if (keyframe < video.currentTime && keyframe - buffered.start(0) > KEPT) {
      buffer.remove(0, keyframe - halfFrame);
    }
  }

  close(): void {
    this.#listening.abort();
    clearTimeout(this.#watchdog);
    this.#waiting = [];
    URL.revokeObjectURL(this.#url);
  }
}
