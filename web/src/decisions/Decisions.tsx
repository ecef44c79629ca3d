import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Decision } from "../protocol.ts";
import { Notice } from "../ui/Notice.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { isArmed } from "./Arm.tsx";
import { newest, pending } from "./api.ts";
import { DecisionCard } from "./DecisionCard.tsx";

const words = text.decisions;

const deadline = ({ subject, expires_at: at }: Decision): string =>
  subject.type === "arm" ? format.since(at) : format.date(at);

async function load(): Promise<Decision[]> {
  const [waiting, { items }] = await Promise.all([pending(), newest()]);
  const older = waiting.filter(({ id }) => !items.some((item) => item.id === id));
  return [...items, ...older].filter(({ state }) => state !== "superseded");
}

export function DecisionsPage(): VNode {
  return (
    <Loaded live load={load}>
      {(decisions, reload) => <Decisions decisions={decisions} reload={reload} />}
    </Loaded>
  );
}

interface Props {
  decisions: Decision[];
  reload(): Promise<void>;
}

function Decisions({ decisions, reload }: Props): VNode {
  // One that is decided while the page is open keeps its place, where its outcome is looked for.
  const waited = useRef(new Set<string>()).current;
  for (const one of decisions) if (one.state === "pending" || isArmed(one)) waited.add(one.id);
  const open = decisions.filter(({ id }) => waited.has(id));
  const earlier = decisions.filter(({ id }) => !waited.has(id));
  const entry = (decision: Decision) => (
    <div key={decision.id} class="entry">
      <p class="hint">
        <a href={paths.conversation(decision.agent_id)}>{decision.agent_name}</a>
        {` · ${format.since(decision.created_at)}`}
        {decision.state === "pending" && ` · ${words.expires(deadline(decision))}`}
      </p>
      <DecisionCard decision={decision} onChange={reload} />
    </div>
  );
  return (
    <Page title={words.title}>
      <div class="heading">
        <h1>{words.title}</h1>
        <p class="muted">{words.lead}</p>
      </div>
      {open.length === 0 && <Notice icon="check" {...words.none} />}
      {open.map(entry)}
      {earlier.length > 0 && (
        <section class="section" aria-label={words.earlier}>
          <h2 class="eyebrow">{words.earlier}</h2>
          {earlier.map(entry)}
        </section>
      )}
    </Page>
  );
}
