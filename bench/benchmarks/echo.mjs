// From a key in the terminal until the shell's echo is in the page, beside a ping on the same path.

import { setTimeout as sleep } from "node:timers/promises";
import { PROMPT, terminalOf } from "../../tests/support/terminal.mjs";
import { percentile, seeded } from "../rig/numbers.mjs";

const SAMPLES = 100;
const LETTERS = "abcdefghij";

/** Runs in the page before its scripts. */
function installEchoProbe() {
  const { createDataChannel } = RTCPeerConnection.prototype;
  let channel;
  RTCPeerConnection.prototype.createDataChannel = function (...args) {
    channel = createDataChannel.apply(this, args);
    return channel;
  };
  const first = (watch) =>
    new Promise((resolve, reject) => {
      const done = new AbortController();
      watch(() => [resolve(performance.now()), done.abort()], done.signal);
      setTimeout(reject, 10_000, new Error("Nothing came back"));
    });
  const message = (part) =>
    first((found, signal) =>
      channel.addEventListener("message", ({ data }) => data.includes(part) && found(), { signal }),
    );
  window.echo = {
    async ping() {
      const [start, pong] = [performance.now(), message('"pong"')];
      channel.send('{"type":"ping","id":0}');
      return (await pong) - start;
    },
    /** The line is to end in `typed`, whose last letter is the next key. */
    expect(typed) {
      const rows = document.querySelector(".xterm-rows");
      this.seen = Promise.all([
        first((found, signal) => addEventListener("keydown", found, { capture: true, signal })),
        message(`"data":"${typed.at(-1)}"`),
        first((found, signal) => {
          const changes = new MutationObserver(() => rows.textContent.includes(typed) && found());
          changes.observe(rows, { childList: true, subtree: true });
          signal.onabort = () => changes.disconnect();
        }),
      ]);
    },
  };
}

function echoOver(name, title, link) {
  async function trial({ rig, scope, route, round }) {
    const { page, url } = await route.newViewer(scope, rig.browser, link);
    await page.addInitScript(installEchoProbe);
    await page.goto(`${url}?channel=terminal`);
    const terminal = terminalOf(page);
    await terminal.shows(PROMPT);
    await terminal.takeOver();

    const random = seeded(round + 1);
    const [shown, arrived, pings] = [[], [], []];
    for (let line = 0; line < SAMPLES / LETTERS.length; line++) {
      let typed = `:${line}:`;
      await page.keyboard.press("Control+u");
      await page.keyboard.insertText(typed);
      await terminal.shows(new RegExp(`${typed}$`, "m"));
      for (const letter of LETTERS) {
        typed += letter;
        pings.push(await page.evaluate(() => echo.ping()));
        await page.evaluate((typed) => echo.expect(typed), typed);
        const [[pressed, received, drawn]] = await Promise.all([
          page.evaluate(() => echo.seen),
          sleep(60 + random() * 50).then(() => page.keyboard.press(letter)),
        ]);
        arrived.push(received - pressed);
        shown.push(drawn - pressed);
      }
    }
    // The shell outlasts the round.
    await page.keyboard.press("Control+u");
    await terminal.waits();
    const [arrivedP50Ms, pingP50Ms] = [percentile(arrived, 50), percentile(pings, 50)];
    return {
      p50Ms: percentile(shown, 50),
      p95Ms: percentile(shown, 95),
      arrivedP50Ms,
      pingP50Ms,
      timesPing: arrivedP50Ms / pingP50Ms,
    };
  }
  return { name, title, trial, routes: ["deskside"] };
}

export default [
  echoOver("echo/loopback", "Loopback"),
  echoOver("echo/link", "5 Mbit/s, 50 ms round trip", { kbps: 5000, roundTripMs: 50 }),
];
