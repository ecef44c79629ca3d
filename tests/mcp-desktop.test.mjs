// An MCP client works a real GTK editor on its desktop, and a person takes over in between.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { takeOver } from "./support/control.mjs";
import { desktopProcess, upDesktop } from "./support/desktop.mjs";
import { launch, launchChromium, serveSite, signIn, until, watch } from "./support/index.mjs";
import { frameOf, inRun, refOf } from "./support/journal.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { PATIENCE_MS } from "./support/wait.mjs";

const FORM = `<!doctype html><title>Form</title><body style="margin: 0">
<textarea style="width: 100vw; height: 95vh" aria-label="Note"
  onclick="fetch('/did?clicked')" oninput="fetch('/did?' + value)">old</textarea>`;
/** Says whether a program holds X's primary selection. */
const SELECTION = `import ctypes
x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = ctypes.c_void_p
print("owned" if x.XGetSelectionOwner(ctypes.c_void_p(x.XOpenDisplay(None)), ctypes.c_ulong(1)) else "free")`;
const TOOLS = ["see", "act", "apps"];

/** The ref of the first field, which is in the front window. */
const field = (seen) => seen.match(/^ +text .*\[ref=(\w+)\]/m)[1];

test("an agent sees and works its desktop", async (t) => {
  const [desk, chromium, did] = [...(await Promise.all([upDesktop(t), launchChromium(t)])), []];
  const agent = await mcpAgent(t, desk);
  const see = async (wait_for) => {
    const seconds = Math.min(50, PATIENCE_MS / 1000);
    const { isError, text } = await agent.attempt("see", { wait_for, seconds });
    if (isError) assert.fail(`${wait_for}: ${text}\n${await agent.call("see")}`);
    return text;
  };
  const act = (action, more) => agent.call("act", { action, ...more });
  const refused = (code, action, more) => agent.refused(code, "act", { action, ...more });
  const key = (key) => act("key", { key });
  const own = `agents/${desk.agent.id}`;
  const letter = join(desk.data, own, "files", "letter.txt");
  const holds = (text) =>
    until("the saved file", async () => {
      assert.equal((await readFile(letter, "utf8")).trimEnd(), text);
      return true;
    });
  const scripts = async (...args) => {
    const run = launch(t, ["scripts", ...args, "--data", desk.data]);
    await run.exit();
    return run.stdout + run.stderr;
  };

  await t.test("a window with no tree is worked by its pixels, while they hold", async () => {
    const { url } = await serveSite(t, {
      "/": FORM,
      "/dark": "<title>Dark</title><body bgcolor=black>",
      "/did": (request, response) => response.end(String(did.push(request.url.split("?")[1]))),
    });
    const middle = { x: 640, y: 400 };
    const tried = (action) => agent.attempt("act", { action, ...middle });
    assert.match(await refused("FRAME_STALE", "click", middle), /not seen this desktop/);
    // A window is painted some time after its page has loaded.
    await until("a point that has changed to be refused", async () => {
      await agent.call("browser_navigate", { url: `${url}/dark` });
      await see("Dark - ");
      await agent.call("browser_navigate", { url });
      return /^FRAME_STALE: The picture has changed/.test((await tried("hover")).text);
    });
    const { text, content } = await agent.attempt("see", { wait_for: "Form - " });
    assert.match(text, /\[front\] \[no tree\]/);
    assert.equal(content[1].mimeType, "image/jpeg");
    await refused("BAD_ARGUMENTS", "click", { ...middle, text: "a" });
    await until("a steady picture", async () => (await see()) && !(await tried("click")).isError);
    await refused("BAD_ARGUMENTS", "click", { x: 5000, y: 1 });
    await until("the click", () => did.includes("clicked"));
    await key("Control+a");
    await until("the browser to announce its selection", async () =>
      /owned/.test(await agent.call("exec_command", { cmd: `python3 -c '${SELECTION}'` })),
    );
    await act("type", { text: "-walrus" });
    await until("the typing to add", () => did.includes("old-walrus"));
    assert.doesNotMatch(JSON.stringify(await desk.api(`${own}/journal`)), /walrus/);
  });

  await t.test("it types and saves, a person adds to that, and the file has both", async () => {
    assert.match(await agent.refused("NOT_FOUND", "apps", { launch: "sh" }), /^mousepad$/m);
    await agent.call("apps", { launch: "mousepad" });
    await act("type", { ref: field(await see("text [focused]")), text: "Dear Zoë,\n" });
    await key("Control+s");
    await act("type", { ref: field(await see('text "Name:"')), text: "letter.txt" });
    await act("click", { ref: refOf(await see(': "letter.txt"'), "Save") });
    await holds("Dear Zoë,");
    await see("text [focused]");

    const person = await takeOver(await watch(await signIn(t, chromium, desk), desk));
    for (const tool of TOOLS) await agent.refused("PAUSED", tool);
    await person.click(0.5, 0.6);
    await person.keyboard.type("café ");
    await person.keyboard.insertText("日本語");
    await person.keyboard.type(".");
    await person.giveBack();
    await person.page.close();
    await refused("PERSON_ACTED", "key", { key: "Control+s" });
    await see("日本語.");
    await key("Control+s");
    await holds("Dear Zoë,\ncafé 日本語.");
  });

  await t.test("typing adds, and what would lose text waits for an approval", async () => {
    await allow(desk, { needs_approval: ["overwrite", "delete"] });
    const stale = field(await see());
    await key("Control+a");
    await refused("FRAME_STALE", "type", { ref: stale, text: "x" });
    await refused("CLASS_UNARMED", "key", { key: "x" });
    await refused("CLASS_UNARMED", "type", { text: "x", replace: true });
    await act("type", { ref: field(await see()), text: " Bye" });
    const seen = await see("日本語. Bye");
    assert.match(seen, /"Dear Zoë,/);

    await act("close", { ref: seen.match(/\[front\] \[ref=(\w+)\]/)[1] });
    const asking = await see("Don't Save");
    assert.match(
      await refused("CLASS_UNARMED", "click", { ref: refOf(asking, "Don't Save") }),
      /`delete`/,
    );
    await refused("CLASS_UNARMED", "key", { key: "Alt+d" });
    const [, width, height, x, y] = asking.match(/\[(\d+)x(\d+) at (\d+),(\d+)\]/).map(Number);
    const onButton = { x: x + (width >> 1), y: y + height - 20 };
    await refused("CLASS_UNARMED", "click", onButton);
    await act("click", { ref: refOf(asking, "Cancel") });
    await allow(desk, { needs_approval: [] });
  });

  await t.test("a Run is journalled with its frames, and replayed by its targets", async () => {
    const run = await inRun(desk, async () => {
      await act("type", { ref: field(await see("text [focused]")), text: "!", intent: "End it" });
      await act("click", { ref: refOf(await see("Bye!"), "File") });
      await act("click", { ref: refOf(await see('menu item "Save"'), "Save") });
    });
    await holds("Dear Zoë,\ncafé 日本語. Bye!");
    const rows = (await desk.api(`runs/${run}/journal`)).items;
    assert.deepEqual(
      rows.map(({ act, intent }) => [act.summary, intent]),
      [
        ["Type into text", "End it"],
        ["Click menu “File”", null],
        ["Click menu item “Save”", null],
      ],
    );
    assert.notDeepEqual(
      await frameOf(desk, rows[1], "before"),
      await frameOf(desk, rows[1], "after"),
    );
    await scripts("save", run, "End");
    await see("text [focused]");
    await act("type", { text: "?" });
    assert.match(await scripts("replay", "Agent", "End"), /did 3 of 3 steps/);
    await holds("Dear Zoë,\ncafé 日本語. Bye!?!");
  });

  await t.test("a program that has crashed is reported, and its refs are gone", async () => {
    const ref = field(await see());
    process.kill(desktopProcess(desk, "mousepad").pid, "SIGKILL");
    await until("the report", async () => /^mousepad: mousepad /.test(await agent.call("apps")));
    await refused("ELEMENT_GONE", "click", { ref });
    assert.match(await see(), /^\[mousepad .* See apps\.\]$/m);
  });

  await t.test("they take a shell's access and every switch, and withhold the vault", async () => {
    const offered = async (expected) => {
      const listed = await agent.tools();
      for (const tool of TOOLS) {
        assert.equal(listed.includes(tool), expected);
        await agent.refused(expected ? "BAD_ARGUMENTS" : "NOT_ALLOWED", tool, { unknown: 1 });
      }
    };
    assert.equal((await allow(desk, { raw_cdp: false })).vault_withheld, "desktop");
    await agent.refused("NOT_ALLOWED", "vault_list");
    await offered(true);
    const turn = (json) => desk.api(`nodes/${desk.node.id}/switches`, { method: "PATCH", json });
    for (const part of ["browser", "files", "terminal"]) {
      await turn({ [part]: false });
      await offered(false);
      await turn({ [part]: true });
    }
    assert.equal((await allow(desk, { access: "files" })).vault_withheld, null);
    await offered(false);
  });
});
