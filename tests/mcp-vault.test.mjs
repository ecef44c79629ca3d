// An agent signs in with a saved login, and nothing shows the values.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { serveSite, until, up } from "./support/index.mjs";
import { frameOf, inRun, refOf } from "./support/journal.mjs";
import { allow, mcpAgent } from "./support/mcp.mjs";
import { ocr } from "./support/ocr.mjs";

const VALUES = {
  username: "marmalade",
  password: "tangerine-walrus",
  totp: "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ",
};

/** Its button shows the password as plain text, as many sites' do. */
const FORM = `<!doctype html><title>Sign in</title><style>body, input { font: 28px sans-serif }</style>
<h1>Supplier portal</h1><form method="post" action="/session">
<p><label>Account <input name="username"></label>
<p><label>Password <input name="password" type="password"></label>
<button type="button" onclick="form.password.type = 'text'">Reveal</button>
<p><label>Code <input name="code" autocomplete="one-time-code"></label>
<p><button>Enter</button></form>`;

function codeAt(milliseconds) {
  const counter = Buffer.alloc(8);
  counter.writeBigUInt64BE(BigInt(Math.floor(milliseconds / 30_000)));
  const tag = createHmac("sha1", "12345678901234567890").update(counter).digest();
  return String((tag.readUInt32BE(tag[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

test("a saved login is typed into its own origin alone, and shown nowhere", async (t) => {
  const desk = await up(t, { settings: { log_level: "debug" } });
  const [posts, said] = [[], []];
  const routes = {
    "/": FORM,
    "/framed": (request, response) => {
      const inner = new URL(request.url, "http://site").searchParams.get("in");
      response.setHeader("content-type", "text/html");
      response.end(`<iframe src="${inner}" width="900" height="600"></iframe>`);
    },
    "/session": async (request, response) => {
      posts.push(Object.fromEntries(new URLSearchParams(await text(request))));
      response.writeHead(200, { "content-type": "text/html" }).end("<h1>Welcome</h1>");
    },
  };
  const [portal, other] = [await serveSite(t, routes), await serveSite(t, routes)];
  const [agent, logins] = [await mcpAgent(t, desk), `agents/${desk.agent.id}/logins`];
  const heard = async (answer) => said[said.push(await answer) - 1];
  const look = async (name) =>
    refOf(await heard(agent.call("browser_wait_for", { text: name })), name);
  const fill = async (field, name) => [
    "vault_fill",
    { name: "Portal", field, ref: await look(name) },
  ];
  const click = async (name) => heard(agent.call("browser_click", { ref: await look(name) }));
  const json = { name: "Portal", origin: `${portal.url}/sign-in?next=1`, ...VALUES };
  const login = await desk.api(logins, { json });
  const change = (json) => desk.fetch(`/api/v1/logins/${login.id}`, { method: "PATCH", json });

  await t.test("bad input is refused, and a new origin needs the values again", async () => {
    for (const [bad, words] of [
      [{}, /Another login has that name/],
      [{ name: "B", origin: "portal.example" }, /origin must be/],
      [{ name: "B", totp: VALUES.password.slice(0, 9) }, /not a seed/],
      [{ name: "B", username: "", password: "", totp: "" }, /Give a username/],
    ]) {
      const answer = await desk.fetch(`/api/v1/${logins}`, { json: { ...json, ...bad } });
      assert.match(await heard(answer.text()), words);
    }
    assert.match(await (await change({ origin: other.url })).text(), /Give them again/);
    assert.equal((await change({ name: "Portal", origin: portal.url })).status, 200);
    const [{ origin, fields }] = (await desk.api(logins)).items;
    assert.deepEqual([origin, fields], [portal.url, ["username", "password", "code"]]);
  });

  await t.test("it is withheld from an agent with raw CDP", async () => {
    await agent.refused("NOT_ALLOWED", "vault_list");
    await allow(desk, { raw_cdp: false, access: "files" });
    const listed = await agent.call("vault_list");
    assert.equal(listed, `"Portal" for ${portal.url}: username, password, code`);
    await agent.refused("NOT_FOUND", "vault_fill", { name: "Bank", field: "code", ref: "s1e1" });
  });

  await t.test("a look-alike origin and a foreign frame are refused", async () => {
    for (const url of [
      other.url,
      portal.url.replace("127.0.0.1", "localhost"),
      `${portal.url}/framed?in=${other.url}`,
      `${other.url}/framed?in=${portal.url}`,
    ]) {
      await agent.call("browser_navigate", { url });
      await heard(agent.refused("ORIGIN_MISMATCH", ...(await fill("password", "Password"))));
    }
    await click("Enter");
    assert.deepEqual(await until("the form", () => posts.pop()), {
      username: "",
      password: "",
      code: "",
    });
  });

  await t.test("its own origin gets all three values, and again in a replay", async () => {
    const signedIn = async (since) => {
      const { code, ...rest } = await until("the form", () => posts.pop());
      assert.deepEqual(rest, { username: VALUES.username, password: VALUES.password });
      const windows = [Date.now(), Date.now() - 30_000, since].filter((time) => time >= since);
      assert.ok(windows.map(codeAt).includes(code));
    };
    const began = Date.now();
    const run = await inRun(desk, async () => {
      await agent.call("browser_navigate", { url: portal.url });
      assert.ok((await agent.attempt(...(await fill("password", "Account")))).isError);
      await heard(agent.call(...(await fill("username", "Account"))));
      await heard(agent.call(...(await fill("password", "Password"))));
      await click("Reveal");
      await heard(agent.call(...(await fill("code", "Code"))));
      await click("Enter");
    });
    await signedIn(began);
    const script = await desk.api(`runs/${run}/script`, { json: { name: "Sign in" } });
    const again = Date.now();
    const { run_id } = await desk.api(`scripts/${script.id}/replays`, { json: {} });
    const replay = () => desk.api(`runs/${run_id}/replay`);
    await until("the replay's end", async () => (await replay()).state !== "running");
    assert.equal((await replay()).stop, null);
    await signedIn(again);
    assert.ok((await desk.api(logins)).items[0].used_at);

    const rows = (await desk.api(`runs/${run}/journal`)).items;
    const revealed = rows.findIndex(({ act }) => act.target?.name === "Reveal");
    for (const [row, moment] of [
      [rows[revealed], "after"],
      [rows[revealed + 1], "after"],
    ]) {
      assert.match(await heard(ocr(await frameOf(desk, row, moment))), /Supplier portal/);
    }
  });

  await t.test("no value is in a result, a frame, the database or the log", async () => {
    for (const path of [logins, "audit", `agents/${desk.agent.id}/journal`]) {
      said.push(JSON.stringify(await desk.api(path)));
    }
    const kinds = (await desk.api("audit")).items.map(({ kind }) => kind);
    assert.ok(kinds.includes("login.saved") && kinds.includes("login.changed"));
    for (const name of await readdir(desk.data)) {
      if (name.startsWith("deskside.db"))
        said.push(await readFile(join(desk.data, name), "latin1"));
    }
    said.push(desk.process.stderr);
    for (const secret of ["marmalade", "tangerine", "walrus", VALUES.totp]) {
      assert.equal(said.find((it) => it.includes(secret))?.slice(0, 1000), undefined, secret);
    }
    assert.equal((await stat(join(desk.data, "vault.key"))).mode & 0o777, 0o600);
  });

  await t.test("with another key it cannot be opened, and the agent is told why", async () => {
    await desk.process.stop();
    const next = await up(t, { data: desk.data, settings: { vault_key: "ab".repeat(32) } });
    const args = { name: "Portal", field: "password", ref: "s1e1" };
    const refusal = await (await mcpAgent(t, next)).refused("UNAVAILABLE", "vault_fill", args);
    assert.match(refusal, /Restore the key/);
  });
});
