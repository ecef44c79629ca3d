// Joining, signing in and leaving, in a browser and with a real OpenID Connect provider.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import Provider from "oidc-provider";
import { controlOf, takeOver } from "./support/control.mjs";
import { addPerson, serve } from "./support/fleet.mjs";
import {
  defer,
  launchChromium,
  PATIENCE_MS,
  scene,
  signIn,
  until,
  watch,
} from "./support/index.mjs";
import { inspect } from "./support/looks.mjs";
import { button, forbidErrors, sees } from "./support/page.mjs";
import { PASSWORD } from "./support/people.mjs";

const CLIENT = { client_id: "deskside", client_secret: "a+test/secret&more" };

/** A provider at which whoever is `who` has signed in, and agrees. With nobody, it refuses. */
async function startProvider(scope) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => server.close().closeAllConnections());
  const idp = { issuer: `http://127.0.0.1:${server.address().port}`, who: null };
  idp.register = (desk) => {
    const provider = new Provider(idp.issuer, {
      clients: [{ ...CLIENT, redirect_uris: [`${desk.url}/sign-in/oidc`] }],
      claims: { email: ["email", "email_verified"], profile: ["name"] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, name: sub, email: `${sub}@Example.test`, email_verified: true }),
      }),
    });
    const answer = async () => {
      if (!idp.who) return { error: "access_denied" };
      const grant = new provider.Grant({ accountId: idp.who, clientId: CLIENT.client_id });
      grant.addOIDCScope("openid email profile");
      return { login: { accountId: idp.who }, consent: { grantId: await grant.save() } };
    };
    const handle = provider.callback();
    server.on("request", async (request, response) =>
      request.url.startsWith("/interaction/")
        ? provider.interactionFinished(request, response, await answer())
        : handle(request, response),
    );
  };
  return idp;
}

const field = (page, label) => page.getByLabel(label, { exact: true });
const alerts = (page, words) => page.getByRole("alert").getByText(words).waitFor();
const dialog = (page) => page.getByRole("dialog");

test("people join, sign in and manage their accounts on the page", async (t) => {
  const idp = await startProvider(t);
  const settings = {
    oidc_issuer: idp.issuer,
    oidc_client_id: CLIENT.client_id,
    oidc_client_secret: CLIENT.client_secret,
    oidc_name: "Team ID",
    owner_name: "Ada",
  };
  const [desk, chromium] = await Promise.all([serve(t, { settings }), launchChromium(t)]);
  idp.register(desk);
  const visit = async (scope, url) => {
    const context = forbidErrors(scope, await chromium.newContext());
    defer(scope, () => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
  const me = (page) => page.evaluate(async () => (await fetch("/api/v1/me")).json());
  const viaProvider = async (scope, who, url = `${desk.url}/settings/account`) => {
    idp.who = who;
    const page = await visit(scope, url);
    await button(page, "Continue with Team ID").click();
    return page;
  };
  const owner = await visit(t, desk.login_url);

  await t.test("the first owner sets a password, and makes and revokes a token", async (t) => {
    await owner.goto(`${desk.url}/settings/account`);
    await button(owner, "Set a password").click();
    await field(owner, "Email address").fill(" Ada@Example.test");
    await field(owner, "New password").fill(PASSWORD);
    await button(dialog(owner), "Save").click();
    await sees(owner, "ada@example.test");
    await button(owner, "New token").click();
    await field(dialog(owner), "Name").fill("<b>CI</b>");
    await button(owner, "Create").click();
    const token = await dialog(owner).locator("code").innerText();
    await button(owner, "Done").click();
    assert.equal((await desk.api("me", { token })).user.name, "Ada");
    await inspect(owner, "account");
    await button(owner, "Revoke <b>CI</b>").click();
    await button(dialog(owner), "Revoke").click();
    await dialog(owner).waitFor({ state: "hidden" });
    assert.equal((await desk.fetch("/api/v1/me", { token })).status, 401);

    const page = await visit(t, `${desk.url}/settings/people`);
    await field(page, "Email address").fill("ADA@example.test");
    await field(page, "Password").fill("not the password");
    await page.keyboard.press("Enter");
    await alerts(page, "The email address or the password is wrong.");
    await inspect(page, "sign-in-password");
    await page.keyboard.type(PASSWORD);
    await page.keyboard.press("Enter");
    await button(page, "Invite").waitFor();
  });

  await t.test("an invited person joins once, and is promoted and removed", async (t) => {
    const name = '<i>Grace</i> "Г"';
    await owner.goto(`${desk.url}/settings/people`);
    await button(owner, "Invite").click();
    await button(owner, "Make the link").click();
    const link = await dialog(owner).locator("code").innerText();
    await inspect(owner, "invitation-link");
    await button(owner, "Done").click();

    const page = await visit(t, link);
    await field(page, "Your name").fill(name);
    await field(page, "Email address").fill("grace@example.test");
    await field(page, "New password").fill(PASSWORD);
    await inspect(page, "join");
    await button(page, "Join").click();
    await page.waitForURL(`${desk.url}/`);
    await page.goto(`${desk.url}/settings/people`);
    await sees(page, "Owners and admins manage people");
    await page.goto(link);
    await alerts(page, "It was already used");
    await inspect(page, "link-used");

    await desk.api("invitations", { json: { role: "admin", email: "later@example.test" } });
    await owner.reload();
    const choose = async (whom, action) => {
      await button(owner, `Actions for ${whom}`).click();
      await owner.getByRole("menuitem", { name: action }).click();
    };
    await choose(name, "Change role");
    await field(owner, "Role").selectOption("Admin");
    await button(dialog(owner), "Save").click();
    await sees(owner.getByRole("listitem").filter({ hasText: name }), "Admin");
    await inspect(owner, "people");
    await choose("Ada", "Remove");
    await button(dialog(owner), "Remove").click();
    await alerts(owner, "This is the last owner");
    await button(owner, "Cancel").click();
    await choose(name, "Remove");
    await button(dialog(owner), "Remove").click();
    await until("the removal", async () => (await me(page)).code === "unauthenticated");
  });

  await t.test("the provider signs in only those who were invited or connected it", async (t) => {
    await alerts(await viaProvider(t, "ada"), "Nobody here signs in with that account");
    await alerts(await viaProvider(t, null), "The provider did not sign you in");
    const json = { role: "member", email: "lin@example.test" };
    const { link } = await desk.api("invitations", { json });
    await alerts(await viaProvider(t, "Max", link), "for another email address");
    await (await viaProvider(t, "Lin", link)).waitForURL(`${desk.url}/`);
    const lin = await viaProvider(t, "Lin");
    await sees(lin, "Connected");
    assert.equal((await me(lin)).user.name, "Lin");

    idp.who = "ada";
    await owner.goto(`${desk.url}/settings/account`);
    const answered = owner.waitForRequest(/sign-in\/oidc\?/);
    await button(owner, "Connect").click();
    await sees(owner, "Connected");
    await alerts(await visit(t, (await answered).url()), "began in another browser");
    const ada = await viaProvider(t, "ada");
    await sees(ada, "Connected");
    assert.equal((await me(ada)).role, "owner");
    assert.doesNotMatch(desk.process.stderr, /dsk_|a\+test/);
  });
});

test("removing a member, or their token, ends control, then the session, then the picture", async (t) => {
  const { desk, chromium, agent } = await scene(t);
  const policy = (control_policy) =>
    desk.api(`nodes/${desk.node.id}`, { method: "PATCH", json: { control_policy } });
  const own = await desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const outsider = await addPerson(desk, "Outsider");
  assert.deepEqual((await outsider.desk.api("sessions")).items, []);
  assert.equal((await outsider.desk.fetch(`/api/v1/sessions/${own.id}`)).status, 404);
  await policy("members");
  assert.equal((await outsider.desk.api(`sessions/${own.id}`)).id, own.id);
  await desk.api(`sessions/${own.id}`, { method: "DELETE" });

  const removal = ({ id }) => desk.api(`people/${id}`, { method: "DELETE" });
  const revocation = async ({ desk }) => {
    const [{ id }] = (await desk.api("tokens")).items;
    await desk.api(`tokens/${id}`, { method: "DELETE" });
  };
  for (const shutOut of [removal, revocation]) {
    const member = await addPerson(desk, "Member");
    const viewer = await watch(await signIn(t, chromium, member.desk), desk);
    // A page that hangs up by itself would prove nothing about the server.
    await viewer.page.evaluate(() => {
      Object.getPrototypeOf(RTCPeerConnection.prototype).close = () => {};
    });
    await takeOver(viewer);
    const viewers = async () => (await desk.metrics()).sum("deskside_sfu_viewers");
    assert.equal(await viewers(), 1);

    await shutOut(member);
    await viewer.page.getByText("You no longer have access to this computer").first().waitFor();
    await viewer.page.locator(".picture").waitFor({ state: "hidden" });
    await until("the SFU to drop the viewer", async () => (await viewers()) === 0);
    assert.equal((await controlOf(desk, 5)).paused, false);
    assert.equal(await agent.page.evaluate("6 * 7"), 42);
    const { items } = await desk.api(
      `audit?person=${member.id}&kind=control.released,session.closed`,
    );
    assert.deepEqual(
      items.reverse().map((row) => `${row.kind} ${row.reason}`),
      ["control.released revoked", "session.closed access-revoked"],
    );
  }
});
