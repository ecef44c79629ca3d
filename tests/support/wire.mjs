import { once } from "node:events";
import { connect, createServer } from "node:net";
import { defer } from "./scope.mjs";

/** A stretch of network to a port on loopback, which a test can break. */
export async function wire(scope, to) {
  const sockets = new Set();
  let state = "whole";
  /** What must yet pass on the way in, in order, before the wire is cut. */
  let fuse = [];
  const server = createServer({ noDelay: true }, (near) => {
    if (state === "cut") return near.resetAndDestroy();
    const far = connect({ port: to, host: "127.0.0.1", noDelay: true });
    for (const [from, onward] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("data", (bytes) => onward.write(bytes)).on("error", () => {});
      from.on("close", () => {
        sockets.delete(from);
        onward.destroySoon();
      });
      if (state === "silent") from.pause();
    }
    near.on("data", (bytes) => {
      if (fuse.length === 0 || !bytes.includes(fuse[0])) return;
      fuse.shift();
      if (fuse.length === 0) stretch.cut();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const become = (next, change) => () => {
    state = next;
    for (const socket of sockets) socket[change]();
  };
  const { port } = server.address();
  const stretch = {
    port,
    url: `http://127.0.0.1:${port}`,
    /** Ends every connection, and each new one. */
    cut: become("cut", "destroy"),
    /** Cuts once each of these has gone in, so that the last gets no answer. */
    cutAfter(...texts) {
      fuse = texts;
    },
    /** Holds back every byte, and tells neither end. */
    silence: become("silent", "pause"),
    mend: become("whole", "resume"),
  };
  defer(scope, () => {
    stretch.cut();
    server.close();
  });
  return stretch;
}
