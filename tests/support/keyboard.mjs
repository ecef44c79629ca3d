import assert from "node:assert/strict";

const MAX_STOPS = 40;

export const hasFocus = (target) => target.evaluate((self) => self === document.activeElement);

/** Reaches `target` with Tab alone, and presses Enter on it. */
export async function tabAndEnter(target) {
  const { keyboard } = target.page();
  await target.waitFor();
  for (let stops = 0; !(await hasFocus(target)); stops++) {
    assert.ok(stops < MAX_STOPS, `Tab never reaches ${target}`);
    await keyboard.press("Tab");
  }
  await keyboard.press("Enter");
}
