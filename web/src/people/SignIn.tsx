import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { afterSignIn, paths, tokenIn } from "../addresses.ts";
import { api, problemOf } from "../api.ts";
import logo from "../icon.svg";
import { text } from "../messages.ts";
import type { InvitationOffer, ProviderSignIn, SignInWays } from "../protocol.ts";
import { Field } from "../ui/Field.tsx";
import { Alert, Form, useAction } from "../ui/Form.tsx";
import { LanguageChoice } from "../ui/LanguageChoice.tsx";
import { people, providerFault } from "./api.ts";
import { EmailField, MAX_NAME_CHARS, NewPasswordField } from "./parts.tsx";

const words = text.signIn;
const query = new URLSearchParams(location.search);
const wanted = () => new URL(afterSignIn(query.get("next"), location.origin));

function Card({ heading, children }: { heading: string; children: ComponentChildren }): VNode {
  return (
    <main class="sign-in">
      <div class="card">
        <img src={logo} alt="" width={36} height={36} />
        <h1>{heading}</h1>
        {children}
      </div>
      <LanguageChoice />
    </main>
  );
}

function useFocusOnFirstField(again: unknown): void {
  useLayoutEffect(() => document.querySelector("input")?.focus(), [again]);
}

function Provider({ name, body }: { name: string | null; body: ProviderSignIn }): VNode | null {
  const { run, error } = useAction();
  if (!name) return null;
  return (
    <>
      <Alert>{error ?? providerFault()}</Alert>
      <button type="button" class="button" onClick={() => run(() => people.goToProvider(body))}>
        {words.withProvider(name)}
      </button>
      <p class="or muted">{words.or}</p>
    </>
  );
}

async function enter(attempt: Promise<void>, refused: string): Promise<void> {
  try {
    await attempt;
    location.replace(wanted());
  } catch (failure) {
    document.querySelector<HTMLInputElement>("[type=password]")?.select();
    throw problemOf(failure)?.code === "unauthenticated" ? new Error(refused) : failure;
  }
}

export function SignIn({ ways }: { ways: SignInWays }): VNode {
  const [byToken, setByToken] = useState(!ways.passwords);
  useFocusOnFirstField(byToken);
  const { pathname, search } = wanted();
  const withToken = (form: FormData) =>
    enter(api.signIn({ token: tokenIn(String(form.get("token"))) }), words.refused);
  const withPassword = (form: FormData) => enter(people.signIn(form), words.wrong);
  const secret = { type: "password", autocomplete: "current-password", required: true } as const;
  return (
    <Card heading={words.heading}>
      <Alert>{query.has("link") && words.expired}</Alert>
      <Provider name={ways.provider} body={{ next: pathname + search }} />
      {byToken ? (
        <Form key="token" submit={words.title} onSubmit={withToken}>
          <p class="muted">{words.help}</p>
          <Field label={words.field} name="token" {...secret} />
        </Form>
      ) : (
        <Form key="password" submit={words.title} onSubmit={withPassword}>
          <EmailField />
          <Field label={words.password} hint={words.forgotten} name="password" {...secret} />
        </Form>
      )}
      {ways.passwords && (
        <button type="button" class="button quiet" onClick={() => setByToken(!byToken)}>
          {byToken ? words.usePassword : words.useToken}
        </button>
      )}
    </Card>
  );
}

interface JoinProps {
  ways: SignInWays;
  code: string;
  offer: InvitationOffer;
}

export function Join({ ways, code, offer }: JoinProps): VNode {
  const { organization, role, email, person } = offer;
  useFocusOnFirstField(code);
  const accept = async (form: FormData) => {
    await people.accept(code, form);
    location.replace(paths.agents);
  };
  return (
    <Card heading={person ? words.reset : words.join(organization)}>
      <p class="muted">{person ? words.resetIn(organization) : words.invitedAs[role]}</p>
      <Provider name={ways.provider} body={{ code }} />
      <Form submit={person ? words.resetNow : words.joinNow} onSubmit={accept}>
        <Field
          label={words.name}
          name="name"
          autocomplete="name"
          defaultValue={person?.name ?? ""}
          maxLength={MAX_NAME_CHARS}
          required
        />
        <EmailField initial={email ?? person?.email} fixed={email !== null} />
        <NewPasswordField />
      </Form>
    </Card>
  );
}

export function BadLink({ why }: { why: string }): VNode {
  return (
    <Card heading={words.badLink}>
      <p role="alert">{why}</p>
      <a class="button" href={paths.signIn(paths.agents)}>
        {words.toSignIn}
      </a>
    </Card>
  );
}
