// The stop switch as the page knows it. One poll serves every part that shows it.

import { useLayoutEffect, useState } from "preact/hooks";
import { call } from "../api.ts";
import type { Fleet, FleetStop } from "../protocol.ts";
import { poll } from "../ui/poll.ts";

const POLL_MS = 4000;

let known: FleetStop | null = null;
/** Counts this page's own changes, so that an answer from before one is ignored. */
let changes = 0;
let stopPolling = () => {};
const listeners = new Set<(stop: FleetStop | null) => void>();

function learn(stop: FleetStop | null): void {
  known = stop;
  for (const listener of listeners) listener(stop);
}

export async function readStop(): Promise<FleetStop | null> {
  const before = changes;
  const { stop } = await call<Fleet>("GET", "fleet");
  if (before === changes) learn(stop);
  return known;
}

export async function stopFleet(reason: string): Promise<void> {
  const { stop } = await call<Fleet>("PUT", "fleet/stop", { reason });
  changes += 1;
  learn(stop);
}

export async function resumeFleet(): Promise<void> {
  await call("DELETE", "fleet/stop");
  changes += 1;
  learn(null);
}

export function useFleetStop(): FleetStop | null {
  const [stop, setStop] = useState(known);
  useLayoutEffect(() => {
    if (listeners.size === 0) stopPolling = poll(readStop, POLL_MS);
    listeners.add(setStop);
    return () => {
      listeners.delete(setStop);
      if (listeners.size === 0) stopPolling();
    };
  }, []);
  return stop;
}
