import assert from "node:assert/strict";
import { button, stage } from "./page.mjs";
import { until } from "./wait.mjs";

export const PROMPT = /[$#]$/m;

/** Reads and drives the terminal on one of the product's pages. */
export function terminalOf(page) {
  const terminal = {
    page,
    async text() {
      const rows = await stage(page).locator(".xterm-rows > div").allTextContents();
      return rows.map((row) => row.replaceAll("\u00a0", " ").trimEnd()).join("\n");
    },
    shows: (pattern) =>
      until(`${pattern} in the terminal`, async () => {
        const text = await terminal.text();
        assert.match(text, pattern);
        return text.match(pattern);
      }),
    /** Until the last line is a prompt. A program that is ending may drop what is typed ahead. */
    waits: () => terminal.shows(/[$#]\s*$/),
    async takeOver() {
      await button(page, "Take over").last().click();
      await button(page, "Give back control").waitFor();
    },
    async run(command) {
      await page.keyboard.insertText(command);
      await page.keyboard.press("Enter");
    },
    paste: (text) =>
      page.evaluate((text) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", text);
        document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
      }, text),
    async giveBack() {
      await page.keyboard.press("Control+Shift+Enter");
      await button(page, "Take over").last().waitFor();
    },
  };
  return terminal;
}

/** Opens the agent's terminal in a signed-in context. `prepare` runs in the page before its scripts. */
export async function openTerminal(context, desk, prepare) {
  const page = await context.newPage();
  if (prepare) await page.addInitScript(prepare);
  const url = new URL(desk.agent.watch_url);
  url.searchParams.set("channel", "terminal");
  await page.goto(url.href);
  return terminalOf(page);
}
