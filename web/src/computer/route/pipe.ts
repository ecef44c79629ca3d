import type { FromViewer } from "../../protocol.ts";
import { type Player, startPlayer } from "../player/player.ts";
import type { Event } from "../state.ts";
import { canWait, type Route, type Totals } from "./route.ts";

/** The first byte of a binary message. `crates/protocol/src/piped.rs` is the other end. */
export const KIND = { frame: 1, channel: 2, echo: 3 } as const;

/** The picture and input in binary messages on the page's own socket. */
export class Pipe implements Route {
  readonly #socket: WebSocket;
  readonly #player: Player | null;
  #report: (event: Event) => void;
  /** Until the server confirms this pipe, what arrives belongs to an earlier one. */
  #open = false;
  #bytes = 0;
  #framesSeen = 0;
  #echoSentAt: number | null = null;
  #roundTripMs: number | null = null;

  constructor(socket: WebSocket, video: HTMLVideoElement, report: (event: Event) => void) {
    this.#socket = socket;
    this.#report = report;
    // A decoder that has worked is worth starting again.
    const failed = () => this.#report({ type: this.#player?.frames ? "media-down" : "no-player" });
    this.#player = startPlayer(video, failed);
    if (!this.#player) queueMicrotask(failed);
  }

  open(): void {
    this.#open = true;
  }

  receive(message: Uint8Array<ArrayBuffer>): void {
    if (!this.#open) return;
    this.#bytes += message.length;
    const [kind, body] = [message[0], message.subarray(1)];
    if (kind === KIND.frame) {
      this.#send(KIND.frame);
      this.#player?.push(body);
    } else if (kind === KIND.channel) {
      this.#report({ type: "from-node", message: JSON.parse(new TextDecoder().decode(body)) });
    } else if (kind === KIND.echo && this.#echoSentAt !== null) {
      this.#roundTripMs = performance.now() - this.#echoSentAt;
      this.#echoSentAt = null;
    }
  }

  relay(message: FromViewer): void {
    if (canWait(message, this.#socket.bufferedAmount)) return;
    this.#send(KIND.channel, JSON.stringify(message));
  }

  sample(): void {
    const frames = this.#player?.frames ?? 0;
    if (frames > this.#framesSeen) this.#report({ type: "frame" });
    else if (frames === 0 && this.#bytes > 0) this.#report({ type: "packets" });
    this.#framesSeen = frames;
  }

  /** Each call measures the round trip for the next. */
  async totals(): Promise<Totals | null> {
    if (!this.#open) return null;
    const at = performance.now();
    if (this.#echoSentAt === null) {
      this.#echoSentAt = at;
      this.#send(KIND.echo);
    }
    return {
      route: "socket",
      at,
      roundTripMs: this.#roundTripMs,
      bytes: this.#bytes,
      packets: null,
    };
  }

  close(): void {
    this.#open = false;
    this.#report = () => {};
    this.#player?.close();
  }

  #send(kind: number, text = ""): void {
    if (!this.#open || this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(new TextEncoder().encode(String.fromCharCode(kind) + text));
  }
}
