import type { ComponentChildren, VNode } from "preact";
import { api, call } from "../api.ts";
import { type Explanation, text } from "../messages.ts";
import type { Agent, List } from "../protocol.ts";
import { Select } from "./Field.tsx";
import type { IconName } from "./Icon.tsx";
import { Notice } from "./Notice.tsx";
import { Loaded, Page } from "./page.tsx";

/** What the page's address may hold, with each one's name in the API. */
const PARAMETERS = { agent: "agent_id", session: "session_id", cursor: "cursor" };

interface Props<T> {
  /** Under /api/v1. */
  path: string;
  words: { title: string; lead: string; none: Explanation };
  icon: IconName;
  row(item: T, agents: Agent[]): VNode;
  children?: ComponentChildren;
}

/** This page's address with other parameters, from its first item unless they have a cursor. */
function address(changes: Record<string, string>): string {
  const query = { ...Object.fromEntries(new URLSearchParams(location.search)), cursor: "" };
  const kept = Object.entries({ ...query, ...changes }).filter(([, value]) => value);
  return `${location.pathname}?${new URLSearchParams(kept)}`.replace(/\?$/, "");
}

/** A page for one of the API's lists, newest first, which can be narrowed to an agent. */
export function Listing<T>({ path, words, icon, row, children }: Props<T>): VNode {
  const given = new URLSearchParams(location.search);
  const query = new URLSearchParams();
  for (const [ours, theirs] of Object.entries(PARAMETERS)) {
    const value = given.get(ours);
    if (value) query.set(theirs, value);
  }
  const load = () => Promise.all([call<List<T>>("GET", `${path}?${query}`), api.agents()]);
  return (
    <Loaded live load={load}>
      {([{ items, next }, agents]) => (
        <Page title={words.title}>
          <div class="row">
            <div class="grow heading">
              <h1>{words.title}</h1>
              <p class="muted">{words.lead}</p>
            </div>
            {agents.length > 1 && (
              <Select
                unlabelled
                label={text.task.agent}
                options={[
                  ["", text.runs.anyAgent],
                  ...agents.map(({ id, name }) => [id, name] as const),
                ]}
                value={given.get("agent") ?? ""}
                onPick={(agent) => location.assign(address({ agent }))}
              />
            )}
          </div>
          {children}
          {items.length === 0 ? (
            <Notice icon={icon} {...words.none} />
          ) : (
            <div class="card">
              <ul class="items listing">{items.map((item) => row(item, agents))}</ul>
            </div>
          )}
          {(next || given.has("cursor")) && (
            <nav class="actions" aria-label={text.audit.pages}>
              {given.has("cursor") && (
                <a class="button" href={address({})}>
                  {text.audit.newest}
                </a>
              )}
              {next && (
                <a class="button" href={address({ cursor: next })}>
                  {text.audit.older}
                </a>
              )}
            </nav>
          )}
        </Page>
      )}
    </Loaded>
  );
}
