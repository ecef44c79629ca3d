// A job is shown once on an application that is not ours, and its Skill is then followed blind.

import assert from "node:assert/strict";
import { test } from "node:test";
import { serveDjango } from "./support/django.mjs";
import { followSkill, namesUnder } from "./support/follow-skill.mjs";
import { launchChromium, playwrightAgent, signIn, until, up, watch } from "./support/index.mjs";
import { button } from "./support/page.mjs";
import { demonstrate } from "./support/teach-page.mjs";

const [USER, PASSWORD] = ["editor", "plum-Orchard-4471"];
const ADD = "/admin/redirects/redirect/add/";

test("a demonstration on Django's admin becomes a Skill that a script can repeat", async (t) => {
  const [site, desk] = await Promise.all([serveDjango(t, USER, PASSWORD), up(t)]);
  const viewer = await watch(await signIn(t, await launchChromium(t), desk), desk);
  const { page } = viewer;
  const person = await demonstrate(viewer, desk, "Add a redirect in the admin");
  const click = async (path, selector) => {
    await site.has(path, "document.readyState", "complete");
    await person.click(...(await site.middle(path, `document.querySelector('${selector}')`)));
  };

  await page.getByRole("textbox", { name: "Address" }).fill(`${site.url}/admin/`);
  await page.keyboard.press("Enter");
  await click("/admin/login/", "#id_username");
  await page.keyboard.type(USER);
  await page.keyboard.press("Tab");
  await page.keyboard.type(PASSWORD);
  await page.keyboard.press("Enter");
  await click("/admin/", ".model-redirect .addlink");
  await click(ADD, "#id_site_2");
  await click(ADD, "#id_old_path");
  await page.keyboard.type("/summer-sale/");
  await click(ADD, "#id_new_path");
  await page.keyboard.type("/offers/");
  await click(ADD, "[name=_save]");
  await site.has("/admin/redirects/redirect/", "document.readyState", "complete");
  await person.finish();
  await person.giveBack();

  await page.goto(`${desk.url}/decisions`);
  await button(page, `Approve and add to ${desk.agent.name}`).click();
  const { token } = desk.agent;
  const skill = await until("the Skill", async () => {
    return (await desk.api(`agents/${desk.agent.id}/skills`, { token })).items[0];
  });
  const markdown = await (
    await desk.fetch(`/api/v1/skills/${skill.id}/SKILL.md`, { token })
  ).text();
  assert.match(markdown, /^---\nname: add-a-redirect-in-the-admin\ndescription: .+\n---\n/);
  assert.deepEqual(Object.keys(namesUnder(markdown, "Secrets")), ["Password"]);
  for (const typed of [PASSWORD, "summer-sale", "/offers/"]) assert.ok(!markdown.includes(typed));

  const agent = await playwrightAgent(t, desk);
  await agent.page.context().clearCookies();
  await followSkill(agent.page, markdown, {
    Username: USER,
    Password: PASSWORD,
    "Redirect from": "/2019/",
    "Redirect to": "/archive/",
  });
  assert.deepEqual(await site.saved(), [
    ["shop.example", "/summer-sale/", "/offers/"],
    ["shop.example", "/2019/", "/archive/"],
  ]);
});
