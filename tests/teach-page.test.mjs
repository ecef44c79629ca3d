import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { addAgent, asAgent, enrolNode } from "./support/fleet.mjs";
import { launchChromium, playwrightAgent, signIn, until, up, watch } from "./support/index.mjs";
import { hasFocus } from "./support/keyboard.mjs";
import { button, forbidErrors, inspect, sees } from "./support/page.mjs";
import {
  demonstrate,
  INVOICE,
  invoiceSite,
  SUPPLIER,
  studied,
  teachStrip,
} from "./support/teach-page.mjs";

const INTENT = "File a supplier invoice";
const PASSWORD = "planted-4Kd8-horse";

test("teaching on the page", async (t) => {
  const [desk, chromium, site] = await Promise.all([up(t), launchChromium(t), invoiceSite(t)]);
  const { name, id: agentId } = desk.agent;
  const owns = name.endsWith("s") ? `${name}'` : `${name}'s`;
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(site.url);
  const context = forbidErrors(t, await signIn(t, chromium, desk));
  const viewer = await watch(context, desk);
  const { page } = viewer;
  const dialog = page.getByRole("dialog", { name: `Teach ${name} a task` });
  const strip = teachStrip(page);
  const skills = async () => (await desk.api(`agents/${agentId}/skills`)).items;
  const link = (name) => other.getByRole("link", { name, exact: true });
  const draft = () => other.getByRole("article", { name: /^Draft skill/ });
  let person;
  let other;

  await t.test("the dialog wants control and an intent, and takes control in place", async () => {
    await sees(page, "LIVE");
    await page.keyboard.press("l");
    await sees(
      dialog,
      `Take control of the computer first — a recording of ${name} working is not a demonstration.`,
    );
    await sees(
      dialog,
      "Clicks and typed values are captured. Passwords and one-time codes never are.",
    );
    await dialog.getByText(/^Synthesising the draft uses no model.* appears in Runs/).waitFor();
    const intent = dialog.getByLabel("What are you about to show?");
    const canStart = async (words) => {
      await intent.fill(words);
      await sees(dialog, `3–120 characters. ${[...words.trim()].length} used.`);
      return button(dialog, "Start recording").isEnabled();
    };
    assert.equal(await canStart(INTENT), false);
    await inspect(page, "teach-guard");
    await button(dialog, "Take control").click();
    await until("the field to have the focus", () => hasFocus(intent));
    assert.equal(await canStart(" ab "), false);
    assert.equal(await canStart("🧾".repeat(120)), true);
    assert.equal(await canStart("x".repeat(121)), false);
    await button(dialog, "Cancel").click();
    await button(page, "Give back control").click();
    await button(page, "Take over").waitFor();
  });

  await t.test("the strip counts steps, flashes at a secret, and pauses", async () => {
    person = await demonstrate(viewer, desk, INTENT);
    await strip.getByText(/^Recording your demonstration — passwords and one-time/).waitFor();
    await person.click(...INVOICE.supplier);
    await person.keyboard.type("Northwind");
    await sees(strip, "Step 2 of 200");
    await person.click(...INVOICE.password);
    await person.keyboard.type(PASSWORD);
    const skipped = `🔒 Secret skipped — ${name} will ask you for this when it runs.`;
    await sees(strip.getByRole("alert"), skipped);
    await inspect(page, "teach-recording");
    await strip.getByRole("alert").waitFor({ state: "detached" });
    await sees(strip, "Step 3 of 200");

    await button(strip, "Pause").click();
    await sees(strip, "PAUSED");
    await button(strip, "Resume").click();
    await sees(strip, "RECORDING");
    await person.click(...INVOICE.save);
    await until("the form to be sent", () => site.saved.includes("Northwind"));
  });

  await t.test(
    "a finished demonstration is a draft in the conversation and in My Decisions",
    async () => {
      await Promise.all([person.finish(), sees(strip, `${name} is studying your demonstration…`)]);
      const opened = context.waitForEvent("page");
      await strip.getByRole("link", { name: "Read the draft" }).click();
      other = await opened;
      await sees(other, "I watched you file a supplier invoice. Here is what I learned.");
      await draft().getByRole("heading", { name: INTENT }).waitFor();
      await sees(draft(), `I will need from you each time: ${SUPPLIER}`);
      await sees(draft(), "I will need once: Password 🔒");
      await draft()
        .getByText(/steps recorded · 1 secret noted, never captured/)
        .waitFor();
      assert.ok((await draft().getByRole("listitem").count()) >= 2);
      assert.equal(await draft().locator("img").count(), 0);
      await inspect(other, "teach-conversation");

      await sees(link("My Decisions"), "1");
      await link("My Decisions").click();
      await draft().getByRole("heading", { name: INTENT }).waitFor();
      await other.setViewportSize({ width: 375, height: 800 });
      await inspect(other, "teach-decisions-narrow");
      await other.setViewportSize({ width: 1200, height: 800 });
    },
  );

  await t.test(
    "a discarded draft makes no Skill, and its steps are edited for another",
    async () => {
      await button(draft(), "Discard").click();
      await sees(
        other,
        "Discarded — the demonstration is kept for 30 days if you want another draft.",
      );
      assert.deepEqual(await skills(), []);
      await link("Open the demonstration").click();

      const steps = other.getByRole("region", { name: "Steps" }).getByRole("listitem");
      await sees(steps, "Password → 🔒 secret, not captured");
      await sees(steps, `${SUPPLIER} → “Northwind”`);
      assert.ok(!(await other.content()).includes(PASSWORD));
      // A node that is busy takes fewer.
      const taken = (await desk.api(`demonstrations/${person.demonstration}`)).steps;
      await until("each thumbnail", async () => {
        const images = await steps.locator("img").all();
        assert.equal(images.length, taken.filter(({ thumbnail }) => thumbnail).length);
        for (const image of images)
          await image.evaluate((img) => img.scrollIntoView() ?? img.decode());
        return true;
      });
      await steps
        .filter({ hasText: "not captured" })
        .getByRole("button", { name: /^Remove/ })
        .click();
      await button(other, "Re-draft the skill").click();
      await draft().waitFor();
      assert.equal(await draft().getByText("I will need once:").count(), 0);
      await inspect(other, "teach-review");
      await other.evaluate(() => scrollTo(0, 0));
      const approve = await button(draft(), `Approve and add to ${name}`).boundingBox();
      assert.ok(approve.y + approve.height <= 800, "Approve is in sight without scrolling");
      await sees(steps, `${new URL(site.url).host}/saved`);
      await steps
        .getByRole("button", { name: /^The page at step/ })
        .first()
        .click();
      await inspect(other, "teach-enlarged");
      await button(other.getByRole("dialog"), "Close").click();
    },
  );

  await t.test("an approved draft is on the Skills tab", async () => {
    await link(name).click();
    await button(draft(), `Approve and add to ${name}`).dblclick();
    await sees(other, `Added to ${owns} skills as “${INTENT}”.`);
    const { user } = await desk.api("me");
    await other.getByRole("log").getByText(`Decided by ${user.name}`).last().waitFor();
    await link("View the skill").click();
    await sees(
      other.getByRole("article", { name: INTENT }),
      `I will need from you each time: ${SUPPLIER}`,
    );
    assert.equal((await skills()).length, 1);
  });

  await t.test("a demonstration of nothing says so, and can only be discarded", async () => {
    await page.bringToFront();
    person = await demonstrate(viewer, desk, "Do nothing", person);
    await person.finish();
    await strip.getByText(/^I saw nothing to repeat/).waitFor();
    assert.equal(await button(strip, "Try again").count(), 0);
    await inspect(page, "teach-empty");
    await button(strip, "Discard").click();
    await strip.waitFor({ state: "detached" });
  });

  await t.test("a demonstration stops at 200 steps, and what it has can be used", async () => {
    await page.bringToFront();
    person = await demonstrate(viewer, desk, INTENT, person);
    await person.click(0.5, 0.8);
    for (let press = 0; press < 205; press++)
      await person.keyboard.press(press % 2 ? "F2" : "Enter");
    await sees(strip, "Recording stopped — that is as long as a demonstration can be.");
    await button(strip, "Discard").waitFor();
    await inspect(page, "teach-limit");
    await button(strip, "Use what I have").click();
    assert.equal((await studied(desk, person.demonstration)).steps.length, 200);
    await sees(strip, `${name} has a draft skill for you.`);
    await page.close();
  });

  await t.test(
    "a second Skill of the same name gets a number, and the person is told",
    async () => {
      await link("My Decisions").click();
      await button(draft(), `Approve and add to ${name}`).click();
      await sees(
        other,
        "Another skill had that name, so this one is called file-a-supplier-invoice-2.",
      );
      await inspect(other, "teach-decided");
      assert.equal((await skills()).length, 2);
    },
  );

  await t.test("a Skill is exported, shared with the team, and deleted", async () => {
    await link("View the skill").first().click();
    const skill = other.getByRole("article").filter({ hasText: "file-a-supplier-invoice-2" });
    const choose = async (item) => {
      await skill.getByRole("button", { name: /^Actions for/ }).click();
      await other.getByRole("menuitem", { name: item }).click();
    };
    const download = other.waitForEvent("download");
    await skill.getByRole("link", { name: "Export SKILL.md" }).click();
    assert.match(await text(await (await download).createReadStream()), /^---\nname: .*invoice-2/);
    await choose("Share with the team");
    await sees(skill, "Shared with the team");
    await skill.locator("summary").click();
    await inspect(other, "teach-skills");
    await choose("Delete…");
    await button(other.getByRole("dialog"), "Delete").click();
    await skill.waitFor({ state: "detached" });
    assert.deepEqual(
      (await skills()).map(({ name }) => name),
      ["file-a-supplier-invoice"],
    );
  });

  await t.test("the agent reads a nudge and a message, and its answer appears", async () => {
    const asAgent = (query, init) =>
      desk.api(`agents/${agentId}/messages${query}`, { token: desk.agent.token, ...init });
    await button(other, "Nudge").click();
    await sees(other, `You nudged ${name}.`);
    await button(other, `Message ${name}`).click();
    await other.keyboard.type("Is <b>it</b> filed?");
    await other.keyboard.press("Enter");
    await sees(other.getByRole("log"), "Is <b>it</b> filed?");
    const bodies = (await asAgent("")).items.map(({ body }) => body);
    assert.ok(bodies.some(({ type }) => type === "nudge"));
    assert.ok(bodies.some(({ text }) => text === "Is <b>it</b> filed?"));
    await asAgent("", { json: { text: "Filed at noon." } });
    await sees(other.getByRole("log"), "Filed at noon.");
    await other
      .getByText(/^You · .* · Read$/)
      .last()
      .waitFor();
  });

  await t.test("a computer with no browser refuses to be taught on", async (t) => {
    const node = await enrolNode(t, desk, { settings: { browser: "/nowhere/chromium" } });
    const fin = await addAgent(desk, { name: "Fin", node_id: node.id });
    await other.goto(asAgent(desk, fin).agent.watch_url);
    await button(other, "Teach a task").click();
    await sees(other, "Teaching needs Fin's own browser, and this computer has none.");
    assert.equal(await button(other, "Start recording").count(), 0);
    await inspect(other, "teach-no-browser");
  });
});
