import { source } from "./source.mjs";

const { step } = await source("computer/machine.ts");
export const { initial, TIMING } = await source("computer/state.ts");
export const readings = await source("computer/readings.ts");

export const JOINED = { type: "joined", session: { id: "s1", node_id: "n1" } };
export const problem = (code, more) => ({ code, status: 409, title: code, detail: code, ...more });
export const message = (type, fields) => ({ type: "message", message: { type, ...fields } });
const FREE = { mode: { type: "free" }, denied_by: null, ask: null };
export const view = (chosen, active = chosen) =>
  message("view", { view: { chosen, active, control: FREE } });
export const controlled = (mode, more) =>
  message("view", {
    view: { chosen: "sharp", active: "sharp", control: { ...FREE, mode, ...more } },
  });
export const YOURS = { type: "yours", ends_in_ms: 3_600_000, idle_in_ms: null, request: null };
export const OTHER = { type: "other", person: { id: "u2", name: "Second" }, same_agent: true };

/** The machine on a virtual clock. Each method returns the effects that it caused. */
export class Desk {
  now = 0;
  state = initial(0);

  static connecting() {
    const desk = new Desk();
    desk.send({ type: "start" }, JOINED, view("sharp"), message("answer", { sdp: "v=0" }));
    return desk;
  }

  static live() {
    const desk = Desk.connecting();
    desk.send({ type: "media-up" }, { type: "frame" });
    return desk;
  }

  send(...events) {
    return events.flatMap((event) => {
      const [state, effects] = step(this.state, event, this.now);
      this.state = state;
      return effects;
    });
  }

  /** Lets `seconds` pass, with a tick every `every` seconds. */
  wait(seconds, every = 0.5) {
    return Array.from({ length: seconds / every }).flatMap(() => {
      this.now += every * 1000;
      return this.send({ type: "tick" });
    });
  }

  get phase() {
    return readings.phase(this.state);
  }

  get why() {
    return this.state.link.why;
  }
}
