import { text } from "node:stream/consumers";
import { BLUE, GREEN, RED, serveSite, YELLOW } from "./site.mjs";
import { until } from "./wait.mjs";

export const PASSWORD = "planted-7Qx9-horse-battery";

const page = (title, colour, body) => `<!doctype html><title>${title}</title>
  <style>input,#popup{position:fixed;inset:10% 10% 70%;width:80%}#next{position:fixed;inset:70% 10% 10%}</style>
  <body style="background:rgb(${colour})">${body}<button id=next onclick="fetch('/next')">Next</button>`;
const all = (colour) => [colour, colour, colour, colour];

/**
 * A site that is as careless with a password as a site can be: it logs it, sends it by script and
 * by form, and puts it in an address on the way. `hits` counts the requests for each path.
 */
export async function signInSite(scope) {
  const site = { hits: {}, passwords: [] };
  const pages = {
    "/login": page(
      "Sign in",
      RED,
      `<form method=post action=/session><input type=password name=pw aria-label=Password
         oninput="console.log(this.value); fetch('/check', { method: 'POST', body: this.value })"></form>`,
    ),
    "/step": `<script>console.warn(location.href); onload = () => location.assign("/home")</script>`,
    "/home": page("Home", GREEN, `<button id=popup onclick="window.open('/popup')">Open</button>`),
    "/popup": page("Popup", BLUE, "<script>console.log('Opened')</script>"),
    "/other": page("Other", YELLOW, ""),
    "/check": "",
    "/next": "",
    async "/session"(request, response) {
      const body = await text(request);
      site.passwords.push(new URLSearchParams(body).get("pw"));
      response.writeHead(303, { location: `/step?${body}`, "set-cookie": "who=me" }).end();
    },
  };
  const counted = Object.entries(pages).map(([path, route]) => [
    path,
    (request, response) => {
      site.hits[path] = (site.hits[path] ?? 0) + 1;
      if (typeof route === "function") return route(request, response);
      response.writeHead(200, { "content-type": "text/html" }).end(route);
    },
  ]);
  Object.assign(site, await serveSite(scope, Object.fromEntries(counted)));

  site.typePassword = async (person, viewer) => {
    await viewer.shows(all(RED));
    await person.click(0.5, 0.2);
    await person.keyboard.type(PASSWORD);
  };
  site.signIn = async (person, viewer) => {
    await site.typePassword(person, viewer);
    await person.keyboard.press("Enter");
    await until("the password to arrive", () => site.passwords.includes(PASSWORD));
    await viewer.shows(all(GREEN));
  };
  site.openPopup = async (person, viewer) => {
    await person.click(0.5, 0.2);
    await viewer.shows(all(BLUE));
  };
  return site;
}
