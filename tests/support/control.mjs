import { button, stage } from "./page.mjs";
import { until } from "./wait.mjs";

export const PAUSED = /Paused: a person has control/;

/** Takes control on a watching `Viewer`'s page, and returns the person at its mouse and keyboard. */
export async function takeOver(viewer) {
  const { page } = viewer;
  await until("a picture", () => viewer.picture());
  await button(page, "Take over").last().click();
  await button(page, "Give back control").waitFor();
  const person = {
    page,
    keyboard: page.keyboard,
    /** Where a place in the agent's page, in fractions of it, is in the viewer's window. */
    async at(x, y) {
      const box = await stage(page).locator("video").boundingBox();
      return [box.x + x * box.width, box.y + y * box.height];
    },
    click: async (x, y, options) => page.mouse.click(...(await person.at(x, y)), options),
    async giveBack(note) {
      if (note) await page.getByRole("textbox", { name: /^Note/ }).fill(note);
      await button(page, "Give back control").click();
      await page
        .getByText(/^Watching — .* keeps working/)
        .first()
        .waitFor();
    },
  };
  return person;
}

/** What the agent is told of control. `wait` is in seconds. */
export const controlOf = (desk, wait = 0) =>
  desk.api(`agents/${desk.agent.id}/control?wait=${wait}`, { token: desk.agent.token });
