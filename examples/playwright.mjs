// Drives the agent's browser so that there is something to watch.
//   node examples/playwright.mjs CDP_URL [PAGE_URL]
import { chromium } from "playwright-core";

const [cdpUrl, pageUrl] = process.argv.slice(2);
if (!cdpUrl) {
  console.error("Pass the CDP address that `deskside up` printed, in quotes.");
  process.exit(2);
}

const browser = await chromium.connectOverCDP(cdpUrl).catch((error) => {
  console.error(`Is Deskside running, and is that its CDP address? ${error.message.split("\n")[0]}`);
  process.exit(1);
});
const [page] = browser.contexts()[0].pages();

if (pageUrl) {
  await page.goto(pageUrl);
} else {
  await page.setContent(`<title>Hello from Playwright</title>
    <textarea style="width:90vw;height:80vh;margin:4vw;font:48px system-ui"></textarea>`);
  await page.getByRole("textbox").pressSequentially("You are watching an agent type.", { delay: 100 });
}
console.log(`The browser shows "${await page.title()}".`);

// This only disconnects: the page stays open for viewers and for the next script.
await browser.close();
