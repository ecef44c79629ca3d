import { launchChromium, playwrightAgent } from "./browsers.mjs";
import { up } from "./deskside.mjs";
import { BLUE, GREEN, RED, serveSite, YELLOW } from "./site.mjs";

/** Test cards that differ in every quarter. */
export const FIRST = [RED, GREEN, BLUE, YELLOW];
export const SECOND = [GREEN, BLUE, YELLOW, RED];
export const THIRD = [BLUE, YELLOW, RED, GREEN];

/**
 * Deskside, an agent whose page shows `FIRST`, and a `chromium` for viewers. Other options go to
 * `up`.
 */
export async function scene(scope, { connect = playwrightAgent, viewers, ...options } = {}) {
  const site = await serveSite(scope);
  const desk = await up(scope, options);
  const chromium = await launchChromium(scope, viewers);
  const agent = await connect(scope, desk);
  await agent.page.goto(site.cardUrl(FIRST));
  const paint = (colours) => agent.page.evaluate((colours) => window.paint(colours), colours);
  const animate = () => agent.page.evaluate(() => window.animate());
  return { site, desk, chromium, agent, paint, animate };
}
