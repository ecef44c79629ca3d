import { EventEmitter, once } from "node:events";
import WebSocket from "ws";

/** A bare CDP client on a browser's first page. It enables nothing that it is not asked to. */
export class Tab extends EventEmitter {
  #socket;
  #session;
  #calls = new Map();
  #lastId = 0;

  static async attach(url) {
    const tab = new Tab(new WebSocket(url, { perMessageDeflate: false }));
    await once(tab.#socket, "open");
    const { targetInfos } = await tab.send("Target.getTargets");
    const { targetId } = targetInfos.find(({ type }) => type === "page");
    const { sessionId } = await tab.send("Target.attachToTarget", { targetId, flatten: true });
    tab.#session = sessionId;
    await tab.send("Page.enable");
    return tab;
  }

  constructor(socket) {
    super();
    this.#socket = socket;
    socket.on("message", (data) => {
      const { id, method, params, result, error } = JSON.parse(data);
      if (method) return this.emit(method, params);
      this.#calls.get(id)?.(error, result);
      this.#calls.delete(id);
    });
    socket.on("close", () => {
      for (const answer of this.#calls.values()) answer({ message: "the connection closed" });
    });
  }

  send(method, params = {}) {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      const answer = (error, result) =>
        error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result);
      this.#calls.set(id, answer);
      const message = JSON.stringify({ id, method, params, sessionId: this.#session });
      this.#socket.send(message, (error) => error && answer(error));
    });
  }

  /** Calls `work` in the page, and returns its value. */
  async evaluate(work, ...args) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression: `(${work})(...${JSON.stringify(args)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  async goto(url) {
    const loaded = once(this, "Page.loadEventFired", { signal: AbortSignal.timeout(30_000) });
    await Promise.all([loaded, this.send("Page.navigate", { url })]);
    await this.evaluate(() => document.fonts.ready.then(() => {}));
  }

  close() {
    this.#socket.close();
  }
}
