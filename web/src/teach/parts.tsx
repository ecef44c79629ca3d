// What the strip, the conversation and the review all say of a demonstration.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { text } from "../messages.ts";
import type { Progress } from "../protocol.ts";
import { Alert, useAction } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { demonstration, discard, hasActs, redraft } from "./api.ts";

const words = text.teach;

export const tally = ({ steps, secrets }: Progress): string =>
  secrets ? `${words.steps(steps)} · ${words.secrets(secrets)}` : words.steps(steps);

export function Studying({ agent, progress }: { agent: string; progress: Progress }): VNode {
  return (
    <>
      <Icon name="spinner" />
      <div class="grow">
        <p>
          <b>{words.studying(agent)}</b>
        </p>
        <p class="hint">{`${tally(progress)} · ${words.usually}`}</p>
      </div>
    </>
  );
}

/** Whether a failed demonstration has nothing that another try could use. Null until it is known. */
export function useEmpty(id: string, failed: boolean): boolean | null {
  const [empty, setEmpty] = useState<boolean | null>(null);
  useEffect(() => {
    if (!failed) return;
    demonstration(id).then(
      ({ steps }) => setEmpty(!hasActs(steps)),
      () => setEmpty(false),
    );
  }, [id, failed]);
  return empty;
}

interface Props {
  id: string;
  /** Asks for another try, instead of a first draft. */
  again?: boolean;
  /** No draft can be made of them. */
  empty?: boolean;
  onDone?(): unknown;
}

/** What is to become of steps that have no draft. */
export function Choices({ id, again, empty, onDone }: Props): VNode {
  const { run, busy, error } = useAction();
  const act = (work: (id: string) => Promise<unknown>) => () => run(() => work(id).finally(onDone));
  return (
    <>
      <Alert>{error}</Alert>
      <div class="actions">
        {!empty && (
          <button type="button" class="button primary" aria-busy={busy} onClick={act(redraft)}>
            {again ? text.tryAgain : words.useIt}
          </button>
        )}
        <button type="button" class="button" onClick={act(discard)}>
          {words.discard}
        </button>
      </div>
    </>
  );
}
