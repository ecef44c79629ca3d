// The panel of an agent's own logins and files, and the reset.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { chmod, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { addAgent, addPerson, asAgent } from "./support/fleet.mjs";
import {
  browserProcesses,
  launchChromium,
  playwrightAgent,
  serveSite,
  signIn,
  until,
  up,
  watch,
} from "./support/index.mjs";
import { button, forbidErrors, inspect, sees } from "./support/page.mjs";

const SITE = {
  "/sign-in": (_, response) =>
    response.writeHead(302, { "set-cookie": "id=7; HttpOnly; Max-Age=3600", location: "/" }).end(),
  "/": (request, response) => response.end(request.headers.cookie ? "signed in" : "signed out"),
};
const pathOf = (desk) => `agents/${desk.agent.id}/profiles/${desk.node.id}`;

async function openPanel(t, chromium, desk) {
  const { page } = await watch(forbidErrors(t, await signIn(t, chromium, desk)), desk);
  await page.getByRole("button", { name: /^More/ }).click();
  await page.getByRole("menuitem", { name: "Own logins and files" }).click();
  return { page, dialog: page.getByRole("dialog") };
}

test("two agents on one node have their own logins and files", async (t) => {
  const settings = { agent_name: "Ops", node_name: "studio" };
  const [ops, site, chromium] = await Promise.all([
    up(t, { settings }),
    serveSite(t, SITE),
    launchChromium(t),
  ]);
  const scout = asAgent(ops, await addAgent(ops, { name: "Scout", node_id: ops.node.id }));
  const scoutFiles = join(ops.data, "agents", scout.agent.id, "files");
  const visit = async (desk, path = "/") => {
    const { browser, page } = await playwrightAgent(t, desk);
    const text = await (await page.goto(site.url + path)).text();
    await browser.close();
    return text;
  };
  const reset = (desk, name) => desk.fetch(`/api/v1/${pathOf(ops)}/reset`, { json: { name } });
  const resets = async () =>
    (await ops.api("audit")).items.filter(({ kind }) => kind === "profile.reset");

  await t.test("signing one agent in leaves the other signed out", async () => {
    assert.deepEqual(await ops.api(pathOf(scout)), {
      ...{ isolation: "full", created_at: null, last_used_at: null, last_reset_at: null },
      ...{ signed_in_sites: 0, disk_bytes: 0 },
    });
    assert.equal(await visit(ops, "/sign-in"), "signed in");
    assert.equal(await visit(scout), "signed out");
    assert.equal((await ops.api(pathOf(scout))).signed_in_sites, 0);
    assert.equal(await visit(scout, "/sign-in"), "signed in");
  });

  await t.test("the figures are real, and hold while the browser sleeps", async () => {
    await writeFile(join(scoutFiles, "report.bin"), randomBytes(30e6));
    await symlink(scoutFiles, join(ops.agent.files, "shortcut"));
    await ops.api(`agents/${scout.agent.id}/sleep`, { method: "POST" });
    await until("the browser to stop", async () => {
      return (await ops.api(`agents/${scout.agent.id}`)).browser_state === "asleep";
    });
    const [own, asleep] = [await ops.api(pathOf(ops)), await ops.api(pathOf(scout))];
    assert.deepEqual([own.signed_in_sites, asleep.signed_in_sites], [1, 1]);
    assert.ok(own.disk_bytes > 0 && own.disk_bytes < 30e6 && asleep.disk_bytes > 30e6);
    assert.ok(own.created_at < asleep.created_at && asleep.created_at < asleep.last_used_at);
    assert.equal((await ops.api(pathOf(scout))).last_used_at, asleep.last_used_at);
    assert.ok(browserProcesses(ops).every(({ command }) => !command.includes(scout.agent.id)));
  });

  await t.test("a reset needs the agent's name and the right to control", async () => {
    assert.equal((await reset(ops, "Scout")).status, 400);
    const { desk: member } = await addPerson(ops, "Mia");
    assert.equal((await member.fetch(`/api/v1/${pathOf(ops)}`)).status, 403);
    await ops.api(`nodes/${ops.node.id}`, { method: "PATCH", json: { watch_policy: "members" } });
    assert.equal((await member.api(pathOf(ops))).signed_in_sites, 1);
    assert.equal((await reset(member, "Ops")).status, 403);
    const nowhere = `/api/v1/agents/${ops.agent.id}/profiles/${randomUUID()}`;
    assert.equal((await ops.fetch(nowhere)).status, 404);
    assert.deepEqual(await resets(), []);
  });

  const { page, dialog } = await openPanel(t, chromium, ops);
  await t.test("a reset is refused under a live Run", async () => {
    await sees(
      dialog,
      "Ops has its own browser profile on studio. No other agent can read its cookies, sessions or files.",
    );
    await sees(dialog, "1 site");
    await sees(dialog, "never");
    await inspect(page, "profile-panel");
    await ops.api(`agents/${ops.agent.id}/runs`, { json: { task: { title: "Invoices" } } });
    await button(dialog, "Reset this agent's logins and files").click();
    await sees(dialog, "Reset Ops' logins and files on studio?");
    await page.keyboard.type("Op");
    assert.equal(await button(dialog, "Reset").isDisabled(), true);
    await page.keyboard.type("s\n");
    await sees(
      dialog,
      "Ops is working on this computer right now. Pause it or wait for the run to finish.",
    );
    await inspect(page, "profile-reset-refused");
    assert.equal(await visit(ops), "signed in");
  });

  await t.test("a reset deletes one agent's logins and files, and is audited", async () => {
    const locked = join(ops.agent.files, "locked");
    await mkdir(locked);
    await writeFile(join(locked, "invoice.pdf"), "planted");
    await chmod(locked, 0o500);
    const pause = (paused) =>
      ops.api(`agents/${ops.agent.id}`, { method: "PATCH", json: { paused } });
    await pause(true);
    await button(dialog, "Reset").click();
    await sees(dialog, "Its logins and files here were deleted.");
    await sees(dialog, "0 sites");
    await inspect(page, "profile-reset-done");
    await pause(false);

    assert.deepEqual([await visit(ops), await visit(scout)], ["signed out", "signed in"]);
    assert.deepEqual(await readdir(ops.agent.files), []);
    const kept = await readdir(dirname(ops.agent.files));
    assert.deepEqual(kept.sort(), ["files", "profile", "record.json"]);
    assert.equal((await readFile(join(scoutFiles, "report.bin"))).length, 30e6);
    assert.notEqual((await ops.api(pathOf(ops))).last_reset_at, null);
    assert.equal((await ops.api(pathOf(scout))).last_reset_at, null);
    assert.deepEqual(
      (await resets()).map((row) => [row.actor.name, row.agent_id, row.node_id, row.reason]),
      [["Owner", ops.agent.id, ops.node.id, null]],
    );
    await page.goto(`${ops.url}/activity`);
    await sees(page.getByRole("table"), "Reset an agent's logins and files");
  });
});

test("without a sandbox the panel promises nothing", async (t) => {
  const desk = await up(t, { settings: { sandbox: "off" } });
  const { page, dialog } = await openPanel(t, await launchChromium(t), desk);
  await dialog.getByText("This computer has no sandbox").waitFor();
  assert.doesNotMatch(await dialog.innerText(), /No other agent can read/);
  await inspect(page, "profile-no-sandbox");
});
