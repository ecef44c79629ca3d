// Sends Chromium's screencast to one viewer at a time, a JPEG file in each WebSocket message,
// and hands its mouse events straight to the browser.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";
import { Tab } from "../rig/cdp.mjs";

const QUALITY = 70;
/** On a slow link it skips pictures, and does not let them go stale in a socket's buffer. */
const MAX_IN_FLIGHT = 2;

const { cdpUrl, width, height, fps } = JSON.parse(process.argv[2]);
const page = readFileSync(new URL("jpeg-viewer.html", import.meta.url));
const tab = await Tab.attach(cdpUrl);

function stream(socket) {
  let newest;
  let timer;
  let inFlight = 0;

  // Leading edge: a picture after a quiet spell goes at once, and the last of a burst follows.
  function flush() {
    if (!newest || timer || inFlight >= MAX_IN_FLIGHT) return;
    timer = setTimeout(() => {
      timer = undefined;
      flush();
    }, 1000 / fps);
    socket.send(Buffer.from(newest, "base64"));
    newest = undefined;
    inFlight++;
  }

  let last;
  function captured({ data, sessionId }) {
    // Like the product, it leaves out a repaint of the same pixels.
    if (data !== last) newest = data;
    last = data;
    flush();
    tab.send("Page.screencastFrameAck", { sessionId }).catch(() => {});
  }

  tab.on("Page.screencastFrame", captured);
  tab.send("Page.startScreencast", {
    format: "jpeg",
    quality: QUALITY,
    maxWidth: width,
    maxHeight: height,
    // As the product asks, so that the last picture of a burst always comes.
    maxFramesInFlight: 1,
    sendLastFrame: true,
  });
  socket.on("message", (data) => {
    if (String(data) !== "received") return tab.send("Input.dispatchMouseEvent", JSON.parse(data));
    inFlight--;
    flush();
  });
  socket.on("error", () => socket.terminate());
  socket.on("close", () => {
    tab.off("Page.screencastFrame", captured).send("Page.stopScreencast");
  });
}

const server = createServer((request, response) => {
  if (request.url === "/viewers") return response.end(String(sockets.clients.size));
  response.writeHead(200, { "content-type": "text/html" }).end(page);
});
const sockets = new WebSocketServer({ server }).on("connection", stream);
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
