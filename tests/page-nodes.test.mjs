import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { enrolNode, serve } from "./support/fleet.mjs";
import { launch, launchChromium, signIn, temporaryFolder } from "./support/index.mjs";
import { inspect } from "./support/looks.mjs";
import { button, forbidErrors, sees } from "./support/page.mjs";

const NAME = "<i>studio</i>";

test("a computer is added, changed and removed on the Settings page", async (t) => {
  const server = await serve(t);
  const page = await forbidErrors(t, await signIn(t, await launchChromium(t), server)).newPage();
  const dialog = page.getByRole("dialog");
  const row = page.getByRole("listitem").filter({ hasText: NAME });
  const choose = async (name) => {
    await button(page, `Actions for ${NAME}`).click();
    await page.getByRole("menuitem", { name }).click();
  };

  await page.goto(`${server.url}/settings/nodes?add`);
  await dialog.getByLabel("Name").fill(NAME);
  await button(dialog, "Get a code").click();
  const command = await dialog.getByText(/^deskside node enrol/).textContent();
  await inspect(page, "nodes-code");
  const data = ["--data", join(await temporaryFolder(t), "node")];
  assert.equal((await launch(t, [...command.split(" ").slice(1), ...data]).exit()).code, 0);
  launch(t, ["node", "start", "--attend", ...data]);
  await sees(dialog, `${NAME} is online.`);
  await button(dialog, "Done").click();

  await enrolNode(t, server, { name: "office-nuc", attend: false, settings: { browser: "none" } });
  await (await enrolNode(t, server, { name: "old-mini" })).stop();
  await choose("Drain");
  await sees(row, "Draining");
  await page.getByText("Live view is switched off · No browser found").waitFor();
  await button(page, `Actions for ${NAME}`).click();
  await inspect(page, "nodes-list");
  await page.keyboard.press("Escape");

  await choose("Name and access…");
  await dialog.getByLabel("Who may take over").selectOption("admins");
  await inspect(page, "nodes-access");
  await button(dialog, "Save").click();
  await sees(row, "Watch: Its owner and admins · Take over: Its owner and admins");

  await choose("Revoke credential…");
  await button(dialog, "Revoke").click();
  await sees(row, "Revoked");
  await page.setViewportSize({ width: 390, height: 800 });
  await inspect(page, "nodes-phone");
  await choose("Remove…");
  await button(dialog, "Remove").click();
  await row.waitFor({ state: "detached" });
});
