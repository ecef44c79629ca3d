import assert from "node:assert/strict";
import { once } from "node:events";
import { WebSocketServer } from "ws";
import { takeOver } from "./control.mjs";
import { defer } from "./scope.mjs";
import { serveSite } from "./site.mjs";
import { signIn, watch } from "./viewer.mjs";
import { until } from "./wait.mjs";

/**
 * Serves pages that a test can look into while the gate keeps CDP out: each evaluates what comes
 * over a WebSocket. `other` is the same site on another origin, which gets a process of its own.
 */
export async function serveOpenSite(scope, routes) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const sockets = new Map();
  server.on("connection", (socket, { url }) =>
    sockets.set(
      url,
      socket.on("error", () => {}),
    ),
  );
  defer(scope, () => {
    for (const socket of server.clients) socket.terminate();
    server.close();
  });
  const probe = `<script>{
    window.seen = [];
    const socket = new WebSocket("ws://127.0.0.1:${server.address().port}" + location.pathname);
    socket.onmessage = ({ data }) => {
      let value;
      try { value = (0, eval)(data); } catch (error) { value = String(error); }
      socket.send(JSON.stringify(value) ?? "null");
    };
  }</script>`;
  const pages = Object.entries(routes).map(([path, page]) => [
    path,
    typeof page === "string" ? `<!doctype html>${probe}${page}` : page,
  ]);
  const { url, cardUrl } = await serveSite(scope, Object.fromEntries(pages));

  async function read(path, expression) {
    const isOpen = () => sockets.get(path)?.readyState === 1 && sockets.get(path);
    const socket = await until(`${path} to be open`, isOpen);
    socket.send(expression);
    const answer = await new Promise((resolve) => {
      const settle = (data) => {
        socket.off("message", settle).off("close", settle);
        resolve(data);
      };
      socket.on("message", settle).on("close", settle);
    });
    return Buffer.isBuffer(answer) ? JSON.parse(answer) : read(path, expression);
  }
  return {
    url,
    cardUrl,
    /** The script that opens a page to `read`, for pages that are served elsewhere. */
    probe,
    other: url.replace("127.0.0.1", "localhost"),
    read,
    /** Waits until `expression` has this value in the newest document at `path`. */
    has: (path, expression, expected) =>
      until(`${expression} in ${path}`, async () => {
        assert.deepEqual(await read(path, expression), expected);
        return true;
      }),
    /** The middle of an element, in fractions of a document that fills the tab. */
    middle: (path, element) =>
      read(
        path,
        `{ const { x, y, width, height } = ${element}.getBoundingClientRect();
           [(x + width / 2) / innerWidth, (y + height / 2) / innerHeight] }`,
      ),
  };
}

/**
 * A viewer whose `send` writes to the page's data channel, and whose `heard` reads from it. In its
 * page, `socket` is the session's socket and `view` the newest view.
 */
export async function watchWithChannel(scope, chromium, desk) {
  const context = await signIn(scope, chromium, desk);
  await context.addInitScript(() => {
    const create = RTCPeerConnection.prototype.createDataChannel;
    window.heard = [];
    RTCPeerConnection.prototype.createDataChannel = function (...args) {
      window.channel = create.apply(this, args);
      window.channel.addEventListener("message", ({ data }) => window.heard.push(JSON.parse(data)));
      return window.channel;
    };
    window.WebSocket = class extends WebSocket {
      constructor(...args) {
        window.socket = super(...args);
        this.addEventListener("message", ({ data }) => {
          if (typeof data === "string") window.view = JSON.parse(data).view ?? window.view;
        });
      }
    };
  });
  const viewer = await watch(context, desk);
  const { page } = viewer;
  let lastId = 1e6;
  const heard = (type) =>
    page.evaluate((type) => window.heard.filter((m) => m.type === type), type);
  /** Sends inputs in one burst. The last carries `id`, if one is given. */
  const send = (inputs, id) =>
    page.evaluate(
      ([inputs, id]) => {
        for (const [n, input] of inputs.entries()) {
          const last = n === inputs.length - 1;
          window.channel.send(JSON.stringify({ type: "input", input, id: last ? id : undefined }));
        }
      },
      [inputs, id],
    );
  return Object.assign(viewer, {
    heard,
    send,
    takeOver: () => takeOver(viewer),
    /** Sends inputs, and waits until the page has handled the last. */
    async apply(...inputs) {
      const id = ++lastId;
      await send(inputs, id);
      await until("the input to be done", async () =>
        (await heard("done")).some((m) => m.id === id),
      );
    },
  });
}

/** The press and release of a key, as another keyboard would report them. */
export const stroke = (key, code, fields = {}) =>
  [true, false].map((down) => ({
    ...{ type: "key", down, key, code, key_code: 0, location: 0, repeat: false },
    ...{ modifiers: 0, text: null, mac: false, ...fields },
  }));

export const click = (x, y) =>
  [true, false].map((down) => ({
    type: "button",
    x,
    y,
    button: "left",
    down,
    clicks: 1,
    modifiers: 0,
  }));
