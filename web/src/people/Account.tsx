import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import { text } from "../messages.ts";
import type { Account, AccountChange } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { Alert, Form, useAction } from "../ui/Form.tsx";
import { Loaded } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { SettingsPage } from "../ui/Settings.tsx";
import { people, providerFault } from "./api.ts";
import { EmailField, MAX_NAME_CHARS, NewPasswordField } from "./parts.tsx";
import { Tokens } from "./Tokens.tsx";

const words = text.account;

export function AccountPage(): VNode {
  return (
    <Loaded load={() => Promise.all([api.me(), people.account(), people.tokens()])}>
      {([me, account, tokens], reload) => (
        <SettingsPage tab="account">
          <Section title={words.profile} hint={words.place(text.roles[me.role], me.organization)}>
            <Form
              submit={text.save}
              done={text.saved}
              onSubmit={(form) => people.changeAccount({ name: String(form.get("name")) })}
            >
              <Field
                label={text.signIn.name}
                name="name"
                autocomplete="name"
                defaultValue={account.name}
                maxLength={MAX_NAME_CHARS}
                required
              />
            </Form>
          </Section>
          <Section title={words.ways}>
            <ul class="items">
              <Password account={account} reload={reload} />
              {account.provider && <Provider account={account} reload={reload} />}
            </ul>
          </Section>
          <Tokens tokens={tokens} reload={reload} />
        </SettingsPage>
      )}
    </Loaded>
  );
}

interface Props {
  account: Account;
  reload(): unknown;
}

function Password({ account, reload }: Props): VNode {
  const [open, setOpen] = useState(false);
  const isSet = account.has_password;
  const save = async (form: FormData) => {
    const filled = [...form].filter(([, value]) => value !== "");
    await people.changeAccount(Object.fromEntries(filled) as AccountChange);
    await reload();
    setOpen(false);
  };
  return (
    <li>
      <div class="grow">
        <b>{words.password}</b>
        <p class="muted breaks">{isSet ? account.email : words.noPassword}</p>
      </div>
      <button type="button" class="button" onClick={() => setOpen(true)}>
        {isSet ? words.change : words.setPassword}
      </button>
      {open && (
        <FormDialog
          title={isSet ? words.changeTitle : words.setPassword}
          submit={text.save}
          onSubmit={save}
          onClose={() => setOpen(false)}
        >
          <EmailField initial={account.email} />
          {isSet && (
            <Field
              label={words.current}
              name="current_password"
              type="password"
              autocomplete="current-password"
              required
            />
          )}
          <NewPasswordField optional={isSet ? words.keepPassword : undefined} />
        </FormDialog>
      )}
    </li>
  );
}

function Provider({ account, reload }: Props): VNode {
  const { run, error } = useAction();
  const toggle = async () => {
    if (!account.connected) {
      return people.goToProvider({ connect: true, next: paths.settings("account") });
    }
    if (!account.has_password) throw new Error(words.passwordFirst);
    await people.disconnect();
    await reload();
  };
  return (
    <li>
      <div class="grow">
        <b>{account.provider}</b>
        <p class="muted">{account.connected ? words.connected : words.notConnected}</p>
        <Alert>{error ?? providerFault()}</Alert>
      </div>
      <button type="button" class="button" onClick={() => run(toggle)}>
        {account.connected ? words.disconnect : words.connect}
      </button>
    </li>
  );
}
