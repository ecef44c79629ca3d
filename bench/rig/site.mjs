// The pages that the agent's browser shows: the Rust book, and a dense table.

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { listen } from "./listen.mjs";
import { seeded } from "./numbers.mjs";

const CHAPTERS = [
  "ch04-01-what-is-ownership",
  "ch02-00-guessing-game-tutorial",
  "ch08-02-strings",
  "ch10-03-lifetime-syntax",
  "ch11-01-writing-tests",
  "ch15-05-interior-mutability",
];
const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
};
/** The book would otherwise call the Rust playground. */
const STAY_LOCAL = "default-src 'self' 'unsafe-inline' data:";

/**
 * The book centres its sidebar while its fonts may still be loading, which moves it by a pixel from
 * one visit to the next. This centres it again afterwards, so that pictures match screenshots.
 */
const STEADY_SIDEBAR = `<script>
  addEventListener("load", async () => {
    await document.fonts.ready;
    document.querySelector(".sidebar .active")?.scrollIntoView({ block: "center" });
  });
</script>`;

function findBook() {
  const sysroot = execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim();
  const book = join(sysroot, "share/doc/rust/html/book");
  if (existsSync(book)) return book;
  throw new Error("The Rust book was not found: run `rustup component add rust-docs`");
}

function table(sheet) {
  const random = seeded(sheet + 1);
  const pick = (...words) => words[Math.floor(random() * words.length)];
  const amount = () => (random() * 10 ** pick(3, 4, 5, 6)).toFixed(2);
  const row = (_, n) => [
    `<a href="#${n}">INV-${sheet}${String(n).padStart(4, "0")}</a>`,
    new Date(1.7e12 + random() * 5e10).toISOString().slice(0, 16).replace("T", " "),
    pick("Hardware", "Licences", "Freight", "Support", "Training", "Storage"),
    pick("Paid", "Overdue", "Draft", "In review"),
    ...Array.from({ length: 10 }, amount),
  ];
  const rows = Array.from({ length: 400 }, row).map((cells) => `<tr><td>${cells.join("<td>")}`);
  return `<!doctype html><title>Ledger ${sheet}</title><style>
    body { margin: 0; font: 12px/18px sans-serif; color: #222 }
    table { width: 100%; border-collapse: collapse }
    td { border: 1px solid #ccc; padding: 2px 6px }
    td:nth-child(n + 5) { text-align: right }
    tr:nth-child(even) { background: #f3f5f8 }
  </style><table>${rows.join("")}</table>`;
}

/** `book(n)` and `table(n)` are addresses. `collect` returns what a page posts to an address. */
export async function serveSite(scope) {
  const book = findBook();
  let posted;
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://site");
    if (request.method === "POST") {
      posted.push(await buffer(request));
      return response.end();
    }
    const sheet = pathname.match(/^\/table-(\d+)\.html$/)?.[1];
    const body = sheet ? table(+sheet) : await readFile(join(book, pathname)).catch(() => null);
    response.writeHead(body ? 200 : 404, {
      "content-type": TYPES[extname(pathname)] ?? "application/octet-stream",
      "content-security-policy": STAY_LOCAL,
      "cache-control": "max-age=3600",
    });
    const chapter = body && !sheet && pathname.endsWith(".html");
    response.end(chapter ? body + STEADY_SIDEBAR : body);
  });
  const url = `http://127.0.0.1:${await listen(scope, server)}`;
  return {
    book: (n = 0) => `${url}/${CHAPTERS[n % CHAPTERS.length]}.html`,
    table: (n = 0) => `${url}/table-${n}.html`,
    async collect(post) {
      posted = [];
      await post(url);
      return posted;
    },
  };
}
