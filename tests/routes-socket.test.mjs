// The last route: the picture and input on the page's own socket.
import assert from "node:assert/strict";
import { once } from "node:events";
import { WebSocket } from "ws";
import {
  allowOnlyTcp,
  anotherHost,
  defer,
  FIRST,
  testInNamespace,
  until,
} from "./support/index.mjs";
import { button, inspect, sees } from "./support/page.mjs";
import { details, drives, nginx, remoteScene } from "./support/routes.mjs";

/** A client that gets everything wrong, and never acknowledges a frame. */
async function carelessClient(t, desk) {
  const { id, ticket } = await desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const origin = desk.url.replace("http", "ws");
  const socket = new WebSocket(`${origin}/api/v1/sessions/${id}/socket?ticket=${ticket}`);
  defer(t, () => socket.terminate());
  const [problems, binary] = [[], []];
  socket.on("message", (data, isBinary) => {
    if (isBinary) binary.push(data);
    else if (JSON.parse(data).problem) problems.push(JSON.parse(data).problem.code);
  });
  await once(socket, "open");
  const restart = (password) => JSON.stringify({ type: "restart-ice", ufrag: "user", password });
  for (const text of [restart("short"), restart("p".repeat(22)), '{"type":"pipe"}'])
    socket.send(text);
  const input = '\x02{"type":"input","input":{"type":"reload"}}';
  for (const bytes of ["\x01", "\x01x", "\x02{", input, "\x03"]) socket.send(Buffer.from(bytes));

  await until("a frame and an echo", () =>
    [1, 3].every((kind) => binary.some((m) => m[0] === kind)),
  );
  assert.deepEqual(problems, ["bad-request", "not-found", "bad-request", "bad-request"]);
  await until("input without control to be dropped", async () => {
    const metrics = await desk.metrics();
    return metrics.sum("deskside_sfu_inputs_dropped_total", { why: "no-grant" }) === 1;
  });
}

testInNamespace(import.meta, "watching and taking over work through nginx alone", async (t) => {
  const host = await anotherHost(t);
  const [{ desk, open }] = await Promise.all([
    remoteScene(t, { prefix: host.prefix }),
    nginx(t, host),
  ]);
  await carelessClient(t, desk);
  const viewers = [];

  for (const [origin, hasWebCodecs] of [
    [`https://${host.address}:8443`, true],
    [`http://${host.address}:8080`, false],
  ]) {
    await t.test(origin, async (only) => {
      allowOnlyTcp(only, new URL(origin).port);
      const viewer = await open(t, origin);
      const { page } = viewer;
      viewers.push(viewer);
      assert.equal(await page.evaluate(() => "VideoDecoder" in window), hasWebCodecs);
      await viewer.shows(FIRST, { width: 1280, height: 720 });
      await page.keyboard.press("q");
      await viewer.shows(FIRST, { width: 960, height: 540 });
      await drives(viewer);
      await button(page, "Smooth").click();
      await page.getByRole("menuitemradio", { name: "Sharp" }).click();
      await viewer.shows(FIRST, { width: 1280 });

      await page.reload();
      await viewer.shows(FIRST);
      assert.equal(await page.evaluate(() => testPeers.length), 0, "the route is remembered");
      await sees(page, "LIVE");
    });
  }

  const viewer = viewers.at(-1);
  const panel = await details(viewer, "WebSocket");
  await panel.getByText(/bit\/s$/).waitFor();
  await panel.getByText(/\d ms$/).waitFor();
  await inspect(viewer.page, "connection-socket");
  await button(panel, "Try a direct route").click();
  await sees(panel, "Direct, over UDP");
  await drives(viewer);
  const { items } = await desk.api("sessions");
  assert.equal(items.length, 1);
});
