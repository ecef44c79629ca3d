import { once } from "node:events";
import { createServer } from "node:http";
import { defer } from "./scope.mjs";

export const RED = [200, 40, 40];
export const GREEN = [40, 170, 70];
export const BLUE = [40, 70, 200];
export const YELLOW = [230, 210, 50];
export const BLACK = [0, 0, 0];
export const WHITE = [255, 255, 255];

/**
 * A page of four coloured quarters, in reading order. `paint(colours)` changes them, and
 * `animate()` keeps a small square moving, away from the places that `Viewer.shows` reads.
 */
export function card(colours, title = "Test card") {
  return `<!doctype html><title>${title}</title>
<body style="margin:0;height:100vh;display:grid;grid-template:1fr 1fr/1fr 1fr;overflow:hidden">
<div></div><div></div><div></div><div></div>
<i style="position:fixed;left:40%;top:48%;width:4%;height:4%"></i>
<script>
  function paint(colours) {
    document.querySelectorAll("div").forEach((quarter, n) => {
      quarter.style.background = "rgb(" + colours[n] + ")";
    });
  }
  function animate() {
    const { style } = document.querySelector("i");
    let step = 0;
    style.background = "gray";
    setInterval(() => (style.left = 40 + (step++ % 17) + "%"), 60);
  }
  paint(${JSON.stringify(colours)});
</script>`;
}

/**
 * Serves pages on loopback. `routes` maps a path to HTML or to a `(request, response)` handler.
 * `cardUrl(colours)` is the address of a test card.
 */
export async function serveSite(scope, routes = {}) {
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, "http://site");
    const route =
      pathname === "/card"
        ? card(JSON.parse(query.get("colours")), query.get("title") ?? undefined)
        : routes[pathname];
    if (typeof route === "function") return route(request, response);
    response.writeHead(route ? 200 : 404, { "content-type": "text/html; charset=utf-8" });
    response.end(route);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const cardUrl = (colours, title = "Test card") =>
    `${url}/card?${new URLSearchParams({ colours: JSON.stringify(colours), title })}`;
  return { url, cardUrl };
}
