import assert from "node:assert/strict";
import {
  blockUdp,
  FIRST,
  SECOND,
  scene,
  signIn,
  testInNamespace,
  watch,
} from "./support/index.mjs";
import { forbidErrors, sees } from "./support/page.mjs";

testInNamespace(import.meta, "when the video's path dies, the page finds a new one", async (t) => {
  const { desk, chromium, paint } = await scene(t);
  const viewer = await watch(forbidErrors(t, await signIn(t, chromium, desk)), desk);
  await viewer.shows(FIRST);

  const ports = await viewer.page.evaluate(async () =>
    [...(await testPeers[0].getStats()).values()]
      .filter(({ type }) => type === "local-candidate")
      .map(({ port }) => port),
  );
  blockUdp(`udp dport '{ ${[...new Set(ports)]} }'`);
  await paint(SECOND);
  await viewer.shows(SECOND);
  await sees(viewer.page, "LIVE");
  assert.ok((await viewer.stats()).connections > 1);
  assert.equal((await desk.api("audit")).items.length, 1, "the session is the same");
});
