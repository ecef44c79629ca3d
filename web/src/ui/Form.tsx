import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { explain } from "../api.ts";
import { text } from "../messages.ts";

export interface Action {
  /** Does `work` unless other work is under way, and says whether it succeeded. */
  run(work: () => unknown): Promise<boolean>;
  busy: boolean;
  error: string | null;
}

export function useAction(): Action {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string | null>(null);
  // State lags a double click.
  const running = useRef(false);
  const run = async (work: () => unknown) => {
    if (running.current) return false;
    running.current = true;
    setBusy(true);
    setError(null);
    try {
      await work();
      return true;
    } catch (failure) {
      setError(explain(failure));
      return false;
    } finally {
      running.current = false;
      setBusy(false);
    }
  };
  return { run, busy, error };
}

export function Alert({ children }: { children: ComponentChildren }): VNode | null {
  return children ? (
    <p class="alert" role="alert">
      {children}
    </p>
  ) : null;
}

export interface FormProps {
  submit: string;
  danger?: boolean;
  disabled?: boolean;
  /** Shown after a success, until the next edit. */
  done?: string;
  /** What it throws is shown, and the fields keep their values. */
  onSubmit(form: FormData): unknown;
  onCancel?(): void;
  children?: ComponentChildren;
}

export function Form(props: FormProps): VNode {
  const { submit, danger, disabled, done, onSubmit, onCancel, children } = props;
  const { run, busy, error } = useAction();
  const [succeeded, setSucceeded] = useState(false);
  const send = async (event: Event & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    setSucceeded(false);
    setSucceeded(await run(() => onSubmit(form)));
  };
  return (
    <form class="form" onSubmit={send} onInput={() => setSucceeded(false)}>
      {children}
      <Alert>{error}</Alert>
      <div class="actions">
        {onCancel && (
          <button type="button" class="button" onClick={onCancel}>
            {text.cancel}
          </button>
        )}
        <button
          type="submit"
          class={danger ? "button destructive" : "button primary"}
          disabled={disabled}
          aria-busy={busy}
        >
          {submit}
        </button>
        {done && (
          <p role="status" class="muted">
            {succeeded && done}
          </p>
        )}
      </div>
    </form>
  );
}
