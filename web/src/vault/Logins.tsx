import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { all, call } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Agent, SavedLogin, SavedLoginChange } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Check, Field } from "../ui/Field.tsx";
import { Alert } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { MenuItem, RowMenu } from "../ui/Menu.tsx";
import { Section } from "../ui/Section.tsx";
import { useRead } from "../ui/useRead.ts";

const MAX_NAME_CHARS = 80;
/** Each field, with its name in a request. */
const VALUES = [
  ["username", "username"],
  ["password", "password"],
  ["code", "totp"],
] as const;
const words = text.logins;

/** `withheld` says why the agent cannot use them, if it cannot. */
export function Logins({ agent, withheld }: { agent: Agent; withheld: string | null }): VNode {
  const path = `agents/${agent.id}/logins`;
  const { data, error, reload } = useRead(() => all<SavedLogin>(path), path);
  const [open, setOpen] = useState<{ login?: SavedLogin; removing?: boolean } | null>(null);
  const close = () => setOpen(null);
  const done = () => reload().then(close);
  const login = open?.login;
  const save = (body: SavedLoginChange) =>
    (login ? call("PATCH", `logins/${login.id}`, body) : call("POST", path, body)).then(done);
  const add = data && (
    <button type="button" class="button" onClick={() => setOpen({})}>
      <Icon name="plus" />
      {words.add}
    </button>
  );
  return (
    <Section title={words.title} hint={words.hint(agent.name)} action={add}>
      {withheld && <p class="warning">{withheld}</p>}
      <Alert>{error}</Alert>
      {data?.length === 0 && <p class="muted">{words.none}</p>}
      {data && data.length > 0 && (
        <ul class="items">
          {data.map((login) => (
            <li key={login.id}>
              <Icon name="lock" />
              <div class="grow">
                <b>
                  <bdi>{login.name}</bdi>
                </b>
                <p class="muted">{factsOf(login)}</p>
              </div>
              <RowMenu name={words.actions(login.name)}>
                <MenuItem label={words.edit} onPick={() => setOpen({ login })} />
                <MenuItem
                  danger
                  label={words.remove.label}
                  onPick={() => setOpen({ login, removing: true })}
                />
              </RowMenu>
            </li>
          ))}
        </ul>
      )}
      {open && !open.removing && <Edit login={login} onSave={save} onClose={close} />}
      {login && open.removing && (
        <FormDialog
          danger
          title={words.remove.title(login.name)}
          submit={words.remove.submit}
          onSubmit={() => call("DELETE", `logins/${login.id}`).then(done)}
          onClose={close}
        >
          <p>{words.remove.body}</p>
        </FormDialog>
      )}
    </Section>
  );
}

const factsOf = ({ origin, fields, used_at: used }: SavedLogin): string =>
  [
    origin,
    fields.map((field) => words.fields[field]).join(", "),
    used ? words.used(format.since(used)) : words.unused,
  ].join(" · ");

interface EditProps {
  login: SavedLogin | undefined;
  onSave(body: SavedLoginChange): unknown;
  onClose(): void;
}

function Edit({ login, onSave, onClose }: EditProps): VNode {
  const save = (form: FormData) => {
    const body: SavedLoginChange = {};
    for (const name of ["name", "origin"] as const) {
      const value = `${form.get(name)}`.trim();
      if (value !== login?.[name]) body[name] = value;
    }
    for (const [, name] of VALUES) {
      const value = `${form.get(name)}`;
      if (value || form.has(`drop-${name}`)) body[name] = value;
    }
    return onSave(body);
  };
  return (
    <FormDialog
      title={login ? words.editTitle(login.name) : words.add}
      submit={text.save}
      onSubmit={save}
      onClose={onClose}
    >
      {login && <p class="muted">{words.keep}</p>}
      <Field
        name="name"
        label={words.name}
        hint={words.nameHint}
        defaultValue={login?.name ?? ""}
        maxLength={MAX_NAME_CHARS}
        required
      />
      <Field
        name="origin"
        type="url"
        label={words.origin}
        hint={words.originHint}
        defaultValue={login?.origin ?? ""}
        required
      />
      {VALUES.map(([field, name]) => (
        <div key={name} class="labelled">
          <Field
            name={name}
            label={words.fields[field]}
            {...(field === "code" && { hint: words.codeHint })}
            // So that the browser does not fill in the person's own password for Deskside.
            {...(field === "username"
              ? { type: "text" }
              : { type: "password", autocomplete: "new-password" })}
            placeholder={login?.fields.includes(field) ? words.kept : undefined}
            spellcheck={false}
          />
          {login?.fields.includes(field) && login.fields.length > 1 && (
            <Check name={`drop-${name}`} label={words.drop(words.fields[field])} />
          )}
        </div>
      ))}
    </FormDialog>
  );
}
