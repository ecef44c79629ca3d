// Asks a person to sign in, waits for the hand-back, and carries on.
//   node examples/ask-playwright.mjs CDP_URL AGENT_TOKEN PAGE_URL
import { chromium } from "playwright-core";

const [cdpUrl, token, pageUrl] = process.argv.slice(2);
if (!pageUrl) {
  console.error("Pass the CDP address, the agent's token and a sign-in page.");
  console.error("The token is `agent_token` in the tokens file that `deskside up` names.");
  process.exit(2);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

// The agent's API routes are beside its CDP address.
async function api(route, body) {
  const response = await fetch(new URL(route, cdpUrl.replace(/^ws/, "http")), {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) fail(`Deskside refused "${route}". ${answer.detail}`);
  return answer;
}

const browser = await chromium.connectOverCDP(cdpUrl).catch((error) => {
  fail(`Is Deskside running, and is that its CDP address? ${error.message.split("\n")[0]}`);
});
const [page] = browser.contexts()[0].pages();
await page.goto(pageUrl);

let control = await api("ask", { reason: "Please sign in for me." });
console.log("Waiting for a person to take over and hand back.");
while (control.ask || control.paused) control = await api("control?wait=60");

if (control.ask_dismissed) console.log("Nobody took over.");
else console.log(`Handed back (${control.hand_back.reason}): ${control.hand_back.note ?? "no note"}`);
// The person may have closed the tab.
const title = await page.title().catch(() => null);
console.log(title === null ? "The tab was closed." : `The page is now "${title}".`);
await browser.close();
