import { once } from "node:events";
import WebSocket from "ws";
import { until } from "./wait.mjs";

/** A page's socket with no page and no picture behind it. `view()` is the newest that it was sent. */
export async function barePage(desk, { agent = desk.agent.id, channel = "screen" } = {}) {
  const { id, ticket } = await desk.api(`agents/${agent}/sessions`, { json: { channel } });
  const address = `${desk.url.replace("http", "ws")}/api/v1/sessions/${id}/socket?ticket=${ticket}`;
  const socket = new WebSocket(address);
  let view;
  socket.on("message", (data) => {
    view = JSON.parse(data).view ?? view;
  });
  await once(socket, "open");
  socket.on("error", () => {});
  const say = (message) => socket.send(JSON.stringify(message));
  const mode = (type) => until(`the mode ${type}`, () => view?.control.mode.type === type);
  return {
    session: id,
    say,
    view: () => view,
    async take() {
      say({ type: "take-control" });
      await mode("yours");
    },
    close: () => desk.api(`sessions/${id}`, { method: "DELETE" }),
  };
}
