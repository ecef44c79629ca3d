// A slow link, as a relay on loopback: it needs neither root nor netem.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { defer } from "../../tests/support/index.mjs";
import { listen } from "./listen.mjs";
import { seeded } from "./numbers.mjs";

const UDP_HEADERS = 28;
const TCP_HEADERS = 52;
const TCP_SEGMENT = 1448;
/** As netem's default. Beyond it datagrams are dropped; the TCP sender bounds itself. */
const QUEUE_PACKETS = 1000;

/** One direction: packets leave in turn at the link's rate, and arrive half a round trip later. */
class Wire {
  queue = [];
  #freeAt = 0;
  #timer;

  constructor(scope, link) {
    this.link = link;
    defer(scope, () => clearTimeout(this.#timer));
  }

  carry(bytes, deliver) {
    this.#freeAt = Math.max(this.#freeAt, performance.now()) + (bytes * 8) / this.link.kbps;
    this.queue.push({ at: this.#freeAt + this.link.roundTripMs / 2, deliver });
    if (this.queue.length === 1) this.#drain();
  }

  #drain() {
    while (this.queue[0]?.at <= performance.now()) this.queue.shift().deliver();
    if (this.queue.length === 0) return;
    this.#timer = setTimeout(() => this.#drain(), this.queue[0].at - performance.now());
  }
}

/** Returns a port that leads to TCP `port` over `link`. */
export function relayTcp(scope, port, link) {
  const [up, down] = [new Wire(scope, link), new Wire(scope, link)];
  const join = (from, wire, to) => {
    from.on("data", (data) => {
      for (let start = 0; start < data.length; start += TCP_SEGMENT) {
        const segment = data.subarray(start, start + TCP_SEGMENT);
        wire.carry(segment.length + TCP_HEADERS, () => to.write(segment));
      }
    });
    from.on("error", () => to.destroy()).on("close", () => wire.carry(0, () => to.end()));
    defer(scope, () => from.destroy());
  };
  const server = createServer({ noDelay: true }, (client) => {
    const origin = connect({ host: "127.0.0.1", port, noDelay: true });
    join(client, up, origin);
    join(origin, down, client);
  });
  return listen(scope, server);
}

/**
 * Returns a port that leads to UDP `port` over `link`, which loses the share `link.loss` each way.
 * What is offered to it is added to `carried`, with the IP and UDP headers.
 */
export async function relayUdp(scope, port, link, carried = { upBytes: 0, downBytes: 0 }) {
  const random = seeded(link.seed ?? 1);
  const sockets = new Map();
  defer(scope, () => {
    for (const socket of sockets.values()) socket.close();
  });
  const [up, down] = [new Wire(scope, link), new Wire(scope, link)];
  const open = (name, receive) => {
    const socket = createSocket({ type: "udp4", recvBufferSize: 1 << 21 }, receive);
    sockets.set(name, socket.bind(0, "127.0.0.1"));
    return socket;
  };
  const pass = (wire, data, socket, to) => {
    carried[wire === up ? "upBytes" : "downBytes"] += data.length + UDP_HEADERS;
    if (wire.queue.length >= QUEUE_PACKETS || random() < (link.loss ?? 0)) return;
    wire.carry(data.length + UDP_HEADERS, () => socket.send(data, to.port, to.address));
  };
  const front = open("front", (data, client) => {
    const name = `${client.address}:${client.port}`;
    const back = sockets.get(name) ?? open(name, (reply) => pass(down, reply, front, client));
    pass(up, data, back, { address: "127.0.0.1", port });
  });
  await once(front, "listening");
  return front.address().port;
}
