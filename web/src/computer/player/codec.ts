import { type Bytes, type Format, MAX_BEHIND, newFormat, typeOf, UNIT, unitsOf } from "./h264.ts";
import type { Player } from "./player.ts";

/** A canvas's stream drops a picture that comes hard on the heels of another. */
const DRAW_EVERY_MS = 16;

/** Decodes with WebCodecs, and gives the video element a stream of the results. */
export class CodecPlayer implements Player {
  frames = 0;
  readonly #canvas = document.createElement("canvas");
  readonly #context = this.#canvas.getContext("2d", { alpha: false });
  readonly #video: HTMLVideoElement;
  readonly #failed: () => void;
  readonly #decoder: VideoDecoder;
  #stream: MediaStream | null = null;
  #format: Format | null = null;
  #pushed = 0;
  #newest: VideoFrame | null = null;
  #pause: ReturnType<typeof setTimeout> | null = null;

  constructor(video: HTMLVideoElement, failed: () => void) {
    this.#video = video;
    this.#failed = failed;
    this.#decoder = new VideoDecoder({ output: (frame) => this.#show(frame), error: failed });
  }

  push(data: Bytes): void {
    try {
      const units = unitsOf(data);
      const format = newFormat(units, this.#format);
      if (format) {
        this.#format = format;
        this.#decoder.configure({ codec: format.codec, optimizeForLatency: true });
      }
      const type = units.some((unit) => typeOf(unit) === UNIT.keyframe) ? "key" : "delta";
      this.#decoder.decode(new EncodedVideoChunk({ type, timestamp: this.#pushed++ * 1000, data }));
      if (this.#decoder.decodeQueueSize > MAX_BEHIND) this.#failed();
    } catch {
      this.#failed();
    }
  }

  #show(frame: VideoFrame): void {
    this.frames += 1;
    this.#newest?.close();
    this.#newest = frame;
    if (this.#pause === null) this.#draw();
  }

  #draw(): void {
    const [frame, canvas] = [this.#newest, this.#canvas];
    this.#newest = null;
    this.#pause = frame && setTimeout(() => this.#draw(), DRAW_EVERY_MS);
    if (!frame) return;
    const { displayWidth: width, displayHeight: height } = frame;
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    // Not sooner, or the empty canvas would count as a first picture.
    if (!this.#stream) {
      this.#stream = canvas.captureStream();
      this.#video.srcObject = this.#stream;
    }
    this.#context?.drawImage(frame, 0, 0);
    frame.close();
  }

  close(): void {
    this.#newest?.close();
    this.#newest = null;
    if (this.#decoder.state !== "closed") this.#decoder.close();
    for (const track of this.#stream?.getTracks() ?? []) track.stop();
  }
}
