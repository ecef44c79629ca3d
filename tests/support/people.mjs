import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { launch } from "./deskside.mjs";

export const PASSWORD = "plain test password";

export const codeOf = ({ link }) => new URL(link).hash.replace("#code=", "");

/** A request's options for the browser that `response` signed in. */
export async function browserOf(response) {
  assert.equal(response.status, 204, await response.text());
  return { token: null, headers: { cookie: response.headers.get("set-cookie").split(";")[0] } };
}

/** Follows an invitation or a reset link. */
export const accept = (desk, invitation, fields) =>
  desk.fetch("/api/v1/sign-in/accept", {
    token: null,
    json: { code: codeOf(invitation), name: "Newcomer", password: PASSWORD, ...fields },
  });

/** Runs a command on the server's data folder. */
export async function onServer(scope, desk, ...args) {
  const run = launch(scope, [...args, "--data", desk.data]);
  return { ...(await run.exit()), stdout: run.stdout, stderr: run.stderr };
}

/** Another organization on the same server, with its owner and their API token. */
export async function addOrganization(scope, desk, name = randomUUID()) {
  const run = await onServer(scope, desk, "organization", "add", name, "--json");
  assert.equal(run.code, 0, run.stderr);
  const added = JSON.parse(run.stdout);
  const email = `${added.id}@example.test`;
  const browser = await browserOf(await accept(desk, added, { name: "Other owner", email }));
  const { token } = await desk.api("tokens", { ...browser, json: { name: "test" } });
  return { id: added.id, token, owner: { id: added.owner_id, email } };
}
