import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { pending, decision as readDecision } from "../decisions/api.ts";
import { DecisionCard } from "../decisions/DecisionCard.tsx";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Decision, Demonstration } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { demonstration, discard, hasActs, redraft, thumbnail } from "./api.ts";
import { Choices, Studying } from "./parts.tsx";
import { phaseOf } from "./phase.ts";
import { StepRow } from "./StepRow.tsx";

const WHILE_STUDYING_MS = 1000;
const words = text.review;

interface Props {
  shown: Demonstration;
  decision: Decision | null;
  reload(): Promise<void>;
}

export function DemonstrationPage({ id }: { id: string }): VNode {
  const load = async () => {
    const shown = await demonstration(id);
    // The decision may be somebody else's, which leaves the steps to look at.
    const decision = shown.decision_id && (await readDecision(shown.decision_id).catch(() => null));
    return { shown, decision: decision || null };
  };
  return (
    <Loaded live load={load}>
      {(found, reload) => <Review {...found} reload={reload} />}
    </Loaded>
  );
}

export const factsOf = (shown: Demonstration): string =>
  [
    words.recorded(format.dateTime(shown.started_at)),
    shown.node_name,
    text.teach.steps(shown.progress.steps),
    format.duration(shown.duration_ms),
  ].join(" · ");

function Review({ shown, decision, reload }: Props): VNode {
  const { id, steps } = shown;
  const phase = phaseOf(shown);
  const [edited, setEdited] = useState<number[] | null>(null);
  const omit = edited ?? shown.omitted;
  const changed =
    omit.length !== shown.omitted.length || omit.some((n) => !shown.omitted.includes(n));
  const editable = steps.length > 0 && phase !== "studying" && shown.state !== "adopted";
  const noneLeft = !hasActs(steps.filter((_, place) => !omit.includes(place)));
  const { run, busy, error } = useAction();

  useEffect(() => {
    if (phaseOf(shown) !== "studying") return;
    const timer = setTimeout(reload, WHILE_STUDYING_MS);
    return () => clearTimeout(timer);
  }, [shown, reload]);

  useEffect(() => {
    // What happens here changes the count in the navigation.
    pending().catch(() => {});
  }, [decision?.id, decision?.state]);

  const toggle = (place: number) =>
    setEdited(omit.includes(place) ? omit.filter((n) => n !== place) : [...omit, place]);
  const again = () =>
    run(async () => {
      await redraft(id, { omit: omit.toSorted((a, b) => a - b) });
      await reload();
      setEdited(null);
      document.getElementById("outcome")?.focus();
    });
  return (
    <Page wide title={shown.intent}>
      <div class="heading">
        <p class="eyebrow">{words.kind}</p>
        <h1 dir="auto">{shown.intent}</h1>
        <p class="muted">{factsOf(shown)}</p>
        <p class="muted">
          <a href={paths.agent(shown.agent_id)}>{shown.agent_name}</a>
          {" · "}
          <a href={paths.recordings({ session: shown.session_id })}>{words.recording}</a>
          {shown.run_id && " · "}
          {shown.run_id && <a href={paths.run(shown.run_id)}>{words.draftingRun}</a>}
          {shown.expires_at && ` · ${words.keptUntil(format.date(shown.expires_at))}`}
        </p>
      </div>
      <div class="review">
        <Section title={words.steps} action={editable && <Erase id={id} reload={reload} />}>
          {steps.length === 0 ? (
            <p class="muted">
              {phase === "over" || phase === "failed" || phase === "lost"
                ? words.noSteps
                : words.notYet}
            </p>
          ) : (
            <ol class="items steps">
              {steps.map((step, place) => (
                <StepRow
                  key={place}
                  step={step}
                  before={steps[place - 1]}
                  number={place + 1}
                  thumbnail={thumbnail(id, place)}
                  removed={omit.includes(place)}
                  onToggle={editable ? () => toggle(place) : undefined}
                />
              ))}
            </ol>
          )}
          <Alert>{error}</Alert>
          {editable && (
            <div class="row card-foot">
              <p class={noneLeft ? "grow warning" : "grow muted"} aria-live="polite">
                {noneLeft ? words.noneLeft : words.hint}
              </p>
              <button
                type="button"
                class={changed ? "button primary" : "button"}
                disabled={noneLeft}
                aria-busy={busy}
                onClick={again}
              >
                {words.redraft}
              </button>
            </div>
          )}
        </Section>
        <div id="outcome" tabIndex={-1}>
          <Outcome shown={shown} decision={decision} reload={reload} changed={changed} />
        </div>
      </div>
    </Page>
  );
}

function Erase({ id, reload }: { id: string; reload(): Promise<void> }): VNode {
  const [asking, setAsking] = useState(false);
  const { label, title, body, submit } = words.erase;
  return (
    <>
      <button type="button" class="button" onClick={() => setAsking(true)}>
        {label}
      </button>
      {asking && (
        <FormDialog
          danger
          title={title}
          submit={submit}
          onSubmit={() => discard(id).then(reload)}
          onClose={() => setAsking(false)}
        >
          <p>{body}</p>
        </FormDialog>
      )}
    </>
  );
}

function Outcome({ shown, decision, reload, changed }: Props & { changed: boolean }): VNode {
  const phase = phaseOf(shown);
  if (decision && shown.steps.length > 0 && (phase === "drafted" || phase === "over")) {
    const held = changed ? words.outdated : undefined;
    return <DecisionCard key={decision.id} reviewing {...{ decision, held }} onChange={reload} />;
  }
  const stopped = phase === "choosing" || phase === "lost";
  const empty = !hasActs(shown.steps);
  const line =
    phase === "failed"
      ? text.teach[empty ? "empty" : "failed"]
      : stopped && shown.cut_short
        ? text.teach.cutShort[shown.cut_short]
        : words.states[shown.state];
  return (
    <div class="card row" role="status">
      {phase === "studying" ? (
        <Studying agent={shown.agent_name} progress={shown.progress} />
      ) : (
        <div class="grow">{line}</div>
      )}
      {(phase === "choosing" || phase === "failed") && !changed && (
        <Choices
          id={shown.id}
          again={phase === "failed"}
          empty={phase === "failed" && empty}
          onDone={reload}
        />
      )}
    </div>
  );
}
