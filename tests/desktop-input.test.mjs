// A person's input on a desktop, and the gate that keeps the agent's programs off it meanwhile.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { upDesktop } from "./support/desktop.mjs";
import { click, serveOpenSite, stroke, watchWithChannel } from "./support/driving.mjs";
import { launchChromium, until } from "./support/index.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";

const CONTROL = 2;
const LOOP = "while :; do xdotool type x; xwd -root -silent | cksum >> shots; done";
/** More different characters than the keyboard has keys to lend. */
const MANY = String.fromCodePoint(...Array.from({ length: 60 }, (_, n) => 0x4e00 + n));
/** Calls Xlib, says so, and stays. */
const XLIB = `import ctypes, os, sys, time
x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = ctypes.c_void_p
d = ctypes.c_void_p(x.XOpenDisplay(None))
root, now = ctypes.c_ulong(x.XDefaultRootWindow(d)), ctypes.c_ulong(0)
eval(sys.argv[1])
x.XSync(d, 0)
print("holding", flush=True)
time.sleep(600)
`;

test("a person drives a desktop, and the agent's programs cannot", async (t) => {
  const desk = await upDesktop(t, { settings: { desktop_apps: ["mousepad note.txt"] } });
  await allow(desk, { access: "terminal" });
  const [agent, chromium] = await Promise.all([mcpAgent(t, desk), launchChromium(t)]);
  const file = (name) => join(desk.data, "agents", desk.agent.id, "files", name);
  const read = (name) => readFile(file(name), "utf8").catch(() => "");
  await writeFile(file("note.txt"), "");
  await writeFile(file("hold.py"), XLIB);
  const site = await serveOpenSite(t, {
    "/form": '<textarea id="field" style="width: 95vw; height: 90vh"></textarea>',
  });
  const [viewer] = await Promise.all([
    watchWithChannel(t, chromium, desk),
    agent.call("browser_navigate", { url: `${site.url}/form` }),
  ]);

  const shortcut = (letter) => stroke(letter, `Key${letter.toUpperCase()}`, { modifiers: CONTROL });
  /** Puts this in place of the editor's text, saves it, and waits for the file to hold just that. */
  async function write(text, ...inputs) {
    if (!inputs.length) inputs = [{ type: "text", text, secret: false }];
    await viewer.apply(...click(0.5, 0.5), ...shortcut("a"), ...inputs, ...shortcut("s"));
    await until("the saved text", async () => {
      assert.equal(await read("note.txt"), text);
      return true;
    });
  }
  async function start(cmd, sign) {
    const text = await agent.call("exec_command", { cmd, yield_ms: 0 });
    const session = Number(/session (\d+)/i.exec(text)[1]);
    if (sign) await agent.call("wait_for_output", { session, pattern: sign, timeout_ms: 30_000 });
    return session;
  }

  await t.test("any text arrives whole in the browser's window", async () => {
    const person = await viewer.takeOver();
    await viewer.apply(...click(0.5, 0.5), { type: "text", text: `Ça ${MANY}`, secret: false });
    await site.has("/form", "field.value", `Ça ${MANY}`);
    await person.giveBack();
  });

  await agent.call("apps", { launch: "mousepad" });

  await t.test("a loop of xdotool and screenshots does nothing and sees nothing", async () => {
    const session = await start(LOOP);
    await until("a screenshot", async () => /^\d+ [1-9]\d{5}/m.test(await read("shots")));
    const person = await viewer.takeOver();
    const shots = await read("shots");
    await agent.refused("PAUSED", "see");
    await agent.refused("PAUSED", "act", { action: "key", key: "x" });
    await agent.refused("PAUSED", "exec_command", { cmd: "xdotool type x" });
    await write("Only mine.");
    assert.equal(await read("shots"), shots);

    await write(`Ça coûte 5 €, ÉTÉ\n\t${MANY} 한글 😀`);
    await write(
      "Zж@",
      ...stroke("Z", "KeyY", { text: "Z", modifiers: 8 }),
      ...stroke("ж", "Semicolon", { text: "ж" }),
      ...stroke("!", "Digit1", { text: "!", modifiers: 8 }),
      ...stroke("Backspace", "Backspace"),
      ...stroke("@", "KeyQ", { text: "@" }),
    );
    assert.equal(await read("shots"), shots);

    await person.giveBack();
    await until("the loop to go on", async () => (await read("shots")).length > shots.length);
    await agent.call("end_session", { session });
  });

  await t.test("what a frozen program holds does not lock the person out", async () => {
    await agent.call("exec_command", { cmd: "xdotool keydown ctrl keydown alt" });
    const bystander = await start("sleep 600");
    const grabs =
      "x.XGrabKeyboard(d, root, 0, 1, 1, now), x.XGrabPointer(d, root, 0, 0, 1, 1, now, now, now)";
    await start(`python3 hold.py '${grabs}'`, "holding");
    await start("python3 hold.py 'x.XGrabServer(d)'", "holding");
    const person = await viewer.takeOver();
    await write("Let in.");

    await viewer.apply(stroke("Control", "ControlLeft", { modifiers: CONTROL })[0]);
    await person.giveBack();
    const sessions = await agent.call("list_sessions");
    assert.match(sessions, new RegExp(`Session ${bystander}\\b.*running`, "i"));
    // With the person's Control still down, this would be a shortcut.
    await agent.call("exec_command", { cmd: "xdotool type o && xdotool key ctrl+s" });
    await until("the agent's letter", async () => (await read("note.txt")) === "Let in.o");
  });

  await t.test("nor does a grab whose program has passed its connection on", async () => {
    const grab = "x.XGrabServer(d), os.fork() and os._exit(0)";
    await start(`python3 hold.py '${grab}'; sleep 600`, "holding");
    await viewer.takeOver();
    await write("Let in again.");
  });
});
