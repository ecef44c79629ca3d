import { useLayoutEffect, useState } from "preact/hooks";
import { poll } from "../ui/poll.ts";
import { counters, pending } from "./api.ts";

const POLL_MS = 10_000;

/** How many decisions wait for this person. */
export function usePending(): number {
  const [count, setCount] = useState(0);
  useLayoutEffect(() => {
    counters.add(setCount);
    const stop = poll(pending, POLL_MS);
    return () => {
      counters.delete(setCount);
      stop();
    };
  }, []);
  return count;
}
