import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { defer } from "./scope.mjs";
import { until } from "./wait.mjs";

export { inspect } from "./looks.mjs";

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const stage = (page) => page.getByRole("region", { name: /^Live view of/ });
export const strip = (page) => page.getByRole("region", { name: "Whose computer this is" });
export const sees = (within, words) => within.getByText(words, { exact: true }).waitFor();

/** Fails the test on a script error, or on anything that the content security policy refused. */
export function forbidErrors(scope, context) {
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error().stack));
  context.on("console", (line) => {
    if (/Content Security Policy/i.test(line.text())) errors.push(line.text());
  });
  defer(scope, () => assert.deepEqual(errors, []));
  return context;
}

/** Runs a page's installed clock on, two seconds at a time, until `words` show. */
export function runUntil(page, words) {
  return until(`"${words}"`, async () => {
    if (await page.getByText(words).isVisible()) return true;
    await page.clock.runFor(2000);
    assert.fail(await page.locator("body").innerText());
  });
}

/** Suspends a process until the returned function is called, or the test ends. */
export function freeze(scope, pid) {
  let frozen = process.kill(pid, "SIGSTOP");
  const thaw = () => {
    if (frozen) process.kill(pid, "SIGCONT");
    frozen = false;
  };
  defer(scope, thaw);
  return thaw;
}

/** A TCP path to `desk` that can be cut. `desk` in the result is reached through it. */
export async function relay(scope, desk) {
  const { hostname, port } = new URL(desk.url);
  const sockets = new Set();
  let down = false;
  const server = createServer((near) => {
    if (down) return near.destroy();
    const far = connect(port, hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    down = true;
    for (const socket of sockets) socket.destroy();
  };
  defer(scope, () => {
    cut();
    server.close();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  const agent = { ...desk.agent, watch_url: desk.agent.watch_url.replace(desk.url, url) };
  const mend = () => {
    down = false;
  };
  return { desk: { ...desk, url, agent }, cut, mend };
}
