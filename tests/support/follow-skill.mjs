import assert from "node:assert/strict";

/** The names that a `SKILL.md` lists under a heading, by their labels. */
export function namesUnder(markdown, heading) {
  const section = markdown.split("\n## ").find((part) => part.startsWith(heading)) ?? "";
  const items = [...section.matchAll(/^- `\{(\w+)\}`: (.*)$/gm)];
  return Object.fromEntries(items.map(([, name, label]) => [label, name]));
}

/** Does a Skill's job with Playwright. It knows nothing but the `SKILL.md`, and `values` by label. */
export async function followSkill(page, markdown, values) {
  const names = { ...namesUnder(markdown, "Inputs"), ...namesUnder(markdown, "Secrets") };
  assert.deepEqual(Object.keys(names).sort(), Object.keys(values).sort());
  const given = Object.fromEntries(
    Object.keys(names).map((label) => [names[label], values[label]]),
  );
  for (const action of JSON.parse(markdown.match(/^```json\n(.*?)^```/ms)[1])) {
    const value = given[action.input] ?? action.value;
    const frame = action.target?.frames.reduce((outer, inner) => outer.frameLocator(inner), page);
    const target = frame?.locator(action.target.selector);
    const acts = {
      navigate: () => page.goto(action.url),
      wait: () => page.waitForURL(({ pathname }) => pathname === new URL(action.url).pathname),
      click: () => target.click(),
      type: () => target.fill(value),
      press: () => (target ?? page.keyboard).press(value),
      select: () => target.selectOption({ label: value }),
      upload: () => target.setInputFiles(value),
      scroll: () => {},
    };
    await acts[action.kind]();
  }
}
