import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { all, api, call, problemOf } from "../api.ts";
import { text } from "../messages.ts";
import type { AuditRow, List, Person } from "../protocol.ts";
import { Loaded, Page } from "../ui/page.tsx";
import { Filters } from "./Filters.tsx";
import { filtersIn, withParameter } from "./query.ts";
import { Rows } from "./Rows.tsx";

const words = text.audit;

const FORMATS = ["csv", "jsonl"] as const;

type Found = List<AuditRow> | { refused: string };

/** A bad filter in the address is explained on the page, where it can be mended. */
async function find(query: URLSearchParams): Promise<Found> {
  try {
    return await call<List<AuditRow>>("GET", `audit?${query}`);
  } catch (error) {
    const problem = problemOf(error);
    if (problem?.code !== "bad-request") throw error;
    return { refused: problem.detail.replaceAll("`", "") };
  }
}

export function ActivityPage(): VNode {
  const address = new URLSearchParams(location.search);
  const filters = filtersIn(address);
  const cursor = address.get("cursor");
  const load = () =>
    Promise.all([
      find(cursor ? withParameter(filters, "cursor", cursor) : filters),
      all<Person>("audit/people"),
      api.agents(),
      api.nodes(),
    ]);
  return (
    <Loaded load={load}>
      {([found, person, agent, node]) => (
        <Page title={text.activity}>
          <div class="row activity-heading">
            <div class="grow">
              <h1>{text.activity}</h1>
              <p class="muted">{words.lead}</p>
            </div>
            {"items" in found && <Exports filters={filters} />}
          </div>
          <Filters filters={filters} named={{ person, agent, node }} />
          <Results found={found} filtered={filters.size > 0} />
          {"items" in found && <Pages filters={filters} first={!cursor} next={found.next} />}
        </Page>
      )}
    </Loaded>
  );
}

function Exports({ filters }: { filters: URLSearchParams }): VNode {
  return (
    <div class="activity-actions">
      {FORMATS.map((format) => (
        <a
          key={format}
          class="button"
          href={`/api/v1/audit/export?${withParameter(filters, "format", format)}`}
          download
        >
          {words.exports[format]}
        </a>
      ))}
    </div>
  );
}

function Results({ found, filtered }: { found: Found; filtered: boolean }): VNode {
  if ("items" in found && found.items.length > 0) return <Rows rows={found.items} />;
  const none = filtered ? words.noMatch : words.empty;
  const { title, body } = "items" in found ? none : { title: words.badFilter, body: found.refused };
  return (
    <div class="card activity-none" role={"items" in found ? undefined : "alert"}>
      <h2>{title}</h2>
      <p class="muted">{body}</p>
    </div>
  );
}

interface PagesProps {
  filters: URLSearchParams;
  first: boolean;
  next: string | null;
}

function Pages({ filters, first, next }: PagesProps): VNode | null {
  if (first && !next) return null;
  return (
    <nav class="activity-actions activity-pages" aria-label={words.pages}>
      {!first && (
        <a class="button" href={paths.activity(filters)}>
          {words.newest}
        </a>
      )}
      {next && (
        <a class="button" rel="next" href={paths.activity(withParameter(filters, "cursor", next))}>
          {words.older}
        </a>
      )}
    </nav>
  );
}
