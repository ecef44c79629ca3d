// From opening the page until its first picture: a new session, an empty cache, no other viewer.

import { setTimeout as sleep } from "node:timers/promises";
import { scoped, until } from "../../tests/support/index.mjs";
import { median } from "../rig/numbers.mjs";

const OPENINGS = 5;

async function trial({ rig, route }) {
  await route.tab.goto(rig.site.book());
  const times = [];
  for (let n = 0; n < OPENINGS; n++) {
    await sleep(300);
    times.push(await scoped(async (scope) => (await rig.watch(scope, route)).firstFrameMs));
    await until("the capture to stop", route.stopped);
  }
  return { medianMs: median(times), maxMs: Math.max(...times) };
}

export default [{ name: "first-frame", title: "First frame", trial }];
