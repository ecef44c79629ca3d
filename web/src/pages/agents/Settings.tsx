import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { text } from "../../messages.ts";
import type { AgentWithTokens } from "../../protocol.ts";
import { FormDialog } from "../../ui/Dialog.tsx";
import { Field } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { Section } from "../../ui/Section.tsx";
import { archive, change, replaceTokens } from "./api.ts";
import { Tokens } from "./Tokens.tsx";
import { barred, field, type View } from "./view.ts";

export function Settings(view: View): VNode {
  const { agent, manages, reload } = view;
  const [open, setOpen] = useState<"tokens" | "archive" | AgentWithTokens | null>(null);
  const close = () => setOpen(null);
  const words = text.agents;
  const why = barred(view);
  const rename = (form: FormData) =>
    change(agent.id, { name: field(form, "name") ?? "" }).then(reload);
  const opener = (dialog: "tokens" | "archive", label: string, allowed: boolean) => (
    <button type="button" class="button" disabled={!allowed} onClick={() => setOpen(dialog)}>
      {label}
    </button>
  );
  return (
    <>
      <Section title={words.general} {...(!manages && { hint: words.adminsOnly })}>
        <Form submit={text.save} done={text.saved} disabled={!manages} onSubmit={rename}>
          <Field
            name="name"
            label={words.add.name}
            defaultValue={agent.name}
            disabled={!manages}
            required
          />
        </Form>
      </Section>
      <Section
        title={words.tokens.title}
        hint={why ?? words.tokens.hint}
        action={opener("tokens", words.tokens.replace, why === null)}
      />
      <Section
        title={words.archive.title}
        hint={words.archive.hint}
        action={opener("archive", words.archive.action, manages)}
      />
      {open === "tokens" && (
        <FormDialog
          danger
          title={words.tokens.confirm(agent.name)}
          submit={words.tokens.replace}
          onSubmit={() => replaceTokens(agent.id).then(setOpen)}
          onClose={close}
        >
          <p>{words.tokens.warning(agent.name)}</p>
        </FormDialog>
      )}
      {open === "archive" && (
        <FormDialog
          danger
          title={words.archive.confirm(agent.name)}
          submit={words.archive.action}
          onSubmit={() => archive(agent.id).then(reload)}
          onClose={close}
        >
          <p>{words.archive.warning}</p>
        </FormDialog>
      )}
      {open && typeof open === "object" && <Tokens agent={open} onClose={close} />}
    </>
  );
}
