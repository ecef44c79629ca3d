import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { locale, text } from "../messages.ts";
import { type Filter, filtersFrom, localTime, shortId } from "./query.ts";

const words = text.audit;

interface Choice {
  id: string;
  name: string;
}

interface Props {
  filters: URLSearchParams;
  named: Record<"person" | "agent" | "node", Choice[]>;
}

const LATEST = "9999-01-01T00:00";
const EACH_KIND = Object.entries(words.kinds).map(([id, name]) => ({ id, name }));
const family = (prefix: string, name: string): Choice => ({
  id: EACH_KIND.flatMap(({ id }) => (id.startsWith(prefix) ? [id] : [])).join(","),
  name,
});
const KINDS = [
  family("control.", words.allControl),
  family("session.", words.allSessions),
  ...EACH_KIND,
];

const byName = (choices: Choice[]): Choice[] =>
  choices.toSorted((a, b) => a.name.localeCompare(b.name, locale));

export function Filters({ filters, named }: Props): VNode {
  const [fields, setFields] = useState<Partial<Record<Filter, string>>>(() => ({
    ...Object.fromEntries(filters),
    from: localTime("from", filters.get("from") ?? ""),
    to: localTime("to", filters.get("to") ?? ""),
  }));
  const set = (name: Filter, value: string) => setFields((old) => ({ ...old, [name]: value }));
  const apply = (event: Event) => {
    event.preventDefault();
    location.assign(paths.activity(filtersFrom(new URLSearchParams(fields), filters)));
  };

  const select = (name: keyof typeof words.any, choices: Choice[]) => {
    // An address can name what the list lacks, and the field must still show that it is set.
    const given = filters.get(name);
    const listed = !given || choices.some(({ id }) => id === given);
    const other = listed ? [] : [{ id: given, name: given }];
    return (
      <div class="activity-field">
        <label for={name}>{words.fields[name]}</label>
        <select
          id={name}
          value={fields[name] ?? ""}
          onChange={(event) => set(name, event.currentTarget.value)}
        >
          {[{ id: "", name: words.any[name] }, ...choices, ...other].map((choice) => (
            <option key={choice.id} value={choice.id}>
              {choice.name}
            </option>
          ))}
        </select>
      </div>
    );
  };
  const time = (name: "from" | "to", min?: string) => (
    <div class="activity-field">
      <label for={name}>{words.fields[name]}</label>
      <input
        id={name}
        type="datetime-local"
        min={min}
        max={LATEST}
        defaultValue={localTime(name, filters.get(name) ?? "")}
        onInput={(event) => set(name, event.currentTarget.value)}
      />
    </div>
  );

  const session = filters.get("session");
  return (
    <form class="activity-filters" aria-label={words.filters} autocomplete="off" onSubmit={apply}>
      {select("kind", KINDS)}
      {select("person", byName(named.person))}
      {select("agent", byName(named.agent))}
      {select("node", byName(named.node))}
      {time("from")}
      {time("to", fields.from)}
      <div class="activity-actions">
        {session && (
          <label class="activity-check">
            <input
              type="checkbox"
              checked={Boolean(fields.session)}
              onChange={(event) => set("session", event.currentTarget.checked ? session : "")}
            />
            {words.oneSession(shortId(session))}
          </label>
        )}
        {session && <a href={paths.recordings({ session })}>{text.recordings.ofSession}</a>}
        {location.search && (
          <a class="button quiet" href={paths.activity()}>
            {words.clear}
          </a>
        )}
        <button type="submit" class="button primary">
          {words.apply}
        </button>
      </div>
    </form>
  );
}
