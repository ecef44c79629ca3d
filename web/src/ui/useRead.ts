import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { explain } from "../api.ts";
import { poll } from "./poll.ts";

export interface Read<T> {
  /** The last answer, which a failure leaves in place. */
  data: T | null;
  error: string | null;
  reload(): Promise<void>;
}

/** For a part of a page that can fail alone. It reads anew when `key` changes, and every `ms`. */
export function useRead<T>(load: () => Promise<T>, key: string, ms?: number): Read<T> {
  const [read, setRead] = useState({ key, data: null as T | null, error: null as string | null });
  const loader = useRef(load);
  loader.current = load;
  const turns = useRef({ newest: 0, shown: 0 }).current;
  const reload = useCallback(async () => {
    const turn = ++turns.newest;
    const outcome = await loader.current().then(
      (data) => ({ data, error: null }),
      (failure) => ({ error: explain(failure) }),
    );
    // A slow answer must not undo a later one.
    if (turn < turns.shown) return;
    turns.shown = turn;
    setRead((before) => ({ key, data: before.key === key ? before.data : null, ...outcome }));
  }, [key, turns]);
  useLayoutEffect(() => (ms ? poll(reload, ms) : void reload()), [reload, ms]);
  return read.key === key ? { ...read, reload } : { data: null, error: null, reload };
}
