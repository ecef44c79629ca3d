// What makes the patch flip, in the latency benchmark.
//
// A trigger takes `{ route, viewer }` and returns `fire`. That makes the page call `flip()`, which
// a press on the patch also does, and returns the moment to count from, on the viewer's clock.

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

/** The page changes by itself, as it does under an agent. */
export async function change({ route, viewer }) {
  const now = { expression: "performance.now()" };
  const clock = (cdp) =>
    clockOffset(async () => (await cdp.send("Runtime.evaluate", now)).result.value);
  const session = await viewer.page.context().newCDPSession(viewer.page);
  const offset = (await clock(session)) - (await clock(route.tab));
  await session.detach();
  return async () => (await route.tab.evaluate(() => window.flip())) + offset;
}
