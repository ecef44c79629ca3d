import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Decision, Subject } from "../protocol.ts";
import { DraftBody } from "../skills/DraftBody.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Arm } from "./Arm.tsx";
import { decide, pending, type Verdict } from "./api.ts";

const words = text.draft;

interface Props {
  decision: Decision;
  /** On the demonstration's own page, which needs no link to itself. */
  reviewing?: boolean;
  /** Why it should not be approved just now. */
  held?: string;
  onChange(): Promise<void>;
}

interface SubjectProps extends Props {
  subject: Extract<Subject, { type: "adopt-skill" }>;
  busy: boolean;
  onDecide(verdict: Verdict): void;
}

/** What is to be decided with its buttons, or else what became of it. */
export function DecisionCard(props: Props): VNode {
  const { decision, onChange } = props;
  const { run, busy, error } = useAction();
  const card = useRef<HTMLDivElement>(null);
  const onDecide = (verdict: Verdict) =>
    run(async () => {
      // A refusal may mean that it was decided elsewhere, so the page is read again either way.
      await decide(decision.id, verdict).finally(onChange);
      // The button that had the focus is gone, and this reads the outcome aloud.
      card.current?.focus();
      pending().catch(() => {});
    });
  const { subject } = decision;
  const Skill = decision.state === "pending" ? DraftSkill : DecidedSkill;
  return (
    <div ref={card} class={`card decision ${decision.state}`} tabIndex={-1}>
      {subject.type === "adopt-skill" && <Skill {...props} {...{ subject, busy, onDecide }} />}
      {subject.type === "arm" && <Arm {...{ decision, subject, busy, onDecide }} />}
      <Alert>{error}</Alert>
    </div>
  );
}

function DraftSkill({ decision, subject, reviewing, held, busy, onDecide }: SubjectProps): VNode {
  const { draft, steps, secrets, demonstration_id: demonstration } = subject;
  const facts = [
    words.steps(steps),
    secrets > 0 && words.secrets(secrets),
    draft.model && words.worded(draft.model),
  ];
  return (
    <article aria-label={`${words.kind}: ${draft.title}`}>
      <div>
        <p class="eyebrow">{words.kind}</p>
        <h2 dir="auto">{draft.title}</h2>
        <p dir="auto" class="muted">
          {draft.description}
        </p>
      </div>
      <DraftBody draft={draft} />
      <p class="hint">{facts.filter(Boolean).join(" · ")}</p>
      {held && <p class="warning">{held}</p>}
      <div class="actions">
        <button
          type="button"
          class="button primary"
          disabled={Boolean(held)}
          aria-busy={busy}
          onClick={() => onDecide("approve")}
        >
          {words.approve(decision.agent_name)}
        </button>
        {!reviewing && (
          <button
            type="button"
            class="button"
            onClick={() => location.assign(paths.demonstration(demonstration))}
          >
            {words.edit}
          </button>
        )}
        <button type="button" class="button" onClick={() => onDecide("reject")}>
          {words.discard}
        </button>
      </div>
    </article>
  );
}

function DecidedSkill({ decision, subject, reviewing }: SubjectProps): VNode {
  const { state, agent_id: agent, decided_by: by, decided_at: at } = decision;
  const { draft, adopted, demonstration_id: demonstration } = subject;
  const outcome =
    state === "approved" || state === "pending"
      ? words.added(decision.agent_name, draft.title)
      : words[state];
  const facts = [
    state !== "approved" && text.teach.quoted(draft.title),
    by && at && words.decided(by.name, format.since(at)),
  ];
  return (
    <div class="outcome">
      <Icon name={state === "approved" ? "check" : state === "expired" ? "hourglass" : "close"} />
      <div class="grow">
        <p>{outcome}</p>
        {adopted?.suffixed && <p>{words.suffixed(adopted.name)}</p>}
        <p class="hint">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      {adopted && <a href={paths.skill(agent, adopted.skill_id)}>{words.view}</a>}
      {state === "rejected" && !reviewing && (
        <a href={paths.demonstration(demonstration)}>{text.conversation.open}</a>
      )}
    </div>
  );
}
