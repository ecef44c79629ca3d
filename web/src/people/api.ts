import { all, call, problemOf } from "../api.ts";
import { text } from "../messages.ts";
import type {
  Account,
  AccountChange,
  ApiToken,
  Invitation,
  InvitationOffer,
  Member,
  ProviderRedirect,
  ProviderSignIn,
  Role,
  SignInWays,
} from "../protocol.ts";

const lookUp = (words: Record<string, string>, key: string | null | undefined) =>
  key && Object.hasOwn(words, key) ? words[key] : undefined;

/** What a sign-in at the provider came back with, if it failed. */
export const providerFault = (): string | undefined =>
  lookUp(text.signIn.provider, new URLSearchParams(location.search).get("provider"));

/** Like `call`, with this feature's refusals in the reader's language. */
async function ask<T>(method: string, path: string, body?: object): Promise<T> {
  try {
    return await call<T>(method, path, body);
  } catch (failure) {
    const words = lookUp(text.signIn.problems, problemOf(failure)?.code);
    throw words ? new Error(words) : failure;
  }
}

export const people = {
  ways: () => call<SignInWays>("GET", "sign-in"),
  signIn: (form: FormData) => ask<void>("POST", "sign-in/password", Object.fromEntries(form)),
  async goToProvider(body: ProviderSignIn): Promise<void> {
    location.assign((await ask<ProviderRedirect>("POST", "sign-in/oidc", body)).url);
  },
  offer: (code: string) => ask<InvitationOffer>("POST", "sign-in/invitation", { code }),
  accept: (code: string, form: FormData) =>
    ask<void>("POST", "sign-in/accept", { ...Object.fromEntries(form), code }),

  account: () => call<Account>("GET", "account"),
  changeAccount: (change: AccountChange) => ask<Account>("PATCH", "account", change),
  disconnect: () => ask<Account>("DELETE", "account/provider"),
  tokens: () => all<ApiToken>("tokens"),
  newToken: (name: string) => ask<ApiToken>("POST", "tokens", { name }),
  revokeToken: (id: string) => ask<void>("DELETE", `tokens/${id}`),

  members: () => all<Member>("people"),
  setRole: (id: string, role: Role) => ask<Member>("PATCH", `people/${id}`, { role }),
  remove: (id: string) => ask<void>("DELETE", `people/${id}`),
  resetLink: (id: string) => ask<Invitation>("POST", `people/${id}/reset-link`),
  invitations: () => all<Invitation>("invitations"),
  invite: (form: FormData) => ask<Invitation>("POST", "invitations", Object.fromEntries(form)),
  withdraw: (id: string) => ask<void>("DELETE", `invitations/${id}`),
  rename: (form: FormData) => ask<unknown>("PATCH", "organization", Object.fromEntries(form)),
};
