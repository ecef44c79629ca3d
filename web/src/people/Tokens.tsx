import type { VNode } from "preact";
import { useState } from "preact/hooks";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { ApiToken } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { Section } from "../ui/Section.tsx";
import { people } from "./api.ts";
import { MAX_NAME_CHARS, SecretDialog } from "./parts.tsx";

const words = text.account;

type Open = { kind: "new" } | { kind: "made" | "revoke"; token: ApiToken };

export function Tokens({ tokens, reload }: { tokens: ApiToken[]; reload(): unknown }): VNode {
  const [open, setOpen] = useState<Open | null>(null);
  const close = () => setOpen(null);
  const create = async (form: FormData) => {
    setOpen({ kind: "made", token: await people.newToken(String(form.get("name"))) });
    await reload();
  };
  const revoke = async ({ id }: ApiToken) => {
    await people.revokeToken(id);
    close();
    await reload();
  };
  const add = (
    <button type="button" class="button" onClick={() => setOpen({ kind: "new" })}>
      {words.newToken}
    </button>
  );
  return (
    <>
      <Section title={words.tokens} hint={words.tokensHint} action={add}>
        <ul class="items">
          {tokens.length === 0 && <li class="muted">{words.noTokens}</li>}
          {tokens.map((token) => (
            <li key={token.id}>
              <div class="grow breaks">
                <b>
                  <bdi>{token.name}</bdi>
                </b>
                <p class="muted">{words.made(format.date(token.created_at))}</p>
              </div>
              <button
                type="button"
                class="button quiet"
                aria-label={words.revokeNamed(token.name)}
                onClick={() => setOpen({ kind: "revoke", token })}
              >
                {words.revoke}
              </button>
            </li>
          ))}
        </ul>
      </Section>
      {open?.kind === "new" && (
        <FormDialog title={words.newToken} submit={words.create} onSubmit={create} onClose={close}>
          <Field
            label={words.tokenName}
            hint={words.tokenNameHint}
            name="name"
            maxLength={MAX_NAME_CHARS}
            required
          />
        </FormDialog>
      )}
      {open?.kind === "made" && (
        <SecretDialog
          title={open.token.name}
          label={words.token}
          value={open.token.token ?? ""}
          hint={words.shownOnce}
          onClose={close}
        />
      )}
      {open?.kind === "revoke" && (
        <FormDialog
          title={words.revokeTitle(open.token.name)}
          submit={words.revoke}
          danger
          onSubmit={() => revoke(open.token)}
          onClose={close}
        >
          <p>{words.revokeBody}</p>
        </FormDialog>
      )}
    </>
  );
}
