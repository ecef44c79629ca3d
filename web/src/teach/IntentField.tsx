import type { VNode } from "preact";
import { text } from "../messages.ts";
import { Field } from "../ui/Field.tsx";
import { charsIn, INTENT_CHARS } from "./api.ts";

interface Props {
  label: string;
  value: string;
  onChange(intent: string): void;
}

/** It takes too many characters and says so, where `maxLength` would cut a paste short unseen. */
export function IntentField({ label, value, onChange }: Props): VNode {
  return (
    <Field
      name="intent"
      dir="auto"
      label={label}
      hint={text.teach.used(charsIn(value))}
      aria-invalid={charsIn(value) > INTENT_CHARS.most}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}
