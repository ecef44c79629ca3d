// An MCP client drives the agent's browser by snapshots and refs.

import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { barePage } from "./support/bare-page.mjs";
import { browserProcesses, playwrightAgent, serveSite, until, up } from "./support/index.mjs";
import { inRun } from "./support/journal.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { ocr } from "./support/ocr.mjs";

const PASSWORD = "marmalade-otter";
const LOG = `<p id=log></p><script>const say = (text) => (log.textContent += " " + text)</script>`;

const PAGES = {
  "/form": `<title>Order</title><h1>Order</h1>${LOG}
    <form action=/done><label>Name <input name=who value=Ada></label>
    <label>Size <select name=size><option>Small<option value=l>Large</select></label>
    <label><input type=checkbox name=gift style="display:none">Gift</label>
    <input type=date name=day aria-label=Day><input type=number aria-label=Count><button>Next</button></form>
    <div contenteditable aria-label=Notes>One</div><p hidden>Unseen</p>
    <table><tr><th>Item<th>Price<tr><td>Tea<td>3</table>
    <button onmouseover="say('hovered')" onclick="fetch('/slow').then((r) => r.text()).then(say)">Ask</button>
    <div style="height:3000px"></div><script>onscroll = () => say("scrolled")</script>`,
  "/done": "<title>Done</title><h1>Thanks</h1>",
  "/slow": (_, response) => setTimeout(() => response.end("answered"), 200),
  // A busy page takes input before the debugger's commands that are waiting.
  "/busy": `<button onclick="fetch('/slow').then((r) => r.text()).then(say)">Ask</button>${LOG}<script>
    setInterval(() => { for (const end = Date.now() + 30; Date.now() < end; ); })</script>`,
  "/frames": `<title>Frames</title><div id=host></div>${LOG}<iframe title=Near src=/inner></iframe>
    <div style="height:2000px"></div><iframe title=Far style="padding:30px"></iframe><script>
    document.querySelector("[title=Far]").src = "http://localhost:" + location.port + "/inner";
    host.attachShadow({ mode: "open" }).innerHTML = "<button onclick=\\"say('shadowed')\\">Deep</button>";
    </script>`,
  "/inner": `${LOG}<input aria-label=Word><button onclick="say('pressed at ' + location.hostname)">Inner</button>`,
  "/shop": `<title>Shop</title>${LOG}<button id=one onclick="say('one')">One</button>
    <button id=two>Two</button><button id=three>Three</button>
    <button onclick="say('deleted')">Konto löschen</button>
    <form onsubmit="say('paid'); return false"><input aria-label=Amount value=5><button>Pay now</button></form>
    <button onclick="say(confirm('Remove all?'))">Tidy</button>
    <button onclick="say(prompt('Who?'))">Greet</button>
    <a href=/done target=_blank>Receipt</a> <a href=/report.csv>Report</a>
    <input type=file id=file aria-label=Photo onchange="files[0].text().then(say)">
    <button onclick="file.click()">Browse</button>`,
  "/report.csv": (_, response) =>
    response.writeHead(200, { "content-disposition": "attachment" }).end("a,b\n"),
  "/login": `<title>Sign in</title><body style="font:30px sans-serif"><p>Welcome back</p><p id=echo></p>
    <input id=p type=password aria-label=Word style="font:inherit" oninput="echo.textContent = value">
    <input aria-label="Security code" value=48151623>
    <button onclick="p.type = 'text'; alert(p.value)">Show</button>`,
  "/long": Array.from({ length: 2500 }, (_, n) => `<p><a href=/done>Entry ${n}.</a>`).join(""),
};

test("an agent browses by snapshots and refs", async (t) => {
  const [desk, site] = await Promise.all([up(t), serveSite(t, PAGES)]);
  const agent = await mcpAgent(t, desk);
  let seen = "";
  const act = async (tool, args) => {
    seen = await agent.call(`browser_${tool}`, args);
    return seen;
  };
  const refused = (code, tool, args) => agent.refused(code, `browser_${tool}`, args);
  const open = (path) => act("navigate", { url: site.url + path });
  const ref = (name, nth = 0) => {
    const line = seen.split("\n").filter((it) => it.includes(`"${name}"`) && /\[ref=/.test(it))[
      nth
    ];
    assert.ok(line, `No ${name} in ${seen}`);
    return line.match(/\[ref=(\w+)\]/)[1];
  };
  const click = (name, nth) => act("click", { ref: ref(name, nth) });

  await t.test("it fills a form, and each result shows the page", async () => {
    assert.match(await open("/form"), /heading "Order" \[level=1\]/);
    assert.match(seen, /row: "Tea \| 3"/);
    assert.doesNotMatch(seen, /Unseen/);
    assert.match(await act("type", { ref: ref("Name"), text: " L" }), /: "Ada L"/);
    assert.match(await act("type", { ref: ref("Notes"), text: "Two" }), /: "OneTwo"/);
    assert.match(await act("press_key", { key: "Backspace" }), /: "OneTw"/);
    await refused("BAD_ARGUMENTS", "press_key", { key: "Hyper" });
    await refused("BAD_ARGUMENTS", "select_option", { ref: ref("Size"), values: ["Huge"] });
    await act("select_option", { ref: ref("Size"), values: ["Large"] });
    assert.match(await click("Gift"), /checkbox "Gift" \[checked\]/);
    await act("type", { ref: ref("Day"), text: "2030-01-02" });
    await refused("BAD_ARGUMENTS", "type", { ref: ref("Count"), text: "abc" });
    assert.match(await act("type", { ref: ref("Count"), text: "12" }), /"Count".*12/);
    assert.match(await act("hover", { ref: ref("Ask") }), /hovered/);
    assert.match(await click("Ask"), /answered/);
    await act("scroll", { direction: "down" });
    await act("wait_for", { text: "scrolled" });
    await act("type", { ref: ref("Name"), text: "Bo", replace: true, submit: true });
    assert.match(seen, /Navigated to \S+\/done\?who=Bo&size=l&gift=on&day=2030-01-02\n.*Thanks/s);
    assert.match(await act("navigate_back"), /heading "Order"/);
    await refused("TIMEOUT", "wait_for", { text: "Never", seconds: 0 });
    for (const url of ["javascript:1", `file://${desk.agent.files}`, "nonsense"]) {
      await refused("BAD_ARGUMENTS", "navigate", { url });
    }
  });

  await t.test("a click on a busy page still waits for the request that it sets off", async () => {
    await open("/busy");
    for (let clicks = 1; clicks <= 3; clicks++) {
      assert.equal((await click("Ask")).match(/answered/g)?.length, clicks);
    }
  });

  await t.test("refs reach into shadow roots and frames of any origin", async () => {
    await open("/frames");
    assert.match(await click("Deep"), /shadowed/);
    assert.match(await click("Inner", 0), /pressed at 127/);
    await click("Inner", 1);
    await act("wait_for", { text: "pressed at localhost" });
    assert.match(await act("type", { ref: ref("Word", 1), text: "far" }), /"Far".*: "far"/s);
  });

  await t.test("a long snapshot comes in parts, whose refs all work", async () => {
    assert.match(await open("/long"), /Part 1 of 3\. browser_snapshot \{"part":2\}/);
    await act("snapshot", { part: 3 });
    assert.match(await click("Entry 2499."), /Thanks/);
  });

  await t.test("dialogs, tabs, downloads and uploads", async () => {
    await open("/shop");
    assert.match(await click("Greet"), /prompt dialog is open: "Who\?"/);
    await refused("DIALOG_OPEN", "snapshot");
    await refused("DIALOG_OPEN", "press_key", { key: "a" });
    assert.match(await act("handle_dialog", { accept: true, text: "Grace" }), /"Grace"/);
    assert.match(await click("Receipt"), /new tab opened.*1: .*\[current\].*Thanks/s);
    assert.match(await act("tabs", { action: "select", index: 0 }), /"Shop"/);
    assert.doesNotMatch(await act("tabs", { action: "close", index: 1 }), /\n 1: /);
    assert.match(await act("tabs", { action: "new", url: `${site.url}/done` }), /Thanks/);
    await act("tabs", { action: "close" });
    for (const name of ["report.csv", "report (1).csv"]) {
      assert.ok((await click("Report")).includes(`file root: downloads/${name}\n`), seen);
      assert.equal(await readFile(join(desk.agent.files, "downloads", name), "utf8"), "a,b\n");
    }
    await allow(desk, { access: "read" });
    await mkdir(join(desk.agent.files, "in"));
    await writeFile(join(desk.agent.files, "in/note.txt"), "uploaded");
    await refused("OUTSIDE_ROOT", "file_upload", { ref: ref("Photo"), paths: ["../note.txt"] });
    await refused("NOT_FOUND", "file_upload", { ref: ref("Photo"), paths: ["note.txt"] });
    await act("file_upload", { ref: ref("Photo"), paths: ["in/note.txt"] });
    await act("wait_for", { text: "uploaded" });
    await act("file_upload", { ref: ref("Browse"), paths: ["downloads/report.csv"] });
    await act("wait_for", { text: "a,b" });
  });

  await t.test("a class that needs approval is told from the target", async () => {
    await allow(desk, { needs_approval: ["delete", "purchase", "overwrite"] });
    await open("/shop");
    const unarmed = (...call) => refused("CLASS_UNARMED", ...call);
    assert.match(await unarmed("type", { ref: ref("Amount"), text: "\n" }), /purchase/);
    await refused("NOT_ALLOWED", "press_key", { key: "Control+v" });
    assert.match(await unarmed("click", { ref: ref("Konto löschen"), intent: "Look" }), /delete/);
    assert.match(
      await unarmed("type", { ref: ref("Amount"), text: "0", submit: true }),
      /purchase/,
    );
    assert.match(
      await unarmed("type", { ref: ref("Amount"), text: "", replace: true }),
      /overwrite/,
    );
    await click("Amount");
    await unarmed("press_key", { key: "Enter" });
    await act("press_key", { key: "Control+a" });
    await unarmed("press_key", { key: "Backspace" });
    await click("Tidy");
    await unarmed("handle_dialog", { accept: true });
    assert.match(await act("handle_dialog", { accept: false }), /"false".*: "5"/s);
    await allow(desk, { needs_approval: [] });
    assert.match(await click("Konto löschen"), /"false deleted"/);
  });

  await t.test("an action is refused when the page is not as the agent saw it", async (t) => {
    await open("/shop");
    const old = ref("One");
    await act("snapshot");
    await refused("FRAME_STALE", "click", { ref: old });
    await refused("FRAME_STALE", "press_key", { key: "a", observation: old.split("e")[0] });
    const { page } = await playwrightAgent(t, desk);
    await page.evaluate(() => {
      document.querySelector("#two").remove();
      document.querySelector("#three").textContent = "Four";
      document.body.insertAdjacentHTML("beforeend", '<div style="position:fixed;inset:0"></div>');
    });
    await refused("ELEMENT_GONE", "click", { ref: ref("Two") });
    assert.match(await refused("ELEMENT_MISMATCH", "click", { ref: ref("Three") }), /“Four”/);
    assert.match(await refused("ELEMENT_MISMATCH", "click", { ref: ref("One") }), /covered/);
    assert.equal(await page.textContent("#log"), "");
    await page.reload();
    await refused("FRAME_STALE", "click", { ref: ref("One") });

    await act("snapshot");
    const person = await barePage(desk);
    await person.take();
    await refused("PAUSED", "snapshot");
    person.say({ type: "give-back" });
    await until("the hand-back", () => person.view().control.mode.type === "free");
    await refused("PERSON_ACTED", "click", { ref: ref("One") });
    await act("snapshot");
    assert.match(await click("One"), /"one"/);
    await person.close();
  });

  await t.test("no result holds a credential, even where the page repeats it", async () => {
    const results = [await open("/login"), await act("type", { ref: ref("Word"), text: PASSWORD })];
    results.push(await click("Show"), await act("handle_dialog", { accept: true }));
    assert.match(seen, /textbox "Word".*: hidden-by-deskside/);
    await click("Word");
    await refused("NOT_ALLOWED", "press_key", { key: "Control+c" });
    await refused("TIMEOUT", "wait_for", { text: PASSWORD.slice(0, 5), seconds: 0 });
    const [image] = (await agent.attempt("browser_take_screenshot")).content;
    results.push(await ocr(Buffer.from(image.data, "base64")));
    assert.match(results.at(-1), /Welcome back/);
    assert.doesNotMatch(results.join() + desk.process.stderr, /marmalade|4815/);
  });

  await t.test("a replay finds its targets again in shadow roots and frames", async () => {
    const run = await inRun(desk, async () => {
      await open("/frames");
      await click("Deep");
      await act("type", { ref: ref("Word", 1), text: "far" });
      await act("press_key", { key: "Backspace" });
    });
    const script = await desk.api(`runs/${run}/script`, { json: { name: "Frames" } });
    const { run_id } = await desk.api(`scripts/${script.id}/replays`, { json: {} });
    const replay = () => desk.api(`runs/${run_id}/replay`);
    await until("the replay's end", async () => (await replay()).state !== "running");
    assert.equal((await replay()).stop, null);
    assert.match(await act("snapshot"), /shadowed.*"Far".*: "fa"/s);
  });

  await t.test("a saved PIN is hidden in the page's words, and leaves the rest whole", async () => {
    await allow(desk, { raw_cdp: false });
    const json = { name: "Till", origin: site.url, password: "1234" };
    await desk.api(`agents/${desk.agent.id}/logins`, { json });
    await open("/login");
    await agent.call("vault_fill", { name: "Till", field: "password", ref: ref("Word") });
    await open("/long");
    assert.match(
      await act("snapshot", { part: 2 }),
      /"Entry 1233\.".*\n.*"Entry [^1].*\n.*"Entry 1235/,
    );
  });

  await t.test("the tools outlive the browser", async () => {
    await open("/login");
    const { pid } = browserProcesses(desk).find(({ type }) => type === "browser");
    process.kill(pid, "SIGKILL");
    await until("a new browser", async () => {
      const { text } = await agent.attempt("browser_click", { ref: ref("Word") });
      const restarts = (await desk.metrics()).sum("deskside_screen_restarts_total", {
        what: "browser",
      });
      return restarts === 1 && text.startsWith("FRAME_STALE");
    });
    assert.match(await open("/done"), /Thanks/);
  });
});
