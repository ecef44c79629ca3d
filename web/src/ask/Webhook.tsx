import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { CopyBox } from "../ui/CopyBox.tsx";
import { Field } from "../ui/Field.tsx";
import { Alert, Form, useAction } from "../ui/Form.tsx";
import { Section } from "../ui/Section.tsx";
import { useRead } from "../ui/useRead.ts";

const POLL_MS = 3_000;
const words = text.webhook;

interface Hook {
  url: string | null;
  secret: string | null;
  last_delivery: { at: string; ok: boolean; detail: string | null } | null;
}

export function Webhook(): VNode {
  const { data, error, reload } = useRead(() => call<Hook>("GET", "webhook"), "", POLL_MS);
  const [secret, setSecret] = useState<string | null>(null);
  const action = useAction();
  const save = async (form: FormData) => {
    setSecret((await call<Hook>("PUT", "webhook", { url: `${form.get("url")}`.trim() })).secret);
    await reload();
  };
  const test = () => action.run(() => call("POST", "webhook/test").finally(reload));
  const remove = () => action.run(() => call("DELETE", "webhook").then(reload));
  const last = data?.last_delivery;
  return (
    <Section title={words.title} hint={words.hint}>
      {data && (
        <Form submit={text.save} done={text.saved} onSubmit={save}>
          <Field
            key={data.url}
            name="url"
            type="url"
            label={words.address}
            hint={words.addressHint}
            defaultValue={data.url ?? ""}
            required
          />
        </Form>
      )}
      {data?.url && secret && (
        <CopyBox label={words.secret} hint={words.secretHint} value={secret} />
      )}
      <Alert>{action.error ?? error}</Alert>
      {data?.url && (
        <div class="row card-foot">
          <p role="status" class={last?.ok === false ? "grow danger" : "grow muted"}>
            {last ? words[last.ok ? "delivered" : "failed"](format.since(last.at)) : words.never}
            {last?.detail && ` ${format.sentence(last.detail)}`}
          </p>
          <div class="actions">
            <button type="button" class="button" aria-busy={action.busy} onClick={test}>
              {words.test}
            </button>
            <button type="button" class="button" onClick={remove}>
              {words.remove}
            </button>
          </div>
        </div>
      )}
    </Section>
  );
}
