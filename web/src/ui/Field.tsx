import type { ComponentProps, VNode } from "preact";
import { useId } from "preact/hooks";

interface Labelled {
  label: string;
  hint?: string;
}

type InputProps = Labelled & ComponentProps<"input">;

function Hint({ id, hint }: { id: string; hint: string | undefined }): VNode | null {
  return hint ? (
    <p id={`${id}-hint`} class="hint">
      {hint}
    </p>
  ) : null;
}

const linked = (id: string, hint: string | undefined) => ({
  id,
  "aria-describedby": hint ? `${id}-hint` : undefined,
});

export function Field({ label, hint, ...input }: InputProps): VNode {
  const id = useId();
  return (
    <div class="labelled">
      <label for={id}>{label}</label>
      <input class="field" autocomplete="off" {...linked(id, hint)} {...input} />
      <Hint id={id} hint={hint} />
    </div>
  );
}

export function Check({ label, hint, ...input }: InputProps): VNode {
  const id = useId();
  return (
    <div class="check">
      <input {...({ type: "checkbox", ...input } as typeof input)} {...linked(id, hint)} />
      <label for={id}>{label}</label>
      <Hint id={id} hint={hint} />
    </div>
  );
}

interface SelectProps<T extends string> extends Labelled {
  /** Each value with its words. */
  options: readonly (readonly [T, string])[];
  /** Leaves the label to screen readers, where the row already says what it is. */
  unlabelled?: boolean;
  name?: string;
  value?: T;
  defaultValue?: T;
  disabled?: boolean;
  onPick?(value: NoInfer<T>): void;
}

export function Select<T extends string>(props: SelectProps<T>): VNode {
  const { label, hint, options, unlabelled, defaultValue, onPick, ...select } = props;
  const id = useId();
  // As an attribute, so that drawing the page again leaves the person's pick alone.
  const preset = (value: T) => (option: HTMLOptionElement | null) => {
    if (option && option.defaultSelected !== (value === defaultValue)) {
      option.defaultSelected = value === defaultValue;
    }
  };
  return (
    <div class="labelled">
      <label for={id} class={unlabelled ? "unseen" : undefined}>
        {label}
      </label>
      <select
        class="field"
        {...linked(id, hint)}
        {...select}
        onChange={({ currentTarget }) => onPick?.(currentTarget.value as T)}
      >
        {options.map(([value, words]) => (
          <option key={value} value={value} ref={preset(value)}>
            {words}
          </option>
        ))}
      </select>
      <Hint id={id} hint={hint} />
    </div>
  );
}
