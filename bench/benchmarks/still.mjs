// What a page that does not change costs while it is watched.

import { setTimeout as sleep } from "node:timers/promises";
import { gained } from "../rig/numbers.mjs";
import { SETTLE_MS } from "./workloads.mjs";

const SECONDS = 60;
/** The relay only counts. */
const OPEN_LINK = { kbps: Number.POSITIVE_INFINITY, roundTripMs: 0 };
/** A frame's header at its longest here, and the headers of a TCP segment and its acknowledgement. */
const SOCKET_MESSAGE_BYTES = 8 + 2 * 52;

const kbps = (bytes) => (bytes * 8) / 1000 / SECONDS;

/** The route, with a count of what its page's WebSockets carry. */
function countingSockets(route, count) {
  async function newViewer(...args) {
    const viewer = await route.newViewer(...args);
    const add = ({ payload }) => count(Buffer.byteLength(payload) + SOCKET_MESSAGE_BYTES);
    viewer.page.on("websocket", (socket) => socket.on("framesent", add).on("framereceived", add));
    return viewer;
  }
  return { ...route, newViewer };
}

async function trial({ rig, scope, route }) {
  await route.tab.goto(rig.site.book());
  let socketTotal = 0;
  const counted = countingSockets(route, (bytes) => {
    socketTotal += bytes;
  });
  const viewer = await rig.watch(scope, counted, OPEN_LINK);
  const counters = async () => ({ ...(await viewer.counters()), socketBytes: socketTotal });
  await sleep(2 * SETTLE_MS);
  const before = await counters();
  await sleep(SECONDS * 1000);
  const { bytes, downBytes, upBytes, socketBytes, ...counts } = gained(before, await counters());
  if (counts.frames === 0) throw new Error("No heartbeat came: the view was not alive");
  if (downBytes < bytes) throw new Error("The video went around the relay that counts it");
  return {
    kbps: kbps(bytes),
    downKbps: kbps(downBytes),
    upKbps: kbps(upBytes),
    socketKbps: kbps(socketBytes),
    wireKbps: kbps(downBytes + upBytes + socketBytes),
    ...counts,
  };
}

export default [{ name: "still", title: "A still page", routes: ["deskside"], trial }];
