// Asks a person to sign in, waits for the hand-back, and carries on.
//   node examples/ask-playwright.mjs CDP_URL AGENT_TOKEN PAGE_URL
import { chromium } from "playwright-core";

const [cdpUrl, token, pageUrl] = process.argv.slice(2);
if (!pageUrl) {
  console.error("Pass the CDP address, the agent's token and a sign-in page.");
  process.exit(2);
}

// The agent's API routes are beside its CDP address.
async function api(route, body) {
  const response = await fetch(new URL(route, cdpUrl.replace(/^ws/, "http")), {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

const browser = await chromium.connectOverCDP(cdpUrl);
const [page] = browser.contexts()[0].pages();
await page.goto(pageUrl);

let control = await api("ask", { reason: "Please sign in for me." });
console.log("Waiting for a person to take over and hand back.");
while (control.ask || control.paused) control = await api("control?wait=60");

if (control.ask_dismissed) console.log("Nobody took over.");
else console.log(`Handed back (${control.hand_back.reason}): ${control.hand_back.note ?? "no note"}`);
console.log(`The page is now "${await page.title()}".`);
await browser.close();
