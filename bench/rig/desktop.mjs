import { outside, upDesktop } from "../../tests/support/desktop.mjs";
import { routeOf } from "../routes/deskside.mjs";
import { startVnc } from "../routes/vnc.mjs";
import { startViewers } from "./index.mjs";
import { serveSite } from "./site.mjs";

/** One desktop, with one browser on it, and two routes to it. */
export async function startDesktopRig(scope, binary) {
  const site = await serveSite(scope);
  const desk = await upDesktop(scope, { binary, settings: { session_opens_per_minute: 1000 } });
  const deskside = await routeOf(scope, desk);
  const { tab } = deskside;
  const vnc = { ...(await startVnc(scope, await outside(scope, desk))), tab };
  // This takes the focus from the address bar, whose caret blinks.
  await tab.goto(site.book());
  await tab.send("Page.bringToFront");

  /** Where on the display to press a patch of the page, and where the pointer does not hide it. */
  async function locate({ x, y, side }) {
    const [left, top] = await tab.evaluate(() => {
      const border = (outerWidth - innerWidth) / 2;
      return [screenX + border, screenY + outerHeight - innerHeight - border];
    });
    const press = { x: Math.round(left + x), y: Math.round(top + y) };
    return { press, look: { x: press.x - side / 4, y: press.y - side / 4 } };
  }

  return { site, routes: { vnc, deskside }, locate, ...(await startViewers(scope)) };
}
