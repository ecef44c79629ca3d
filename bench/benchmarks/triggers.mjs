// What makes the patch flip, in the latency benchmarks.
//
// A trigger takes `{ route, viewer, patch, animate }`, and calls `animate` while it can still reach
// the page. It returns:
//   fire()  flips the patch, and returns the moment to count from, on the viewer's clock; if it
//           returns none, the time counts from the viewer's last press
//   finish(shownAt)  optional: takes the moments when the flips were seen, and returns more figures

import { until } from "../../tests/support/index.mjs";
import { PICTURE } from "../rig/index.mjs";
import { percentile } from "../rig/numbers.mjs";

/** A page's clock minus ours, from the quickest of several questions. */
async function clockOffset(read) {
  let best = { took: Number.POSITIVE_INFINITY };
  for (let n = 0; n < 40; n++) {
    const asked = performance.now();
    const theirs = await read();
    const took = performance.now() - asked;
    if (took < best.took) best = { took, offset: theirs - asked - took / 2 };
  }
  return best.offset;
}

/** The viewer's clock minus that of the agent's page. */
async function viewerAhead(route, viewer) {
  const now = { expression: "performance.now()" };
  const clock = (cdp) =>
    clockOffset(async () => (await cdp.send("Runtime.evaluate", now)).result.value);
  const session = await viewer.page.context().newCDPSession(viewer.page);
  const offset = (await clock(session)) - (await clock(route.tab));
  await session.detach();
  return offset;
}

/** The page changes by itself, as it does under an agent. */
export async function change({ route, viewer, animate }) {
  const offset = await viewerAhead(route, viewer);
  await animate();
  return { fire: async () => (await route.tab.evaluate(() => window.flip())) + offset };
}

/** The viewer takes control, and clicks on the patch in its picture. */
export async function click({ viewer, patch, animate }) {
  await animate();
  const person = await viewer.takeOver();
  const { mouse } = viewer.page;
  await mouse.move(...(await person.at(patch.x / PICTURE.width, patch.y / PICTURE.height)));
  return {
    async fire() {
      await mouse.down();
      await mouse.up();
    },
    finish: () => person.giveBack(),
  };
}

/** The same, with each click also timed until the node's answer, and each flip until it is seen. */
export async function clickInParts(setting) {
  const { route, viewer } = setting;
  const offset = await viewerAhead(route, viewer);
  const { fire, finish: giveBack } = await click(setting);
  await viewer.page.evaluate(() => probe.timePresses());
  async function finish(shownAt) {
    const answered = await until("an answer to every click", async () => {
      const times = await viewer.page.evaluate(() => probe.answered);
      return times.length === shownAt.length && times;
    });
    await giveBack();
    const [, ...flips] = await route.tab.evaluate(() => window.flips);
    if (flips.length !== shownAt.length) throw new Error("A click did not flip the patch once");
    const glass = shownAt.map((at, n) => at - flips[n] - offset);
    return {
      inputP50Ms: percentile(answered, 50),
      inputP95Ms: percentile(answered, 95),
      glassP50Ms: percentile(glass, 50),
      glassP95Ms: percentile(glass, 95),
    };
  }
  return { fire, finish };
}
