import assert from "node:assert/strict";
import { test } from "node:test";
import { launchChromium, PATIENCE_MS, signIn, up } from "./support/index.mjs";
import { button, forbidErrors, inspect, sees, stage } from "./support/page.mjs";

const startRun = (desk, task, mission) =>
  desk.api(`agents/${desk.agent.id}/runs`, { token: desk.agent.token, json: { task, mission } });

test("a person signs in, finds the agent, opens its computer and signs out", async (t) => {
  const desk = await up(t);
  const context = forbidErrors(t, await (await launchChromium(t)).newContext());
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const field = page.getByLabel("Sign-in link or token");

  await page.goto(desk.url);
  await field.fill("not-a-token");
  await button(page, "Sign in").click();
  await page.getByRole("alert").getByText("was not accepted").waitFor();
  await inspect(page, "sign-in");
  await field.fill(desk.login_url);
  await field.press("Enter");

  await sees(page, "Idle — no task in flight");
  await inspect(page, "agents");
  await startRun(desk, { title: "Sort the post" }, "A tidy office");
  await page.getByRole("link", { name: desk.agent.name, exact: true }).click();
  await sees(page, "Mission: A tidy office");
  await inspect(page, "agent");
  await page.setViewportSize({ width: 360, height: 700 });
  await inspect(page, "agent-narrow");

  await page.getByRole("link", { name: "Computer", exact: true }).click();
  await stage(page).waitFor();
  await page.getByRole("link", { name: desk.agent.name }).click();
  await button(page, "Watch computer").click();
  await sees(page, "LIVE");

  await page.goto(`${desk.url}/agents/${crypto.randomUUID()}`);
  await sees(page, "There is nothing here");
  await inspect(page, "not-found");
  await button(page, "Sign out").click();
  await field.waitFor();

  await page.goto(desk.login_url);
  await page.getByRole("alert").getByText("already used").waitFor();
  await page.goto(desk.agent.watch_url);
  await field.fill(desk.token);
  await field.press("Enter");
  await stage(page).waitFor();
});

test("a Task's page shows its Runs, and links only to an http(s) address", async (t) => {
  const desk = await up(t);
  const context = forbidErrors(t, await signIn(t, await launchChromium(t), desk));
  const page = await context.newPage();

  const url = "https://tracker.example/tickets/7";
  const run = await startRun(desk, { title: "Fix <b>this</b>", url }, "Spring clean");
  await page.goto(`${desk.url}/tasks/${run.task.id}`);
  await page.getByRole("heading", { name: "Fix <b>this</b>" }).waitFor();
  assert.equal(await page.getByRole("link", { name: url }).getAttribute("href"), url);
  await page.getByRole("row", { name: /Running Spring clean/ }).waitFor();
  await inspect(page, "task");

  const other = await startRun(desk, { title: "W".repeat(120), url: "javascript:void(0)" });
  await page.setViewportSize({ width: 360, height: 700 });
  await page.goto(`${desk.url}/tasks/${other.task.id}`);
  await sees(page, "javascript:void(0)");
  assert.equal(await page.getByRole("link", { name: "javascript" }).count(), 0);
  await inspect(page, "task-narrow");
});
