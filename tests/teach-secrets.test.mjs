// Secrets of every kind are typed during a demonstration, and then looked for everywhere.

import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { serveOpenSite, watchWithChannel } from "./support/driving.mjs";
import { addAgent, asAgent, enrolNode, serve } from "./support/fleet.mjs";
import { launchChromium, serveSite, until } from "./support/index.mjs";
import { tapNode } from "./support/node-tap.mjs";
import { download, ocr, readVideo } from "./support/ocr.mjs";
import { button } from "./support/page.mjs";
import { holds } from "./support/tap.mjs";
import { demonstrate } from "./support/teach-page.mjs";

const base64url = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const fullWidth = (text) =>
  text.replace(/./g, (c) => String.fromCharCode(c.charCodeAt(0) + 0xfee0));

/** By the id of the field that each is typed into. The last ones go into fields that look harmless. */
const TYPED = {
  password: "walrusmarmalade",
  shown: "otterlighthouse",
  otp: "739184",
  german: "dachskompass",
  shadowed: "heronsaddlebag",
  framed: "bisonumbrella",
  key: ["AKIA", "TZHEXNPRAHETNXZA"].join(""),
  jwt: `${base64url({ alg: "HS256" })}.${base64url({ sub: "marten" })}.c2lnbmVkIGJ5IG5vYm9keQ`,
  card: "4539148803436467",
  link: "https://me:lynxteakettle@files.example/a",
};
const WIDE = ["ghp", "aR7tEhNxZ3eTaHr9NeXz4ThAeRn7ZxEtHa3N"].join("_");
const KEY_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQCtapirharmonica";
const PRIVATE_KEY = `-----BEGIN ${"PRIVATE"} KEY-----\n${KEY_BODY}`;
const [PASTED, IN_ADDRESS] = ["gibbonsnowshoe", "ferretbanister"];
const SECRETS = [
  ...Object.values({ ...TYPED, link: "lynxteakettle" }),
  ...[WIDE, fullWidth(WIDE), KEY_BODY, PASTED, IN_ADDRESS],
];
const CONTROL = "Northwind";

const STYLE = `<style>body, input, textarea, button { font: 26px sans-serif }
  input, textarea { width: 400px } iframe { width: 600px; height: 60px; border: 0 }</style>`;
const field = (id, label, more = "") =>
  `<label style="display:inline-block">${label} <input id="${id}" name="${id}" ${more}></label>`;
const form = (other) => `${STYLE}<title>Sign in</title><form action="/done" method="post">
  ${field("company", "Company")} ${field("password", "Password", 'type="password"')}
  ${field("shown", "Phrase", 'type="password" oninput="this.type = \'text\'"')}
  ${field("otp", "Number", 'autocomplete="one-time-code"')} ${field("german", "Kennwort")}
  ${field("key", "Note")} ${field("jwt", "Remark")} ${field("card", "Order")}
  ${field("link", "Source")} ${field("wide", "Label")} ${field("pasted", "Extra")}
  <textarea id="essay" name="essay" aria-label="Essay"></textarea><p id="host"></p>
  <iframe id="frame" src="${other}/frame"></iframe><button id="go">Continue</button></form>
  <script>host.attachShadow({ mode: "open" }).innerHTML = 'PIN <input aria-label="PIN">'</script>`;

/** A careless application, which repeats what it was sent in its text, its title and its addresses. */
const ECHO = `${STYLE}<title>Hello ${TYPED.password}</title>
  <h1><a id="next" href="/bye/${TYPED.german}?code=${TYPED.otp}">${CONTROL} ${TYPED.shown}</a></h1>
  <h1>${CONTROL}</h1>${SECRETS.filter((it) => it !== KEY_BODY).join("<br>")}
  <button id="mark">Thank ${CONTROL}</button>`;

/** As text, percent-encoded, in hexadecimal, UTF-16 or base64, whole or by its first 12 letters. */
function found(bytes, secret) {
  const start = secret.startsWith("eyJ") ? secret.slice(-22) : secret.slice(0, 12);
  const hex = Buffer.from(start).toString("hex");
  const spellings = [start, encodeURIComponent(start), hex, Buffer.from(start, "utf16le")];
  // Six digits turn up in any timestamp or id.
  if (/^\d{6}$/.test(secret)) return RegExp(`(?<![\\da-f])${secret}(?![\\da-f])`).test(bytes);
  return holds(bytes, secret) || spellings.some((spelling) => bytes.includes(spelling));
}

async function filesUnder(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((it) => it.isFile()).map((it) => join(it.parentPath, it.name));
  return Buffer.concat(await Promise.all(paths.map((path) => readFile(path))));
}

test("no planted secret is in anything that is kept or sent, and a plain value is", async (t) => {
  const asked = [];
  const model = await serveSite(t, {
    async "/v1/chat/completions"(request, response) {
      asked.push(await json(request));
      const message = { content: asked.at(-1).messages.at(-1).content };
      response.end(JSON.stringify({ choices: [{ message }] }));
    },
  });
  const other = await serveOpenSite(t, {
    "/frame": `${STYLE}${field("framed", "Secret", 'style="width:300px"')}`,
  });
  const site = await serveOpenSite(t, {
    "/": form(other.other),
    "/done": ECHO,
    [`/bye/${TYPED.german}`]: `${STYLE}<h1>Goodbye</h1>`,
  });
  const settings = { model_url: model.url, model_name: "scripted", log_level: "debug" };
  const server = await serve(t, { settings });
  const tap = await tapNode(t, server);
  const node = await enrolNode(t, server, { url: tap.url, settings: { log_level: "debug" } });
  const desk = asAgent(server, await addAgent(server, { name: "Ops", node_id: node.id }));
  const viewer = await watchWithChannel(t, await launchChromium(t), desk);
  const { page } = viewer;
  const person = await demonstrate(viewer, desk, "Sign in to the supplier portal");
  const click = async (element, path = "/") => person.click(...(await site.middle(path, element)));
  const byId = (id) => `document.getElementById("${id}")`;
  const type = async (element, text) => {
    await click(element);
    await page.keyboard.type(text);
    await site.has("/", `${element}.value`, text);
  };
  const [recording] = await until("a recording", async () => {
    const { items } = await desk.api("recordings");
    return items.length > 0 && items;
  });
  /** Waits until the recording has gone on past what the page shows now. */
  const recorded = async () => {
    const length = async () => (await desk.api(`recordings/${recording.id}`)).duration_ms;
    const needed = Date.now() - Date.parse(recording.started_at) + 2000;
    await until("the recording to go on", async () => (await length()) > needed);
  };

  const address = page.getByRole("textbox", { name: "Address" });
  await address.fill(`${site.url}/?access_token=${IN_ADDRESS}`);
  await address.press("Enter");
  await other.has("/frame", "document.readyState", "complete");
  await type(byId("company"), CONTROL);
  const { shadowed, framed, ...plain } = TYPED;
  for (const [id, text] of Object.entries(plain)) await type(byId(id), text);
  await type("host.shadowRoot.querySelector('input')", shadowed);
  await type(byId("essay"), PRIVATE_KEY);
  await click(byId("wide"));
  await viewer.apply({ type: "text", text: fullWidth(WIDE), secret: false });
  await click(byId("frame"));
  await other.has("/frame", "document.activeElement.id", "framed");
  await page.keyboard.type(framed);
  await other.has("/frame", "framed.value", framed);
  await click(byId("pasted"));
  await button(page, "Type text…").click();
  await page.getByLabel("Text", { exact: true }).fill(PASTED);
  await button(page, "Type").click();
  await site.has("/", "pasted.value", PASTED);
  await recorded();
  await click(byId("go"));
  await site.has("/done", "document.readyState", "complete");
  await recorded();
  await click(byId("mark"), "/done");
  await recorded();
  await click(byId("next"), "/done");
  await site.has(`/bye/${TYPED.german}`, "document.readyState", "complete");
  const demonstration = await person.finish();
  await desk.api(`decisions/${demonstration.decision_id}/approve`, { json: {} });
  await person.giveBack();
  const heard = await page.evaluate(() => JSON.stringify(window.heard));
  await desk.api(`sessions/${demonstration.session_id}`, { method: "DELETE" });
  await until("the recording's end", async () => {
    return (await desk.api(`recordings/${recording.id}`)).state === "saved";
  });
  assert.ok(demonstration.draft.secrets.length >= 12, JSON.stringify(demonstration.draft.secrets));

  const thumbnails = [];
  for (const [n, { thumbnail }] of demonstration.steps.entries()) {
    if (!thumbnail) continue;
    const picture = await desk.fetch(`/api/v1/demonstrations/${demonstration.id}/thumbnails/${n}`);
    thumbnails.push(await ocr(Buffer.from(await picture.arrayBuffer())));
  }
  const frames = await readVideo(t, await download(t, desk, recording.id));
  const squeezed = (texts) => texts.map((text) => text.replaceAll(" ", "")).join("\n");
  const withControl = {
    "the server's folder": await filesUnder(server.data),
    "what the node sent": Buffer.concat(tap.sent),
    "the model's requests": JSON.stringify(asked),
    "the recording": squeezed(frames),
    "the thumbnails": squeezed(thumbnails),
  };
  const others = {
    "the data channel": heard,
    "the logs": server.process.stderr + node.process.stderr,
    "the audit trail": JSON.stringify(await desk.api("audit?limit=1000")),
    "the metrics": await (await desk.fetch("/metrics")).text(),
  };
  const leaks = Object.entries({ ...withControl, ...others }).flatMap(([place, held]) =>
    SECRETS.filter((secret) => found(Buffer.from(held), secret)).map((it) => `${it} in ${place}`),
  );
  assert.deepEqual(leaks, []);
  for (const [place, held] of Object.entries(withControl)) {
    assert.ok(found(Buffer.from(held), CONTROL), `the search finds nothing in ${place}`);
  }
});
