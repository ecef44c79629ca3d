import type { VNode } from "preact";
import { text } from "../messages.ts";
import type { View } from "../pages/agents/view.ts";
import type { JournalEntry, Replay, Run } from "../protocol.ts";
import { Alert } from "../ui/Form.tsx";
import { Section } from "../ui/Section.tsx";
import { usePages } from "../ui/usePages.ts";
import { SaveScript, Scripts } from "./Scripts.tsx";
import { Stepper } from "./Stepper.tsx";

const words = text.journal;

/** The agent's tab. It has the actions outside any Run too. */
export function AgentJournal(view: View): VNode {
  const { items, more, error } = usePages<JournalEntry>(`agents/${view.agent.id}/journal`);
  return (
    <>
      <Scripts {...view} />
      <Section title={words.title} hint={words.agentHint}>
        <Alert>{error}</Alert>
        {items?.length === 0 && <p class="muted">{words.none}</p>}
        {items && items.length > 0 && <Stepper entries={items} more={more} />}
      </Section>
    </>
  );
}

/** The receipt's part. A Run that used no tool has none. */
export function RunJournal({ run, replay }: { run: Run; replay: Replay | null }): VNode {
  const news = replay ? `${replay.state} ${replay.done}` : "";
  const { items, more, error } = usePages<JournalEntry>(`runs/${run.id}/journal`, news);
  if (!items?.length) return <Alert>{error}</Alert>;
  const save = run.state === "succeeded" && !replay && <SaveScript run={run} />;
  return (
    <Section title={words.title} hint={words.hint} action={save}>
      <Alert>{error}</Alert>
      <Stepper ofRun entries={items} more={more} fromEnd={replay !== null && !more} />
    </Section>
  );
}
