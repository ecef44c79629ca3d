import { useLayoutEffect, useState } from "preact/hooks";
import { call } from "../api.ts";
import type { List } from "../protocol.ts";
import { useRead } from "./useRead.ts";

const POLL_MS = 5_000;

export interface Pages<T> {
  items: T[] | null;
  error: string | null;
  /** Adds a page, if there is another. */
  more: (() => void) | null;
}

/** Keeps the first pages of one of the API's lists current. A new `news` reads them at once. */
export function usePages<T>(path: string, news = ""): Pages<T> {
  const [wanted, setWanted] = useState({ path, pages: 1 });
  const pages = wanted.path === path ? wanted.pages : 1;
  const load = async () => {
    const items: T[] = [];
    let [next, read] = [null as string | null, 0];
    do {
      const cursor = `${path.includes("?") ? "&" : "?"}cursor=${encodeURIComponent(next ?? "")}`;
      const page: List<T> = await call("GET", next ? path + cursor : path);
      items.push(...page.items);
      next = page.next;
    } while (++read < pages && next);
    return { items, next, read };
  };
  const { data, error, reload } = useRead(load, path, POLL_MS);
  useLayoutEffect(() => void ((pages > 1 || news) && reload()), [pages, news, reload]);
  const more = data?.next ? () => setWanted({ path, pages: data.read + 1 }) : null;
  return { items: data?.items ?? null, error, more };
}
