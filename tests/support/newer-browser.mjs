#!/usr/bin/env node
// Stands between Deskside and a real Chromium as a newer one would look: every event and result
// has a field that nobody knows, and every event is followed by one that nobody knows.
import { spawn } from "node:child_process";
import { Socket } from "node:net";

const browser = spawn(process.env.REAL_BROWSER, process.argv.slice(2), {
  stdio: ["ignore", "inherit", "inherit", 3, "pipe"],
});
browser.on("exit", (code) => process.exit(code ?? 1));

const deskside = new Socket({ fd: 4, readable: false }).on("error", () => browser.kill());
const send = (message) => deskside.write(`${JSON.stringify(message)}\0`);
let unfinished = "";
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (unfinished + text).split("\0");
  unfinished = messages.pop();
  for (const message of messages.map((json) => JSON.parse(json))) {
    const { method, params, result, sessionId } = message;
    for (const part of [message, params, params?.metadata, params?.targetInfo, result]) {
      if (part) part.novelty = { kinds: [1, null] };
    }
    send(message);
    if (method) send({ method: `${method.split(".")[0]}.noveltyAdded`, params: {}, sessionId });
  }
});
