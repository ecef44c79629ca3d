import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";

const SCREENSHOTS = process.env.DESKSIDE_TEST_SCREENSHOTS;

/**
 * Checks a state of the page with axe-core, in light and dark, and that it needs no sideways
 * scrolling. With DESKSIDE_TEST_SCREENSHOTS, it leaves a picture of each in that folder.
 */
export async function inspect(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    if (SCREENSHOTS) {
      const path = join(SCREENSHOTS, `${name}-${colorScheme}.png`);
      await page.screenshot({ path, fullPage: true });
    }
    // Only the colours differ between the two.
    const only = colorScheme === "dark" && { runOnly: ["color-contrast", "link-in-text-block"] };
    const options = { preload: false, resultTypes: ["violations"], ...only };
    const violations = await page.evaluate(
      async (options) => (await window.axe.run(options)).violations,
      options,
    );
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    assert.deepEqual(faults, [], `${name}, ${colorScheme}`);
  }
  const overflow = await page.evaluate(
    () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
  );
  assert.ok(overflow <= 0, `${name} is ${overflow} px too wide`);
}
