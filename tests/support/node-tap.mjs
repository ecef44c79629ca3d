import { once } from "node:events";
import { createServer, request } from "node:http";
import WebSocket, { WebSocketServer } from "ws";
import { defer } from "./scope.mjs";

const CAPTURES = "/api/v1/node/captures";

/**
 * An address for a node to reach `server` by. `sent` has each message that the node sends on any
 * socket, and `captures` each capture. The next `refusals` uploads of one are turned away.
 */
export async function tapNode(scope, server) {
  const tap = { sent: [], captures: [], refusals: 0 };
  const sockets = new WebSocketServer({ noServer: true });
  const proxy = createServer((asked, answer) => {
    const { method, headers } = asked;
    const onward = request(server.url + asked.url, { method, headers }, (answered) => {
      answered.pipe(answer.writeHead(answered.statusCode, answered.headers));
    });
    asked.pipe(onward);
  });
  proxy.on("upgrade", (asked, socket, head) => {
    if (asked.url === CAPTURES && tap.refusals > 0) {
      tap.refusals--;
      return socket.destroy();
    }
    const headers = { authorization: asked.headers.authorization };
    const far = new WebSocket(server.url.replace("http", "ws") + asked.url, { headers });
    far.on("error", () => socket.destroy());
    far.on("open", () =>
      sockets.handleUpgrade(asked, socket, head, (near) => {
        near.on("error", () => {}).on("close", () => far.close());
        near.on("message", (data, binary) => {
          tap.sent.push(data);
          if (asked.url === CAPTURES && !binary) tap.captures.push(JSON.parse(data));
          far.send(data, { binary });
        });
        far.on("message", (data, binary) => near.send(data, { binary }));
        far.on("close", () => near.close());
      }),
    );
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => {
    for (const socket of sockets.clients) socket.terminate();
    proxy.close().closeAllConnections();
  });
  return Object.assign(tap, { url: `http://127.0.0.1:${proxy.address().port}` });
}
