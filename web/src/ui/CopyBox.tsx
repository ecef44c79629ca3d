import type { VNode } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { text } from "../messages.ts";
import { Icon } from "./Icon.tsx";

interface Props {
  label: string;
  value: string;
  hint?: string;
  /** Leaves the label to screen readers. */
  unlabelled?: boolean;
}

/** A token, link or command, with a button that copies it. */
export function CopyBox({ label, value, hint, unlabelled }: Props): VNode {
  const code = useRef<HTMLElement>(null);
  const id = useId();
  const [last, setLast] = useState<{ value: string; copied: boolean } | null>(null);
  const outcome = last?.value === value ? last : null;
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(value);
      setLast({ value, copied: true });
    } catch {
      // Over plain HTTP there is no clipboard to write to, but a selection can be copied.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setLast({ value, copied: document.execCommand("copy") });
    }
  };
  return (
    <fieldset class="labelled">
      <legend id={id} class={unlabelled ? "unseen" : undefined}>
        {label}
      </legend>
      <div class="copy-box">
        <code ref={code}>{value}</code>
        <button type="button" class="button" aria-describedby={id} onClick={copy}>
          <Icon name={outcome?.copied ? "check" : "copy"} />
          {text.copy}
        </button>
      </div>
      <p aria-live="polite" class={outcome?.copied === false ? "hint" : "unseen"}>
        {outcome && (outcome.copied ? text.copied : text.copyByHand)}
      </p>
      {hint && <p class="hint">{hint}</p>}
    </fieldset>
  );
}
