import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { JournalEntry } from "../protocol.ts";
import { Enlargeable } from "../ui/Enlargeable.tsx";
import { Facts } from "../ui/Facts.tsx";
import { Icon } from "../ui/Icon.tsx";
import "./journal.css";

const STEPS: Record<string, number> = {
  ArrowUp: -1,
  ArrowLeft: -1,
  ArrowDown: 1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};
const MAX_ARGUMENT_CHARS = 600;
const words = text.journal;

interface Props {
  entries: JournalEntry[];
  more: (() => void) | null;
  /** They are of one Run, and numbered from its start. */
  ofRun?: boolean;
  /** Starts at the last one, which is where a replay stopped. */
  fromEnd?: boolean;
}

/** Actions to step through, with the chosen one's frames. */
export function Stepper({ entries, more, ofRun, fromEnd }: Props): VNode {
  const [seq, setSeq] = useState<number | null>(null);
  const list = useRef<HTMLDivElement>(null);
  const id = useId();
  const last = entries.length - 1;
  const found = entries.findIndex((entry) => entry.seq === seq);
  const place = found >= 0 ? found : fromEnd ? last : 0;
  const entry = entries[place];
  const go = (to: number) => {
    if (to >= last) more?.();
    setSeq(entries[Math.min(Math.max(to, 0), last)]?.seq ?? null);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(place + step);
  };
  useLayoutEffect(() => {
    // Not scrollIntoView, which would move the page too.
    const [box, row] = [list.current, list.current?.children[place]];
    if (!box || !(row instanceof HTMLElement)) return;
    const least = row.offsetTop + row.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, least), row.offsetTop);
  }, [place]);
  const arrow = (step: number, label: string, icon: "back" | "forward") => (
    <button
      type="button"
      class="button"
      aria-label={label}
      title={label}
      aria-disabled={!entries[place + step]}
      onClick={() => go(place + step)}
    >
      <Icon name={icon} />
    </button>
  );
  return (
    <div class="journal">
      <div
        ref={list}
        class="journal-list"
        role="listbox"
        tabIndex={0}
        aria-label={words.action}
        aria-activedescendant={`${id}-${place}`}
        onKeyDown={onKeyDown}
      >
        {entries.map(({ seq, act, code }, at) => (
          // biome-ignore lint/a11y: the list has the focus and the keys
          <div
            key={seq}
            id={`${id}-${at}`}
            role="option"
            aria-selected={at === place}
            onClick={() => go(at)}
          >
            <span class="muted">{ofRun ? at + 1 : seq}</span>
            <bdi class="clip">{act.summary}</bdi>
            {code && <span class="warning">{words.codes[code]}</span>}
          </div>
        ))}
      </div>
      <div class="row">
        <h3 class="grow" dir="auto">
          {entry?.act.summary}
        </h3>
        <div class="actions">
          <span class="muted">{words.place(place + 1, entries.length, more !== null)}</span>
          {arrow(-1, words.previous, "back")}
          {arrow(1, words.next, "forward")}
          {more && (
            <button type="button" class="button" onClick={more}>
              {words.more}
            </button>
          )}
        </div>
      </div>
      {entry && <Entry key={entry.seq} entry={entry} linked={!ofRun} />}
    </div>
  );
}

function argumentsOf(given: unknown): string {
  const all = Object.entries(given ?? {})
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(", ");
  return all.length > MAX_ARGUMENT_CHARS ? `${all.slice(0, MAX_ARGUMENT_CHARS)}…` : all;
}

function Entry({ entry, linked }: { entry: JournalEntry; linked: boolean }): VNode {
  const { act, code, seq, run_id: run } = entry;
  const given = argumentsOf(act.arguments);
  const framed = entry.before || entry.after;
  return (
    <>
      {entry.lost > 0 && <p class="warning">{words.lost(entry.lost)}</p>}
      {framed && entry.frames_expired && <p class="muted">{words.expired}</p>}
      {framed && !entry.frames_expired && (
        <div class="journal-frames">
          {(["before", "after"] as const).map((moment) => (
            <figure key={moment}>
              <figcaption class="eyebrow">{words.moments[moment]}</figcaption>
              {entry[moment] ? (
                <Enlargeable
                  src={`/api/v1/agents/${entry.agent_id}/journal/${seq}/${moment}`}
                  alt={words.frame[moment]}
                />
              ) : (
                <p class="muted">{words.noFrame}</p>
              )}
            </figure>
          ))}
        </div>
      )}
      <Facts
        facts={[
          [words.intent, entry.intent],
          [words.outcome, code && <span class="warning">{`${words.codes[code]} (${code})`}</span>],
          [words.class, act.class && text.tools.classes[act.class]],
          [words.page, act.url],
          [words.tool, <code key="tool">{entry.tool}</code>],
          [words.given, given && <code key="given">{given}</code>],
          [words.when, format.moment(entry.at)],
          [
            words.row,
            <code key="row" title={entry.hash}>{`${seq} · ${entry.hash.slice(0, 16)}`}</code>,
          ],
          [text.runs.kind, linked && run && <a href={paths.run(run)}>{text.runs.receipt}</a>],
        ]}
      />
    </>
  );
}
