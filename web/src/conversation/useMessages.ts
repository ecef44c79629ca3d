import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../api.ts";
import type { List, Message } from "../protocol.ts";
import { poll } from "../ui/poll.ts";

/** A new message ends the wait. Older ones change too, when read or decided, and show after it. */
const WAIT_SECONDS = 4;
const REST_MS = 1000;

export const send = (agent: string, body: { text: string } | { nudge: true }) =>
  call<Message>("POST", `agents/${agent}/messages`, body);

export interface Messages {
  /** Oldest first. Null until they have come. */
  items: Message[] | null;
  failed: boolean;
  reload(): Promise<void>;
  /** Adds a page of earlier ones, if there are any. */
  more: (() => Promise<void>) | null;
}

export function useMessages(agent: string): Messages {
  const [found, setFound] = useState<List<Message> | null>(null);
  const [failed, setFailed] = useState(false);
  const reading = useRef({ pages: 1, turn: 0, shown: 0, newest: "" }).current;
  const path = `agents/${agent}/messages`;

  const reload = useCallback(async () => {
    const turn = ++reading.turn;
    const items: Message[] = [];
    let next: string | null = null;
    try {
      for (let page = 0; page === 0 || (next && page < reading.pages); page++) {
        const query: string = next ? `?${new URLSearchParams({ cursor: next })}` : "";
        const list: List<Message> = await call("GET", path + query);
        items.push(...list.items);
        next = list.next;
      }
    } catch {
      return setFailed(true);
    }
    // A slow answer must not undo a later one.
    if (turn < reading.shown) return;
    Object.assign(reading, { shown: turn, newest: items[0]?.id ?? "" });
    setFound({ items: items.reverse(), next });
    setFailed(false);
  }, [path, reading]);

  useLayoutEffect(() => {
    const follow = async () => {
      const { newest } = reading;
      if (newest) await call("GET", `${path}?after=${newest}&wait=${WAIT_SECONDS}`).catch(() => {});
      await reload();
    };
    return poll(follow, REST_MS);
  }, [path, reading, reload]);

  const more = () => {
    reading.pages += 1;
    return reload();
  };
  return { items: found?.items ?? null, failed, reload, more: found?.next ? more : null };
}
