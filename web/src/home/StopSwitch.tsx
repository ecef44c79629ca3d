import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { text } from "../messages.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { Icon } from "../ui/Icon.tsx";
import { resumeFleet, stopFleet, useFleetStop } from "./stop.ts";

const MAX_REASON_CHARS = 200;
const words = text.stopSwitch;

export function StopSwitch(): VNode {
  const stop = useFleetStop();
  // Fixed when the dialog opens, so that another admin's act cannot turn it into its opposite.
  const [asking, setAsking] = useState<"stop" | "resume" | null>(null);
  const close = () => setAsking(null);
  return (
    <>
      <button type="button" class="button" onClick={() => setAsking(stop ? "resume" : "stop")}>
        <Icon name={stop ? "refresh" : "blocked"} />
        {stop ? words.resume : words.stop}
      </button>
      {asking === "stop" && (
        <FormDialog
          danger
          title={words.stopTitle}
          submit={words.stop}
          onSubmit={(form) => stopFleet(`${form.get("reason")}`).then(close)}
          onClose={close}
        >
          <p class="muted">{words.stopHelp}</p>
          <Field
            name="reason"
            label={words.reason}
            hint={words.reasonHint}
            maxLength={MAX_REASON_CHARS}
            required
          />
        </FormDialog>
      )}
      {asking === "resume" && (
        <FormDialog
          title={words.resumeTitle}
          submit={words.resume}
          onSubmit={() => resumeFleet().then(close)}
          onClose={close}
        >
          <p class="muted">{words.resumeHelp}</p>
        </FormDialog>
      )}
    </>
  );
}
