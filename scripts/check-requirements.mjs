// Checks that each row of tests/requirements.tsv is well formed and names a test that exists.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const TABLE = "tests/requirements.tsv";
const ID = /^(FR-\d+[a-z]?|[SU]\d+)$/;

/** A function under `#[test]` or `#[tokio::test]`, with no `#[ignore]` among its attributes. */
const RUST_TEST = /((?:#\[[^\n]*\]\s*)+)(?:async )?fn (\w+)/g;
/** The title in `test("…"` or `testInNamespace(import.meta, "…"`. */
const SCRIPT_TEST = /^\s*(?:test|testInNamespace)\(\s*(?:import\.meta,\s*)?(["'])((?:\\.|.)*?)\1/gm;

/** @type {(path: string, source: string) => string[]} */
function testsIn(path, source) {
  if (!path.endsWith(".rs")) {
    return [...source.matchAll(SCRIPT_TEST)].map((match) => match[2].replace(/\\(.)/g, "$1"));
  }
  return [...source.matchAll(RUST_TEST)]
    .filter(
      ([, attributes]) => /#\[(\w+::)?test\b/.test(attributes) && !attributes.includes("#[ignore"),
    )
    .map((match) => match[2]);
}

/** @type {(root: string, row: string) => string | undefined} */
function mistakeIn(root, row) {
  const fields = row.split("\t");
  if (fields.length !== 3 || fields.includes("")) {
    return "a row is an id, a behaviour and path::test, with a tab between them";
  }
  const [id, , place] = fields;
  if (!ID.test(id)) return `${id} is not an id such as FR-4a, S1 or U22`;
  const [, path, name] = place.match(/^(.+?)::(.+)$/) ?? [];
  if (!name) return `${place} is not path::test`;
  if (!existsSync(join(root, path))) return `there is no file ${path}`;
  const tests = testsIn(path, readFileSync(join(root, path), "utf8"));
  return tests.includes(name) ? undefined : `${path} has no test named "${name}"`;
}

const root = process.argv[2] ?? fileURLToPath(new URL("..", import.meta.url));
const rows = readFileSync(join(root, TABLE), "utf8").trimEnd().split(/\r?\n/);
for (const [index, row] of rows.entries()) {
  const mistake = rows.indexOf(row) < index ? "this row is there twice" : mistakeIn(root, row);
  if (mistake) {
    console.error(`${TABLE}:${index + 1}: ${mistake}`);
    process.exitCode = 1;
  }
}
if (!process.exitCode) console.log(`${TABLE}: all ${rows.length} rows name a test that exists`);
