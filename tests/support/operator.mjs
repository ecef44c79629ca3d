import { once } from "node:events";
import WebSocket from "ws";

const [FRAME, CHANNEL] = [1, 2];

/**
 * A person at a page with no browser behind it: the picture and the input go on its socket, through
 * `url`. Whatever the server acknowledges to them is added to `told`, as the audit row that it implies.
 */
export class Operator {
  frames = 0;
  problems = [];

  constructor({ id, name, token, desk }, { agent, url, told }) {
    Object.assign(this, { id, name, token, desk, agent, url, told });
  }

  get isAttached() {
    return this.socket?.readyState === WebSocket.OPEN && Boolean(this.view);
  }

  get mode() {
    return this.isAttached ? this.view.control.mode : { type: "away" };
  }

  /** Opens a session, or goes back to the open one. */
  async attach() {
    this.socket?.terminate();
    const { id, ticket } = await this.desk.api(`agents/${this.agent}/sessions`, { json: {} });
    this.told.push({ kind: "session.opened", session_id: id });
    const path = `/api/v1/sessions/${id}/socket?ticket=${ticket}`;
    const socket = new WebSocket(this.url.replace("http", "ws") + path);
    Object.assign(this, { session: id, socket, view: undefined });
    let since;
    socket.on("message", (data) => {
      if (data[0] === FRAME) {
        this.frames++;
        return socket.send(Buffer.of(FRAME));
      }
      if (data[0] === CHANNEL || this.socket !== socket) return;
      const { type, view, notice, problem, reason } = JSON.parse(data);
      this.view = view ?? this.view;
      if (view?.control.mode.type === "yours" && view.control.mode.since !== since) {
        since = view.control.mode.since;
        this.told.push({ kind: "control.granted", session_id: id, at: since });
      }
      if (notice?.type === "released" && notice.yours && since) {
        const release = { session_id: id, started_at: since, reason: notice.reason };
        this.told.push({ kind: "control.released", ...release });
        since = undefined;
      }
      if (type === "ended") this.told.push({ kind: "session.closed", session_id: id, reason });
      if (problem) this.problems.push(problem);
    });
    socket.on("error", () => {});
    await once(socket, "open");
    this.say({ type: "pipe", quality: "steady" });
  }

  say(message) {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  type(text) {
    const input = JSON.stringify({ type: "input", input: { type: "text", text, secret: false } });
    if (this.isAttached) this.socket.send(Buffer.concat([Buffer.of(CHANNEL), Buffer.from(input)]));
  }

  /** Ends the session through the API, and with it any control. `at` is the replica to ask. */
  async leave(at = this.desk) {
    const session_id = this.session;
    await at.api(`sessions/${session_id}`, { method: "DELETE", token: this.token });
    this.told.push({ kind: "session.closed", session_id });
    this.socket.terminate();
  }
}
