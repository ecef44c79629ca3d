// A typed client for Deskside's HTTP API. `generate.mjs` writes `api.ts` from a server's own document.

import createClient, { type Client } from "openapi-fetch";
import type { components, paths } from "./api.js";

export type Schemas = components["schemas"];

/** A refusal. `problem.code` is stable, and the message says the way out. */
export class DesksideError extends Error {
  constructor(readonly problem: Schemas["Problem"]) {
    super(problem.detail);
  }
}

/** Takes a person's or an agent's token. Any answer but a success is thrown. */
export function connect(url: string, token: string): Client<paths> {
  const headers = { authorization: `Bearer ${token}` };
  const client = createClient<paths>({ baseUrl: new URL(url).origin, headers });
  client.use({
    async onResponse({ response }) {
      if (response.ok) return;
      if (response.headers.get("content-type") !== "application/problem+json") {
        throw new Error(`${url} answered ${response.status}. Is it Deskside's address?`);
      }
      throw new DesksideError((await response.json()) as Schemas["Problem"]);
    },
  });
  return client;
}
