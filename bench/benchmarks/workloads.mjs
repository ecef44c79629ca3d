// What the agent does. A workload is `steps` steps, `everyMs` apart, each leaving a new picture.

import { PICTURE } from "../rig/index.mjs";

/** Long enough for a new viewer's picture to arrive and be sharpened. */
export const SETTLE_MS = 1500;

const SCROLL_PIXELS = 60;
const FRAME_MS = 1000 / PICTURE.fps;
const SENTENCE = "Please send the signed order to our Lisbon office.";

function addForm() {
  const form = document.body.appendChild(document.createElement("form"));
  form.style.cssText = "position: fixed; z-index: 999; top: 64px; right: 48px";
  const field = form.appendChild(document.createElement("input"));
  // A blinking caret would differ between a frame and its screenshot.
  field.style.cssText =
    "width: 440px; padding: 8px; font: 16px sans-serif; caret-animation: manual";
  field.spellcheck = false;
  field.focus();
}

/** Each lasts ten seconds: two of Sharp's keyframe intervals. `page(n)` is an address. */
export const WORKLOADS = {
  scroll: {
    steps: 80,
    everyMs: FRAME_MS,
    step: (tab, n) =>
      tab.evaluate((top) => {
        scrollTo({ top, behavior: "instant" });
        if (scrollY !== top) throw new Error("The page is too short to scroll");
      }, n * SCROLL_PIXELS),
  },
  type: {
    steps: SENTENCE.length,
    everyMs: 200,
    begin: (tab) => tab.evaluate(addForm),
    async step(tab, n) {
      const key = SENTENCE[n - 1];
      await tab.send("Input.dispatchKeyEvent", { type: "keyDown", key, text: key });
      await tab.send("Input.dispatchKeyEvent", { type: "keyUp", key });
    },
  },
  navigate: { steps: 5, everyMs: 2000, step: (tab, n, page) => tab.goto(page(n)) },
};

/** Scrolls as the workload does, down and up again, until the page is left. */
export function keepScrolling(tab) {
  const scroll = (pixels, everyMs) => {
    let top = pixels;
    setInterval(() => {
      const from = scrollY;
      scrollBy({ top, behavior: "instant" });
      if (scrollY === from) top = -top;
    }, everyMs);
  };
  return tab.evaluate(scroll, SCROLL_PIXELS, FRAME_MS);
}
