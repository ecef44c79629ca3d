// Measures what the person experiences, for the server's metrics. Only times and counts leave here.

import type { Experience, FromViewer, ToViewer, ViewerRoute } from "../protocol.ts";
import { phase } from "./readings.ts";
import type { Totals } from "./route/route.ts";
import { type State, TIMING } from "./state.ts";

/** The server's bounds on a report. `crates/protocol/src/figures.rs` has them too. */
const MAX = { ms: 60_000, inputs: 8, stalls: 10, packets: 100_000 };
/** Far above the ids with which a give-back waits for the last input. */
const FIRST_ID = 2 ** 30;
/** A ping or an input that has had no answer for this long is taken as lost. */
const LOST_AFTER_MS = 20_000;

type Asked = { id: number; at: number } | null;

const empty = (): Omit<Experience, "route" | "packets" | "packets_lost"> => ({
  first_frame_ms: null,
  take_over_ms: null,
  round_trip_ms: null,
  display_ms: null,
  inputs_ms: [],
  watched_ms: 0,
  stalled_ms: 0,
  stalls: 0,
});

const within = (value: number, max: number): number =>
  Math.round(Math.min(Math.max(value, 0), max));
const ms = (value: number): number => within(value, MAX.ms);
const isOpen = (asked: Asked, now: number): boolean => !!asked && now - asked.at < LOST_AFTER_MS;
const isInSight = ({ hidden, channel }: State): boolean => !hidden && channel === "screen";

export class Meter {
  #seen = empty();
  #route: ViewerRoute | null = null;
  #packets = { received: 0, lost: 0 };
  #lastId = FIRST_ID;
  #ping: Asked = null;
  #input: Asked = null;
  #takingSince: number | null = null;

  /** Follows one step of the machine. Returns whether it brought the first picture. */
  follow(before: State, state: State): boolean {
    const { now, control } = state;
    if (control.intent.type === "taking") this.#takingSince ??= now;
    else if (this.#takingSince !== null) {
      if (control.view?.mode.type === "yours")
        this.#seen.take_over_ms = ms(now - this.#takingSince);
      this.#takingSince = null;
    }
    if (!control.channelOpen) this.#ping = null;
    // A click that opens a dialog is not done until the person has answered that.
    if (!control.channelOpen || state.view?.dialog) this.#input = null;

    const passed = now - before.now;
    if (!isInSight(before) || passed > TIMING.asleep) return false;
    const [was, is] = [phase(before), phase(state)];
    if (was === "connecting" && is !== "stopped" && state.picture.kind === "seen") {
      this.#seen.first_frame_ms = ms(now - before.waitingSince);
      return true;
    }
    if (was !== "connecting" && was !== "stopped") this.#seen.watched_ms += passed;
    if (was === "stalled") this.#seen.stalled_ms += passed;
    else if (is === "stalled") this.#seen.stalls += 1;
    return false;
  }

  /** Asks the node to confirm this message if it is a click or a key, one at a time. */
  tag(message: FromViewer, now: number): FromViewer {
    const isPress = message.type === "input" && "down" in message.input && message.input.down;
    const isFull = this.#seen.inputs_ms.length >= MAX.inputs;
    if (!isPress || isFull || isOpen(this.#input, now)) return message;
    this.#input = { id: ++this.#lastId, at: now };
    return { ...message, id: this.#input.id };
  }

  /** A ping to send, if the picture is worth measuring now. */
  ping(state: State, now: number): FromViewer | null {
    if (!isInSight(state) || !state.control.channelOpen || isOpen(this.#ping, now)) return null;
    this.#ping = { id: ++this.#lastId, at: now };
    return { type: "ping", id: this.#ping.id };
  }

  heard(message: ToViewer, now: number): void {
    if (message.type === "pong" && message.id === this.#ping?.id) {
      this.#seen.round_trip_ms = ms(now - this.#ping.at);
      this.#ping = null;
    } else if (message.type === "done" && message.id === this.#input?.id) {
      this.#seen.inputs_ms.push(ms(now - this.#input.at));
      this.#input = null;
    }
  }

  /** Browsers give a frame's time of arrival only when it came by WebRTC. */
  displayed({ receiveTime, expectedDisplayTime }: VideoFrameCallbackMetadata): void {
    if (receiveTime !== undefined) this.#seen.display_ms = ms(expectedDisplayTime - receiveTime);
  }

  /** A new connection counts its packets from zero. */
  rerouted(): void {
    this.#packets = { received: 0, lost: 0 };
  }

  /** All since the last report, or null if there is nothing to say. */
  report(totals: Totals | null): Experience | null {
    const [seen, before] = [this.#seen, this.#packets];
    const { received, lost } = totals?.packets ?? before;
    // A resend that arrives takes a packet off the count of those lost.
    this.#packets = { received, lost: Math.max(lost, before.lost) };
    this.#route = totals?.route ?? this.#route;
    const isNews = seen.watched_ms > 0 || (seen.first_frame_ms ?? seen.take_over_ms) !== null;
    if (!this.#route || !isNews) return null;
    this.#seen = empty();
    return {
      ...seen,
      route: this.#route,
      watched_ms: ms(seen.watched_ms),
      stalled_ms: ms(seen.stalled_ms),
      stalls: within(seen.stalls, MAX.stalls),
      packets: within(received - before.received, MAX.packets),
      packets_lost: within(lost - before.lost, MAX.packets),
    };
  }
}
