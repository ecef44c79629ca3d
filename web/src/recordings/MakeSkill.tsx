import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { text } from "../messages.ts";
import type { Run } from "../protocol.ts";
import { fromSession, isIntent } from "../teach/api.ts";
import { IntentField } from "../teach/IntentField.tsx";
import { FormDialog } from "../ui/Dialog.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";

/** Drafts from a session's stored steps. It asks what they show, unless a Run's task says so. */
export function MakeSkill({ session, run }: { session: string; run: Run | null }): VNode {
  const [intent, setIntent] = useState(run?.task.title ?? "");
  const [asking, setAsking] = useState(false);
  const action = useAction();
  const label = run ? text.runs.makeSkill : text.recordings.makeSkill;
  const make = async () => {
    const { id } = await fromSession({ session_id: session, intent: intent.trim() });
    location.assign(paths.demonstration(id));
  };
  const start = () => (run && isIntent(run.task.title) ? action.run(make) : setAsking(true));
  return (
    <>
      <button type="button" class="button" aria-busy={action.busy} onClick={start}>
        <Icon name="teach" />
        {label}
      </button>
      <Alert>{action.error}</Alert>
      {asking && (
        <FormDialog
          title={label}
          submit={text.recordings.draft}
          disabled={!isIntent(intent)}
          onSubmit={make}
          onClose={() => setAsking(false)}
        >
          <IntentField label={text.recordings.intent} value={intent} onChange={setIntent} />
        </FormDialog>
      )}
    </>
  );
}
