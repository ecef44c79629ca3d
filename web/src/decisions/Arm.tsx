import type { VNode } from "preact";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Decision, Subject } from "../protocol.ts";
import { Facts } from "../ui/Facts.tsx";
import { Icon } from "../ui/Icon.tsx";
import type { Verdict } from "./api.ts";

const words = text.arming;

export const isArmed = ({ state, subject }: Decision): boolean =>
  state === "approved" &&
  subject.type === "arm" &&
  !subject.revoked &&
  Date.parse(subject.armed_until ?? "") > Date.now();

interface Props {
  decision: Decision;
  subject: Extract<Subject, { type: "arm" }>;
  busy: boolean;
  onDecide(verdict: Verdict): void;
}

/** A request to do actions of one class for a time, or what became of it. */
export function Arm(props: Props): VNode {
  const { decision, subject, busy, onDecide } = props;
  if (decision.state !== "pending") return <Decided {...props} />;
  const title = words.wants(decision.agent_name, subject.class);
  const time = format.durationInWords(subject.seconds * 1000);
  return (
    <article aria-label={title}>
      <div>
        <p class="eyebrow">{words.kind}</p>
        <h2>{title}</h2>
      </div>
      <Facts
        facts={[
          [words.tried, subject.action],
          [text.journal.page, subject.url],
          [text.journal.intent, subject.intent],
        ]}
      />
      <p class="hint">{words.scope(time)}</p>
      <div class="actions">
        <button
          type="button"
          class="button primary"
          aria-busy={busy}
          onClick={() => onDecide("approve")}
        >
          {words.approve(time)}
        </button>
        <button type="button" class="button" onClick={() => onDecide("reject")}>
          {words.reject}
        </button>
      </div>
    </article>
  );
}

function Decided({ decision, subject, busy, onDecide }: Props): VNode {
  const { state, agent_name: agent, decided_by: by, decided_at: at } = decision;
  const armed = isArmed(decision);
  const outcome = subject.armed_until
    ? words[armed ? "armed" : "over"](agent, subject.class, format.since(subject.armed_until))
    : words[state === "rejected" ? "rejected" : "expired"](agent, subject.class);
  const facts = [
    subject.action,
    by && at && text.draft.decided(by.name, format.since(at)),
    subject.revoked && words.revoked,
  ];
  return (
    <div class="outcome">
      <Icon name={armed ? "check" : state === "rejected" ? "close" : "hourglass"} />
      <div class="grow">
        <p>{outcome}</p>
        <p class="hint">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      {armed && (
        // It takes the place of Allow, where the second half of a double click would land.
        <button
          type="button"
          class="button"
          aria-busy={busy}
          onClick={({ detail }) => detail > 1 || onDecide("revoke")}
        >
          {words.revoke}
        </button>
      )}
    </div>
  );
}
