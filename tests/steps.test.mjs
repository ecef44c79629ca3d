// The steps that a node records during a take-over, and the secrets that it keeps out of them.
import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { click, serveOpenSite, stroke, watchWithChannel } from "./support/driving.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import { launchChromium, playwrightAgent, until } from "./support/index.mjs";
import { tapNode } from "./support/node-tap.mjs";
import { holds } from "./support/tap.mjs";

const HIDDEN = "hidden-by-deskside";
const STYLE = `<meta charset="utf-8"><style>body > * { display: block; margin: 6px; width: 300px }</style>`;

const FORM = `${STYLE}<title>Order</title><body style="height: 300vh">
<label>Customer <input id="input-48213" name="customer"></label>
<select id="size" aria-label="Size"><option>Small<option>Large</select>
<label id="gift"><input type="checkbox" hidden> Gift wrap</label>
<input id="day" type="date" title="Day">
<label id="attach">Invoice <input id="file" type="file" hidden></label>
<span id="host"></span>
<iframe id="frame" title="Payment" style="position: fixed; left: 50%; top: 0; margin: 0; border: 0"></iframe>
<button id="forge">Check</button>
<button id="ask" onclick="seen.push(confirm('Send it?'))">Send</button>
<a id="terms" href="/terms?from=order" target="_blank"><b>Terms</b></a>
<script>
  host.attachShadow({ mode: "open" }).innerHTML = '<input name="customer" placeholder="Coupon">';
  frame.src = location.origin.replace("127.0.0.1", "localhost") + "/pay";
  forge.onclick = () => {
    gift.click();
    gift.click();
    document.querySelector("input").focus();
    document.execCommand("insertText", false, "forged");
    ask.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
    ask.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    seen.push(Object.getOwnPropertyNames(window).filter((name) => /deskside|describe|watchSteps/i.test(name)));
  };
</script>`;
const PAY = `<body style="margin: 0"><iframe style="border: 0" name="card"
  srcdoc="<body style='margin: 0'><textarea aria-label='Reference' style='width: 280px; height: 120px'></textarea>"></iframe>`;
const TERMS = `${STYLE}<title>Terms</title><body><form action="/found"><input id="q" name="q" type="search" aria-label="Search">
<input id="children" type="hidden"></form>`;

function guarded({ headers }, response) {
  const challenge = { "content-type": "text/html", "www-authenticate": "Basic" };
  response.writeHead(headers.authorization ? 200 : 401, challenge).end("<title>Inside</title>");
}

const SIGN_IN = `${STYLE}<title>Sign in</title><body>
<input id="user" aria-label="User">
<input id="early" aria-label="Nickname">
<p><input id="word" type="password" aria-label="Word"><button id="show">Show</button></p>
<p id="code">${'<input size="1">'.repeat(6)}</p>
<input id="key" aria-label="Remark">
<input id="vault" aria-label="Motto" maxlength="9">
<input id="again" aria-label="Copy">
<span id="closed" style="height: 24px"></span>
<select id="hint" aria-label="Hint"><option>None<option id="told"></select>
<select id="second" name="pin2" aria-label="2nd character"><option>-<option>7</select>
<p id="pad">${[..."2580"].map((digit) => `<a href="#">${digit}</a>`).join(" ")}</p>
<button id="go">Go</button>
<script>
  show.onclick = () => (word.outerHTML = '<input id="plain" aria-label="Word">');
  addEventListener("input", ({ target }) => {
    if (target.id === "plain") document.title = told.text = go.textContent = go.ariaLabel = "Go " + target.value;
    if (target.parentNode.id === "code") target.nextSibling?.focus();
  });
  document.getElementById("closed").attachShadow({ mode: "closed" }).innerHTML = '<input style="width: 100%">';
  go.onclick = () => {
    alert("Welcome " + plain.value);
    location = "/home/" + encodeURIComponent(plain.value) + "/" + [...code.children].map((box) => box.value).join("");
  };
</script>`;
const SECRETS = {
  word: "plum&crumble-77",
  code: "493817",
  key: "ghp_Zx81LmQw7Rt5Yu3Io9Pa2Sd4Fg6Hj0Kl",
  vault: "quince-jelly-jar",
  copied: "marmalade",
  closed: "damson-cheese",
};

const keys = (text) => [...text].flatMap((key) => stroke(key, "", { text: key }));
const chord = (key) => stroke(key, `Key${key.toUpperCase()}`, { modifiers: 2 });
const ENTER = stroke("Enter", "Enter", { key_code: 13 });
const brief = ({ kind, target, value, redacted }) =>
  [kind, target?.role, target?.name, redacted ? `(${redacted})` : value]
    .filter(Boolean)
    .join(" | ");

test("a node records what a person does", async (t) => {
  const [server, chromium] = await Promise.all([serve(t), launchChromium(t)]);
  const tap = await tapNode(t, server);
  const node = await enrolNode(t, server, { url: tap.url });
  const desk = asAgent(server, await addAgent(server, { name: "Clerk", node_id: node.id }));
  const home = `/home/${encodeURIComponent(SECRETS.word)}/${SECRETS.code}`;
  const site = await serveOpenSite(t, {
    ...{ "/": FORM, "/pay": PAY, "/terms": TERMS, "/found": "<title>Found</title>" },
    ...{
      "/in": SIGN_IN,
      "/guarded": guarded,
      [home]: `<title>Home of ${btoa(SECRETS.word)}</title>`,
    },
  });
  const agent = await playwrightAgent(t, desk);
  await agent.page.goto(`${site.url}/?order=17`);
  const files = join(node.data, "agents", desk.agent.id, "files");
  await mkdir(files, { recursive: true });
  await writeFile(join(files, "march.pdf"), "");

  const viewer = await watchWithChannel(t, chromium, desk);
  const person = await viewer.takeOver();
  const { page, apply } = viewer;
  const say = (message) =>
    page.evaluate((text) => window.socket.send(text), JSON.stringify(message));
  const teaching = (what, isSo) =>
    until(what, async () => {
      const { teaching } = await page.evaluate(() => window.view);
      return teaching && isSo(teaching) && teaching;
    });
  const counted = (steps) => teaching(`${steps} steps`, ({ progress }) => progress.steps === steps);
  const at = async (path, element) => click(...(await site.middle(path, element)));
  const titled = (title) =>
    until(`the title ${title}`, async () => {
      const { tabs, current, loading } = (await viewer.heard("toolbar")).at(-1).toolbar;
      return !loading && tabs.find(({ id }) => id === current).title === title;
    });
  let answered;
  async function answer(answer) {
    const { id } = await until("a prompt", async () => {
      const { prompt } = (await viewer.heard("prompt")).at(-1);
      return prompt && prompt.id !== answered && prompt;
    });
    answered = id;
    await apply({ type: "answer", id, answer });
  }
  const accept = () => page.getByRole("alertdialog").getByRole("button", { name: "OK" }).click();
  async function demonstrate(intent, job) {
    await say({ type: "demonstrate", intent });
    const { id } = await teaching("it to begin", (it) => it.intent === intent && it.progress.steps);
    await job();
    await say({ type: "teach", order: "finish" });
    return until("the steps", async () => {
      const { steps } = await desk.api(`demonstrations/${id}`);
      return steps.length > 0 && steps;
    });
  }

  let order;
  await t.test(
    "every kind of step, across frames, shadow roots and tabs, and none that the page forges",
    async () => {
      tap.refusals = 1;
      order = await demonstrate("Place an order", async () => {
        const backspace = stroke("Backspace", "Backspace", { key_code: 8 });
        await apply(
          ...(await at("/", "document.querySelector('input')")),
          ...keys("Adaa"),
          ...backspace,
        );
        await apply({ type: "text", text: " Łovelace", secret: false });
        await apply(...(await at("/", "size")));
        await answer({ type: "choose", index: 1 });
        await apply(...(await at("/", "gift")), ...(await at("/", "day")));
        await answer({ type: "accept", text: "2031-03-04" });
        await apply(...(await at("/", "attach")));
        await answer({ type: "files", paths: ["march.pdf"] });
        await apply(...(await at("/", "host.shadowRoot.firstChild")), ...keys("SPRING"));
        await apply(...(await at("/", "frame")));
        await site.has("/pay", "frames[0].document.activeElement.localName", "textarea");
        await apply(...keys("a"), ...ENTER, ...keys("b"));
        await counted(8);
        await apply(...(await at("/", "forge")));
        await site.has("/", "seen.splice(0)", [[]]);
        await viewer.send(await at("/", "ask"));
        await accept();
        await site.has("/", "seen", [true]);
        await apply(...(await at("/", "terms")));
        await titled("Terms");
        await apply(...(await at("/terms", "q")), ...keys("returns"), ...ENTER);
        await titled("Found");
        await apply({ type: "back" });
        await titled("Terms");
        const [first] = (await viewer.heard("toolbar")).at(-1).toolbar.tabs;
        await apply({ type: "select-tab", id: first.id });
        await titled("Order");
        // The wheel goes by what is drawn, and a tab in the background draws nothing.
        await site.read(
          "/",
          "requestAnimationFrame(() => requestAnimationFrame(() => seen.push(1)))",
        );
        await site.has("/", "seen", [true, 1]);
        await apply({ type: "wheel", x: 0.9, y: 0.9, dx: 0, dy: 100, modifiers: 0 });
        await counted(19);
      });
      assert.deepEqual(order.map(brief), [
        "navigate | Order",
        "type | textbox | Customer | Ada Łovelace",
        "select | combobox | Size | Large",
        "click | checkbox | Gift wrap | checked",
        "type | textbox | Day | 2031-03-04",
        "upload | button | Invoice | march.pdf",
        "type | textbox | Coupon | SPRING",
        "type | textbox | Reference | a\nb",
        "click | button | Check",
        "click | button | Send",
        "click | dialog | Send it? | OK",
        "click | link | Terms",
        "wait | Terms",
        "type | searchbox | Search | returns",
        "press | searchbox | Search | Enter",
        "wait | Found",
        "navigate | Terms",
        "navigate | Order",
        "scroll | down",
      ]);
      assert.equal(tap.refusals, 0);
      assert.equal(order[0].url, `${site.url}/?order=${HIDDEN}`);
      assert.equal(order[15].url, `${site.url}/found?q=${HIDDEN}`);
      assert.equal(order.map(({ tab }) => tab).join(""), "0000000000001111100");
      assert.deepEqual(order[7].target.frames, ["#frame", 'iframe[name="card"]']);
      assert.doesNotMatch(order[1].target.selector, /48213/);
      assert.ok(order.some(({ thumbnail }) => thumbnail));
    },
  );

  await t.test("each selector finds its one control in another browser", async () => {
    const replay = await chromium.newPage();
    await replay.goto(site.url);
    const find = ({ target: { frames, selector } }) =>
      frames.reduce((within, frame) => within.frameLocator(frame), replay).locator(selector);
    for (const step of order.slice(1, 9)) {
      if (step.kind === "type") await find(step).fill(step.value);
      else if (step.kind === "select") await find(step).selectOption(step.value);
      else if (step.kind === "upload") await find(step).setInputFiles(join(files, step.value));
      else await find(step).click();
    }
    const state =
      "[size.value, gift.control.checked, day.value, file.files[0].name, host.shadowRoot.firstChild.value]";
    assert.deepEqual(await replay.evaluate(state), [
      "Large",
      true,
      "2031-03-04",
      "march.pdf",
      "SPRING",
    ]);
    await replay.close();
  });

  await t.test("no secret leaves the node, wherever a sign-in page puts it", async () => {
    const into = async (element, ...inputs) => apply(...(await at("/in", element)), ...inputs);
    const steps = await demonstrate("Sign in", async () => {
      await apply({ type: "navigate", url: `${site.url}/in` });
      await titled("Sign in");
      await into("user", ...keys("grace-hopper"));
      await into("early", ...keys(SECRETS.word));
      await into("show");
      await into("plain", ...keys(SECRETS.word));
      await titled(`Go ${HIDDEN}`);
      await into("code.firstChild", ...keys(SECRETS.code));
      await into("key", ...keys(SECRETS.key));
      await into("vault", { type: "text", text: SECRETS.vault, secret: true });
      await say({ type: "teach", order: "pause" });
      await until(
        "the pause",
        async () => (await page.evaluate(() => window.view)).teaching.paused,
      );
      await into("again", ...keys(SECRETS.copied), ...chord("a"), ...chord("x"));
      await say({ type: "teach", order: "resume" });
      await teaching("it to go on", ({ paused }) => !paused);
      await into("key", ...chord("a"), ...chord("v"));
      await into("document.getElementById('closed')", ...keys(SECRETS.closed));
      await into("hint");
      await answer({ type: "choose", index: 1 });
      await into("second");
      await answer({ type: "choose", index: 1 });
      for (const key of [3, 0, 2, 1]) await into(`pad.children[${key}]`);
      await viewer.send(await at("/in", "go"));
      await page.getByText(`Welcome ${HIDDEN}`).waitFor();
      await accept();
      await until("the last page", async () => {
        const { url, loading } = (await viewer.heard("toolbar")).at(-1).toolbar;
        return !loading && url === `${site.url}/home/${HIDDEN}/${HIDDEN}`;
      });
    });
    assert.deepEqual(steps.slice(1, -1).map(brief), [
      "navigate | Sign in",
      "type | textbox | User | grace-hopper",
      "type | textbox | Nickname | (scanner)",
      "click | button | Show",
      "type | textbox | Word | (credential)",
      "type | textbox | (credential)",
      "type | textbox | Remark | (scanner)",
      "type | textbox | Motto | (pasted)",
      "type | textbox | Remark | (pasted)",
      "type | generic | (credential)",
      "select | combobox | Hint | (scanner)",
      "select | combobox | 2nd character | (credential)",
      "type | (credential)",
      `click | button | Go ${HIDDEN}`,
      `click | dialog | Welcome ${HIDDEN} | OK`,
    ]);
    assert.deepEqual([steps.at(-1).kind, steps.at(-1).scrubbed], ["wait", true]);
    assert.ok(steps.slice(0, 11).every(({ thumbnail }) => !thumbnail));

    const heard = Buffer.from(JSON.stringify(await page.evaluate(() => window.heard)));
    const sent = Buffer.concat([...tap.sent, heard, Buffer.from(node.process.stderr)]);
    assert.ok(holds(sent, "grace-hopper"));
    for (const secret of Object.values(SECRETS)) {
      const at = sent.indexOf(secret.slice(0, 6));
      assert.equal(at, -1, `sent in ${sent.subarray(Math.max(0, at - 200), at + 80)}`);
      assert.ok(secret.length < 12 || !holds(sent, secret), secret);
    }
  });

  await t.test("a take-over's other steps are sent when it ends", async () => {
    await apply({ type: "navigate", url: `${site.url}/terms` });
    await titled("Terms");
    await apply(...(await at("/terms", "q")), ...keys("refunds"));
    await viewer.send([{ type: "navigate", url: `${site.url}/guarded` }]);
    await answer({ type: "sign-in", username: "ada", password: "open-sesame" });
    await titled("Inside");
    await person.giveBack();
    const { steps } = await until("its capture", () =>
      tap.captures.find((it) => !it.demonstration),
    );
    assert.deepEqual(steps.map(brief), [
      "navigate | Terms",
      "type | searchbox | Search | refunds",
      "navigate",
      "type | dialog | User name | ada",
      "type | dialog | Password | (credential)",
      "click | dialog | Sign in | OK",
      "wait | Inside",
    ]);
  });
});
