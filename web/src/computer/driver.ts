import { api, problemOf, socketUrl } from "../api.ts";
import { text } from "../messages.ts";
import type {
  Experience,
  FromPage,
  FromViewer,
  IceServer,
  OpenSession,
  Quality,
  ToViewer,
} from "../protocol.ts";
import { step } from "./machine.ts";
import { Meter } from "./meter.ts";
import { remember, wasBlocked } from "./route/memory.ts";
import { Peer } from "./route/peer.ts";
import { KIND, Pipe } from "./route/pipe.ts";
import type { Route, Screen, Totals } from "./route/route.ts";
import { Watchdog } from "./route/watchdog.ts";
import { type Effect, type Event, initial, type State } from "./state.ts";

const TICK_MS = 500;
const REPORT_MS = 5_000;

export interface Target {
  agentId: string;
  request: OpenSession;
  quality: Quality | null;
}

/** Feeds the machine with the network and the clock, and carries out its effects. */
export class Driver {
  state: State;
  screen: Screen | null = null;
  /** Takes the terminal's frames, which come too often to pass through the machine. */
  onTerminal: ((message: Extract<ToViewer, { type: "terminal" }>) => void) | null = null;
  #onChange: (state: State) => void = () => {};
  /** Aborted on leaving, so that nothing from an old attempt reaches the machine. */
  #attempt = new AbortController();
  #socket: WebSocket | null = null;
  #route: Route | null = null;
  readonly #watchdog = new Watchdog();
  readonly #meter = new Meter();
  #iceServers: IceServer[] = [];

  constructor(readonly target: Target) {
    this.state = initial(performance.now(), target.quality, wasBlocked());
    this.state.channel = target.request.channel ?? "screen";
  }

  /** Connects, and keeps connected until the returned function is called. */
  run(onChange: (state: State) => void): () => void {
    this.#onChange = onChange;
    const listening = new AbortController();
    const { signal } = listening;
    const visibility = () => this.dispatch({ type: "visibility", hidden: document.hidden });
    document.addEventListener("visibilitychange", visibility, { signal });
    window.addEventListener("online", () => this.dispatch({ type: "online" }), { signal });
    // People leave when it goes badly, so the last seconds are the ones that matter.
    window.addEventListener("pagehide", () => this.#flush(null), { signal });
    const timer = setInterval(() => {
      if (this.state.channel === "screen") void this.#route?.sample();
      this.#checkSocket();
      this.dispatch({ type: "tick" });
    }, TICK_MS);
    const reporting = setInterval(() => this.#report(), REPORT_MS);
    visibility();
    if (this.state.link.step !== "stopped") this.dispatch({ type: "start" });
    return () => {
      listening.abort();
      clearInterval(timer);
      clearInterval(reporting);
      this.#flush(null);
      this.#leave();
    };
  }

  readonly dispatch = (event: Event): void => {
    if (event.type === "from-node" && event.message.type === "terminal") {
      this.onTerminal?.(event.message);
      return;
    }
    const [before, now] = [this.state, performance.now()];
    if (event.type === "from-node") this.#meter.heard(event.message, now);
    const [state, effects] = step(before, event, now);
    this.state = state;
    if (this.#meter.follow(before, state)) void this.#report();
    for (const effect of effects) void this.#perform(effect);
    // Drawing the page for input, or for its receipt, would delay the picture that answers it.
    const isReceipt =
      event.type === "from-node" && event.message.type === "done" && effects.length === 0;
    if (event.type !== "input" && !isReceipt) this.#onChange(this.state);
  };

  relay(message: FromViewer): void {
    this.#route?.relay(message);
  }

  async totals(): Promise<Totals | null> {
    return this.state.link.step === "connected" ? (this.#route?.totals() ?? null) : null;
  }

  #perform(effect: Effect): unknown {
    const route = this.#route;
    switch (effect.type) {
      case "join":
        return this.#join(effect.session);
      case "offer":
        return this.#offer(effect.quality);
      case "accept":
        return route instanceof Peer && route.accept(effect.answer);
      case "restart-ice":
        return route instanceof Peer && this.#restartIce(route);
      case "pipe":
        return this.#pipe(effect.quality);
      case "open-pipe":
        return route instanceof Pipe && route.open();
      case "remember":
        return remember(effect.blocked);
      case "send":
        return this.#send(effect.message);
      case "relay":
        return route?.relay(this.#meter.tag(effect.message, performance.now()));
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
      const { agentId } = this.target;
      const request = { ...this.target.request, channel: this.state.channel };
      const session = await (known ? api.ticket(known) : api.openSession(agentId, request));
      if (signal.aborted) return;
      report({ type: "ticketed" });
      this.#socket = new WebSocket(socketUrl(session));
      this.#watchdog.heard();
      this.#socket.binaryType = "arraybuffer";
      this.#iceServers = session.ice_servers;
      this.#socket.onopen = () => report({ type: "joined", session });
      this.#socket.onmessage = ({ data }) => {
        this.#watchdog.heard();
        if (typeof data === "string") report({ type: "message", message: JSON.parse(data) });
        else if (this.#route instanceof Pipe) this.#route.receive(new Uint8Array(data));
      };
      this.#socket.onclose = () => report({ type: "lost" });
    } catch (error) {
      const problem = problemOf(error);
      report(problem ? { type: "refused", problem } : { type: "lost" });
    }
  }

  async #offer(quality: Quality | null): Promise<void> {
    this.#closeRoute();
    let peer: Peer | null = null;
    try {
      peer = new Peer(this.#iceServers, this.dispatch);
      this.#route = peer;
      if (this.screen) this.screen.video.srcObject = peer.stream;
      const sdp = await peer.offer();
      if (this.#route === peer) this.#send({ type: "offer", sdp, ...(quality && { quality }) });
    } catch {
      if (this.#route === peer) queueMicrotask(() => this.dispatch({ type: "no-webrtc" }));
    }
  }

  async #restartIce(peer: Peer): Promise<void> {
    const message = await peer.restart().catch(() => null);
    if (this.#route !== peer) return;
    if (message) this.#send(message);
    else this.dispatch({ type: "media-down" });
  }

  #pipe(quality: Quality | null): void {
    this.#closeRoute();
    if (!this.#socket || !this.screen) return;
    this.#route = new Pipe(this.#socket, this.screen.video, this.dispatch);
    this.#send({ type: "pipe", ...(quality && { quality }) });
  }

  async #end(session: string): Promise<void> {
    try {
      await api.endSession(session);
      this.dispatch({ type: "message", message: { type: "ended", reason: "closed-by-user" } });
    } catch (error) {
      this.dispatch({ type: "note", text: problemOf(error)?.detail ?? text.notes.notEnded });
    }
  }

  /** Tells the server what was measured, and starts the next measurements. */
  async #report(): Promise<void> {
    const route = this.#route;
    const totals = await this.totals();
    if (route !== this.#route) return;
    this.#flush(totals);
    const ping = this.#meter.ping(this.state, performance.now());
    if (!ping) return;
    route?.relay(ping);
    this.screen?.video.requestVideoFrameCallback?.((_, frame) => this.#meter.displayed(frame));
  }

  #flush(totals: Totals | null): void {
    // What cannot be sent now, such as the stall that a lost socket caused, waits for the next.
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    const report = this.#meter.report(totals);
    if (report) this.#send({ type: "report", ...report });
  }

  #checkSocket(): void {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    const verdict = this.#watchdog.tick();
    if (verdict === "ask") this.#socket.send(Uint8Array.of(KIND.echo));
    if (verdict === "give-up") this.dispatch({ type: "lost" });
  }

  #send(message: FromPage | ({ type: "report" } & Experience)): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #closeRoute(): void {
    if (!this.#route) return;
    this.screen?.hold();
    this.#route.close();
    this.#meter.rerouted();
    this.#route = null;
  }

  #leave(): void {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    this.#closeRoute();
    this.#socket?.close();
    this.#socket = null;
  }
}
