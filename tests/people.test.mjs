// Accounts, invitations, roles and tokens, through the API and the command line.
import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "./support/fleet.mjs";
import { up } from "./support/index.mjs";
import { accept, addOrganization, browserOf, onServer, PASSWORD } from "./support/people.mjs";

const DELETE = { method: "DELETE" };
const patch = (json) => ({ method: "PATCH", json });

async function refused(answer, code) {
  const response = await answer;
  const body = await response.text();
  assert.equal(body && JSON.parse(body).code, code, `${response.status} ${body}`);
  return JSON.parse(body);
}

test("a team manages its people", async (t) => {
  const desk = await serve(t, { settings: { trusted_proxies: "127.0.0.1", log_level: "debug" } });
  const ask = (path, init) => desk.fetch(`/api/v1/${path}`, init);
  const invite = (json, as) => desk.api("invitations", { ...as, json });
  const signIn = (email, password, from = "192.0.2.1") =>
    ask("sign-in/password", {
      token: null,
      json: { email, password },
      headers: { "x-forwarded-for": from },
    });
  const newcomer = async (name, role) => {
    const email = `${name}@example.test`;
    const browser = await browserOf(await accept(desk, await invite({ role }), { name, email }));
    return { ...(await desk.api("account", browser)), browser };
  };
  const owner = await desk.api("account");
  const admin = await newcomer("admin", "admin");

  await t.test("an invitation makes one account, whatever the case of its address", async () => {
    const invitation = await invite({ role: "member", email: " Zoë@Example.TEST " });
    const email = "ZOË@example.test\n";
    await refused(accept(desk, invitation, { email: "other@example.test" }), "bad-request");
    await refused(accept(desk, invitation, { email, password: "short" }), "bad-request");
    await refused(accept(desk, { link: `${invitation.link}x` }, { email }), "code-unknown");
    const both = await Promise.all([1, 2].map(() => accept(desk, invitation, { email })));
    assert.deepEqual(both.map(({ status }) => status).sort(), [204, 410]);
    await refused(accept(desk, invitation, { email }), "code-used");
    const browser = await browserOf(await signIn("  zoË@EXAMPLE.test", PASSWORD));
    assert.equal((await desk.api("me", browser)).role, "member");

    await refused(ask("invitations", { json: { role: "admin", email } }), "email-taken");
    const open = await invite({ role: "member" });
    await refused(accept(desk, open, { email }), "email-taken");
    await desk.api(`invitations/${open.id}`, DELETE);
    await refused(accept(desk, open, { email: "late@example.test" }), "code-withdrawn");
    assert.equal((await desk.api("people")).items.length, 3);
  });

  await t.test("wrong passwords are throttled by account and by address", async () => {
    const { email } = await newcomer("guessed", "member");
    const answers = [];
    for (const [account, network] of [
      [email, "198.51.100"],
      ["nobody@example.test", "203.0.113"],
    ]) {
      for (let n = 1; n <= 5; n++) {
        answers.push(await refused(signIn(account, "wrong", `${network}.${n}`), "unauthenticated"));
      }
      const sixth = await signIn(account.toUpperCase(), PASSWORD, `${network}.6`);
      assert.ok(sixth.headers.get("retry-after") > 0);
      await refused(sixth, "rate-limited");
    }
    assert.deepEqual(answers.at(-1), answers[0]);
    for (let n = 0; n < 30; n++) await signIn("nobody@example.test", "wrong", "192.0.2.9");
    await refused(signIn(admin.email, PASSWORD, "192.0.2.9"), "rate-limited");
    await browserOf(await signIn(admin.email, PASSWORD));
  });

  await t.test("a new password needs the old one, and signs other browsers out", async () => {
    const { email, browser } = await newcomer("changer", "member");
    const other = await browserOf(await signIn(email, PASSWORD));
    const password = "another test password";
    for (const change of [{ password }, { email: "new@example.test" }]) {
      await refused(ask("account", { ...browser, ...patch(change) }), "wrong-password");
    }
    await desk.api("account", { ...browser, ...patch({ password, current_password: PASSWORD }) });
    await desk.api("me", browser);
    await refused(ask("me", other), "unauthenticated");
    await refused(signIn(email, PASSWORD), "unauthenticated");
    await browserOf(await signIn(email, password));
  });

  await t.test("a revoked token takes the browsers that it signed in with it", async () => {
    const { id, token } = await desk.api("tokens", { ...admin.browser, json: { name: "CI" } });
    const browser = await browserOf(await ask("sign-in", { token: null, json: { token } }));
    const [listed] = (await desk.api("tokens", { token })).items;
    assert.deepEqual([listed.name, listed.token], ["CI", undefined]);
    await refused(ask(`tokens/${id}`, DELETE), "not-found");
    await desk.api(`tokens/${id}`, { ...admin.browser, ...DELETE });
    for (const as of [{ token }, browser]) await refused(ask("me", as), "unauthenticated");
    await desk.api("me", admin.browser);
  });

  await t.test("an admin manages only members, and their links go when they do", async () => {
    const { id, email, browser } = await newcomer("deputy", "admin");
    await refused(ask("invitations", { ...browser, json: { role: "admin" } }), "forbidden");
    await refused(ask(`people/${admin.id}`, { ...browser, ...DELETE }), "forbidden");
    await refused(ask(`people/${id}`, { ...browser, ...patch({ role: "owner" }) }), "forbidden");
    const theirs = await invite({ role: "member" }, browser);
    await desk.api(`people/${id}`, patch({ role: "member" }));
    await refused(accept(desk, theirs, { email: "friend@example.test" }), "code-withdrawn");
    await desk.api(`people/${id}`, { ...admin.browser, ...DELETE });
    await refused(ask("me", browser), "unauthenticated");
    await refused(signIn(email, PASSWORD), "unauthenticated");
    assert.notEqual((await newcomer("deputy", "member")).id, id);
    const [row] = (await desk.api("audit?kind=person.removed")).items;
    assert.deepEqual([row.actor.name, row.subject], ["admin", "deputy"]);
    for (const change of [DELETE, patch({ role: "admin" })]) {
      await refused(ask(`people/${owner.id}`, change), "last-owner");
    }
  });

  await t.test("organizations are strangers, and a lost owner is recovered", async (t) => {
    const other = await addOrganization(t, desk, "Other & Co");
    const as = { token: other.token };
    assert.equal((await desk.api("me", as)).organization, "Other & Co");
    assert.equal((await desk.api("people", as)).items.length, 1);
    await refused(ask(`people/${admin.id}`, { ...as, ...DELETE }), "not-found");
    await refused(ask(`people/${admin.id}/reset-link`, { ...as, json: {} }), "not-found");
    await refused(desk.fetch("/metrics", as), "forbidden");

    const { email } = other.owner;
    const unclear = await onServer(t, desk, "owner", "recover");
    assert.equal(unclear.code, 1);
    assert.ok(/several owners/.test(unclear.stderr) && unclear.stderr.includes(email));
    const before = await browserOf(await signIn(email, PASSWORD));
    const { stdout } = await onServer(t, desk, "owner", "recover", ` ${email.toUpperCase()}`);
    const [link] = stdout.match(/http\S+/);
    assert.ok(link.startsWith(desk.url), link);
    const password = "recovered test password";
    await browserOf(await accept(desk, { link }, { email, password }));
    await refused(ask("me", before), "unauthenticated");
    const after = await browserOf(await signIn(email, password));
    assert.equal((await desk.api("me", after)).user.id, other.owner.id);
  });

  await t.test("no password or code is logged or stored", async (t) => {
    const files = (await readdir(desk.data)).filter((name) => name.startsWith("deskside.db"));
    const stored = await Promise.all(
      files.map((name) => readFile(join(desk.data, name), "latin1")),
    );
    assert.match(stored.join(), /\$argon2id\$/);
    assert.doesNotMatch(stored.join() + desk.process.stderr, /test password|dsk_/);
    assert.equal((await onServer(t, desk, "audit", "verify")).code, 0);
  });

  await t.test("once the first owner has left, a start lets the next one in", async (t) => {
    await desk.api(`people/${admin.id}`, patch({ role: "owner" }));
    await desk.api(`people/${owner.id}`, DELETE);
    await desk.process.stop();
    const again = await up(t, { data: desk.data });
    assert.equal((await again.api("me")).user.id, admin.id);
    assert.equal((await again.api("agents")).items.length, 1);
  });
});
