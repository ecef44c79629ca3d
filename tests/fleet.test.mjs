// A server and two nodes, each a process, with one node on another host behind a firewall.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { controlOf, PAUSED, takeOver } from "./support/control.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import {
  anotherHost,
  card,
  daemon,
  FIRST,
  launchChromium,
  playwrightAgent,
  SECOND,
  shell,
  signIn,
  THIS_HOST,
  testInNamespace,
  until,
  watch,
} from "./support/index.mjs";
import { button, sees, strip } from "./support/page.mjs";
import { PROMPT, terminalOf } from "./support/terminal.mjs";

const PROBE_PORT = 9000;

/** A host that can dial out, and refuses whatever it did not ask for. */
async function firewalledHost(t) {
  const host = await anotherHost(t);
  const listen = `require("net").createServer((peer) => peer.end()).listen(${PROBE_PORT})`;
  await daemon(t, host.prefix, PROBE_PORT, [process.execPath, "-e", listen]);
  const dial = () => once(connect(PROBE_PORT, host.address).resume(), "close");
  await dial();
  shell(
    `nft add table inet firewall
    nft add chain inet firewall input '{ type filter hook input priority 0; }'
    nft add rule inet firewall input ct state established,related accept
    nft add rule inet firewall input iifname far reject`,
    host.prefix,
  );
  await assert.rejects(dial(), /ECONNREFUSED/);
  return host;
}

testInNamespace(import.meta, "a team works with a node that accepts no connection", async (t) => {
  const { prefix } = await firewalledHost(t);
  const server = await serve(t, { listen: `${THIS_HOST}:7420` });
  const near = await enrolNode(t, server, { name: "near" });
  const far = await enrolNode(t, server, { name: "far", namespace: prefix });
  const desk = asAgent(server, await addAgent(server, { name: "Ops", node_id: far.id }));
  const folder = join(far.data, "agents", desk.agent.id);

  const agent = await playwrightAgent(t, desk);
  await agent.page.setContent(card(FIRST));
  await agent.page.evaluate((next) => addEventListener("click", () => window.paint(next)), SECOND);
  await agent.context.addCookies([{ name: "who", value: "me", url: "https://site.test" }]);
  const context = await signIn(t, await launchChromium(t), desk);
  const viewer = await watch(context, desk, `${desk.agent.watch_url}?node=${near.id}`);
  const { page } = viewer;

  await t.test("pick the far node, and watch", async () => {
    await until("a picture from the near node", () => viewer.picture());
    await strip(page).getByRole("button", { name: /near/ }).click();
    await page.getByRole("dialog").getByRole("link", { name: /^far/ }).click();
    await viewer.shows(FIRST);
    assert.equal((await server.api(`agents/${desk.agent.id}`)).node_id, far.id);
  });

  await t.test("take over", async () => {
    const person = await takeOver(viewer);
    await assert.rejects(agent.page.evaluate("1"), PAUSED);
    await person.click(0.3, 0.3);
    await viewer.shows(SECOND);
    await person.giveBack();
    assert.equal(await agent.page.evaluate("1 + 1"), 2);
  });

  await t.test("use its terminal", async () => {
    await button(page, "Terminal").click();
    const terminal = terminalOf(page);
    await terminal.shows(PROMPT);
    await terminal.takeOver();
    await terminal.run("echo $((6 * 7)) | tee answer");
    await terminal.shows(/^42$/m);
    await until(
      "the file",
      async () => `${await readFile(join(folder, "files/answer"))}` === "42\n",
    );
    await terminal.giveBack();
  });

  await t.test("a server that is killed during a take-over leaves no agent paused", async () => {
    await terminalOf(page).takeOver();
    await server.process.stop("SIGKILL");
    await page.close();
    await serve(t, { listen: `${THIS_HOST}:7420`, data: server.data });
    await until("both nodes", async () => (await near.read()).online && (await far.read()).online);
    const again = await until("the gate to open", () => playwrightAgent(t, desk));
    assert.equal(await again.page.evaluate("1 + 1"), 2);
    assert.equal((await controlOf(desk)).paused, false);
    const [session] = (await server.api("sessions")).items;
    assert.equal(session.close_reason, "node-unavailable");
    assert.equal(session.spans.at(-1).release_reason, "session-ended");
    assert.equal((await again.context.cookies()).length, 1);
  });

  await t.test("reset its profile", async (t) => {
    const viewer = await watch(context, desk);
    await viewer.shows(SECOND);
    await viewer.page.getByRole("button", { name: /^More/ }).click();
    await viewer.page.getByRole("menuitem", { name: "Own logins and files" }).click();
    const dialog = viewer.page.getByRole("dialog");
    await button(dialog, "Reset this agent's logins and files").click();
    await sees(dialog, "Reset Ops' logins and files on far?");
    await dialog.getByRole("textbox").fill("Ops");
    await button(dialog, "Reset").click();
    await sees(dialog, "Its logins and files here were deleted.");
    assert.ok(!existsSync(join(folder, "files/answer")));
    assert.deepEqual(await (await playwrightAgent(t, desk)).context.cookies(), []);
  });
});
