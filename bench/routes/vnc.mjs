// A desktop's baseline: x11vnc on its display and noVNC in the viewer, both on their defaults.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile, readlink } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { defer, findProgram, until } from "../../tests/support/index.mjs";
import { freePort } from "../../tests/support/ports.mjs";
import { listen } from "../rig/listen.mjs";

const NOVNC = fileURLToPath(new URL("../../node_modules/@novnc/novnc", import.meta.url));

const viewerPage = (port, password) => `<!doctype html><body style="margin:0"><script type="module">
  import RFB from "/core/rfb.js";
  window.counters = { bytes: 0 };
  let received;
  const socket = new WebSocket("ws://127.0.0.1:${port}", ["binary"]);
  socket.addEventListener("message", ({ data, timeStamp }) => {
    counters.bytes += data.byteLength;
    received = timeStamp;
  });
  new RFB(document.body, socket, { credentials: { password: "${password}" } });
  // noVNC copies each finished update from a canvas of its own to this one.
  const canvas = document.querySelector("canvas");
  const context = canvas.getContext("2d");
  context.drawImage = function (...args) {
    CanvasRenderingContext2D.prototype.drawImage.apply(this, args);
    canvas.dispatchEvent(new CustomEvent("drawn", { bubbles: true, detail: { received } }));
  };
</script>`;

/** x11vnc shares memory with the X server only from inside its IPC namespace. */
async function beside(pid) {
  const [ours, theirs] = await Promise.all(
    ["self", pid].map((it) => readlink(`/proc/${it}/ns/user`)),
  );
  const needsUser = process.getuid() !== 0 && ours !== theirs;
  return ["-t", String(pid), "--ipc", ...(needsUser ? ["--user", "--preserve-credentials"] : [])];
}

/** `pid` is the X server's. x11vnc serves the WebSocket itself, which spares it a proxy. */
export async function startVnc(scope, { pid, ...display }) {
  const [port, password] = [await freePort(), randomBytes(4).toString("hex")];
  const loopback = ["-localhost", "-no6", "-rfbportv6", "-1", "-rfbport", String(port)];
  const x11vnc = [findProgram("x11vnc"), "-norc", "-forever", "-shared", "-passwd", password];
  const child = spawn(findProgram("nsenter"), [...(await beside(pid)), ...x11vnc, ...loopback], {
    env: { ...process.env, ...display, WAYLAND_DISPLAY: undefined },
  });
  const exited = once(child, "exit");
  defer(scope, () => child.kill() && exited);
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  await until("x11vnc", () => /^PORT=/m.test(said) || child.exitCode !== null);
  if (child.exitCode !== null) throw new Error(`x11vnc did not start:\n${said.slice(-1500)}`);

  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://viewer");
    if (pathname === "/") return response.end(viewerPage(port, password));
    const script = await readFile(join(NOVNC, pathname)).catch(() => null);
    response.writeHead(script ? 200 : 404, { "content-type": "text/javascript" }).end(script);
  });
  const url = `http://127.0.0.1:${await listen(scope, server)}/`;

  return {
    name: "vnc",
    // With no client, x11vnc does not read the display.
    stopped: () => true,

    async newViewer(scope, browser) {
      const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
      defer(scope, () => page.close());
      async function takeOver() {
        const box = await page.locator("canvas").first().boundingBox();
        return { at: (x, y) => [box.x + x * box.width, box.y + y * box.height], giveBack() {} };
      }
      return { page, url, takeOver, counters: () => page.evaluate(() => window.counters) };
    },
  };
}
