import { api, problemOf, socketUrl } from "../api.ts";
import { text } from "../messages.ts";
import type { FromPage, OpenSession, Quality } from "../protocol.ts";
import { step } from "./machine.ts";
import { Peer } from "./peer.ts";
import { type Effect, type Event, initial, type State } from "./state.ts";

const TICK_MS = 500;

export interface Target {
  agentId: string;
  request: OpenSession;
  quality: Quality | null;
}

/** Where the picture goes. `hold` is called while the last frame can still be read. */
export interface Screen {
  play(stream: MediaStream): void;
  hold(): void;
}

/** Feeds the machine with the network and the clock, and carries out its effects. */
export class Driver {
  state: State;
  screen: Screen | null = null;
  #onChange: (state: State) => void = () => {};
  /** Aborted on leaving, so that nothing from an old attempt reaches the machine. */
  #attempt = new AbortController();
  #socket: WebSocket | null = null;
  #peer: Peer | null = null;

  constructor(readonly target: Target) {
    this.state = initial(performance.now(), target.quality);
  }

  /** Connects, and keeps connected until the returned function is called. */
  run(onChange: (state: State) => void): () => void {
    this.#onChange = onChange;
    const listening = new AbortController();
    const { signal } = listening;
    const visibility = () => this.dispatch({ type: "visibility", hidden: document.hidden });
    document.addEventListener("visibilitychange", visibility, { signal });
    window.addEventListener("online", () => this.dispatch({ type: "online" }), { signal });
    const timer = setInterval(() => {
      void this.#peer?.sample();
      this.dispatch({ type: "tick" });
    }, TICK_MS);
    visibility();
    this.dispatch({ type: "start" });
    return () => {
      listening.abort();
      clearInterval(timer);
      this.#leave();
    };
  }

  readonly dispatch = (event: Event): void => {
    const [state, effects] = step(this.state, event, performance.now());
    this.state = state;
    for (const effect of effects) void this.#perform(effect);
    // Input changes nothing on this page, and comes too often to draw it again for.
    if (event.type !== "input") this.#onChange(this.state);
  };

  #perform(effect: Effect): unknown {
    switch (effect.type) {
      case "join":
        return this.#join(effect.session);
      case "offer":
        return this.#offer(effect.quality);
      case "accept":
        return this.#peer?.accept(effect.sdp);
      case "send":
        return this.#send(effect.message);
      case "relay":
        return this.#peer?.relay(effect.message);
      case "alarm":
        // Timers are rounded, and may fire just early.
        return setTimeout(() => this.dispatch({ type: "tick" }), effect.ms + 2);
      case "end":
        return this.#end(effect.session);
      case "leave":
        return this.#leave();
    }
  }

  async #join(known: string | null): Promise<void> {
    const { signal } = this.#attempt;
    const report = (event: Event) => signal.aborted || this.dispatch(event);
    try {
      const { agentId, request } = this.target;
      const session = await (known ? api.ticket(known) : api.openSession(agentId, request));
      if (signal.aborted) return;
      this.#socket = new WebSocket(socketUrl(session));
      this.#socket.onopen = () => report({ type: "joined", session });
      this.#socket.onmessage = ({ data }) => report({ type: "message", message: JSON.parse(data) });
      this.#socket.onclose = () => report({ type: "lost" });
    } catch (error) {
      const problem = problemOf(error);
      report(problem ? { type: "refused", problem } : { type: "lost" });
    }
  }

  async #offer(quality: Quality | null): Promise<void> {
    this.#closePeer();
    let peer: Peer | null = null;
    try {
      peer = new Peer(this.dispatch);
      this.#peer = peer;
      this.screen?.play(peer.stream);
      const sdp = await peer.offer();
      if (this.#peer === peer) this.#send({ type: "offer", sdp, ...(quality && { quality }) });
    } catch {
      if (this.#peer === peer) queueMicrotask(() => this.dispatch({ type: "no-webrtc" }));
    }
  }

  async #end(session: string): Promise<void> {
    try {
      await api.endSession(session);
      this.dispatch({ type: "message", message: { type: "ended", reason: "closed-by-user" } });
    } catch (error) {
      this.dispatch({ type: "note", text: problemOf(error)?.detail ?? text.notes.notEnded });
    }
  }

  #send(message: FromPage): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #closePeer(): void {
    if (!this.#peer) return;
    this.screen?.hold();
    this.#peer.close();
    this.#peer = null;
  }

  #leave(): void {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    this.#closePeer();
    this.#socket?.close();
    this.#socket = null;
  }
}
