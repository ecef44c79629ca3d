import { BufferPlayer, mediaSourceType } from "./buffer.ts";
import { CodecPlayer } from "./codec.ts";

/** Shows H.264 frames in a video element as soon as they come. */
export interface Player {
  /** How many have been played. */
  readonly frames: number;
  /** One frame in Annex B form. A keyframe starts with its parameter sets. */
  push(frame: Uint8Array<ArrayBuffer>): void;
  close(): void;
}

/** WebCodecs has the least delay, but browsers keep it from pages that came over plain HTTP. */
export function startPlayer(video: HTMLVideoElement, failed: () => void): Player | null {
  if ("VideoDecoder" in globalThis) return new CodecPlayer(video, failed);
  const Source = mediaSourceType();
  return Source ? new BufferPlayer(new Source(), video, failed) : null;
}
