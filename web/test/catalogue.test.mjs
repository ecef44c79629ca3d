import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parseSync, Visitor } from "vite";
import { source } from "./source.mjs";

const SRC = new URL("../src/", import.meta.url);
/** Attributes and props whose values a person sees or hears. */
const SPOKEN =
  /^(title|alt|placeholder|label|hint|body|submit|done|spoken|aria-(label|description|valuetext))$/;

/** The literal text that an expression can evaluate to. */
function literalsOf(node) {
  switch (node?.type) {
    case "JSXText":
    case "Literal":
      return typeof node.value === "string" ? [node.value] : [];
    case "TemplateLiteral":
      return [
        ...node.quasis.map(({ value }) => value.raw),
        ...node.expressions.flatMap(literalsOf),
      ];
    case "JSXExpressionContainer":
    case "ParenthesizedExpression":
      return literalsOf(node.expression);
    case "ConditionalExpression":
      return [node.consequent, node.alternate].flatMap(literalsOf);
    case "LogicalExpression":
      return [node.left, node.right].flatMap(literalsOf);
    case "BinaryExpression":
      return node.operator === "+" ? [node.left, node.right].flatMap(literalsOf) : [];
    default:
      return [];
  }
}

function wordsIn(name, code) {
  const { program, errors } = parseSync(name, code);
  assert.deepEqual(errors, [], name);
  const shown = [];
  new Visitor({
    JSXElement: ({ children }) => shown.push(...children),
    JSXFragment: ({ children }) => shown.push(...children),
    JSXAttribute: ({ name, value }) => SPOKEN.test(name.name) && shown.push(value),
    Property: ({ key, value }) => SPOKEN.test(key.name ?? key.value) && shown.push(value),
  }).visit(program);
  return shown.flatMap(literalsOf).filter((words) => /\p{L}/u.test(words));
}

test("the search for literal text finds each way of writing some", () => {
  const code = `<p class="a" title="one" aria-label={x ? "two" : y} {...{ body: "three" }}>
    four{x && "five"}{\`six \${y}\`}{" · "}{x === "b" && y}</p>`;
  const found = wordsIn("sample.tsx", code).map((words) => words.trim());
  assert.deepEqual(found.sort(), ["five", "four", "one", "six", "three", "two"]);
});

test("no component has text of its own", () => {
  const files = readdirSync(SRC, { recursive: true }).filter(
    (file) => /\.tsx?$/.test(file) && !file.startsWith("messages"),
  );
  assert.ok(files.includes("main.tsx"));
  const found = files.flatMap((file) =>
    wordsIn(file, readFileSync(new URL(file, SRC), "utf8")).map((words) => `${file}: ${words}`),
  );
  assert.deepEqual(found, []);
});

/** Each entry by its path. A function is represented by what it says of some names. */
function entries(value, path = "") {
  if (typeof value === "function") return entries(value(["Ada"], ["Bo"], ["Cy"]), path);
  if (typeof value !== "object" || value === null) return [[path, value]];
  return Object.entries(value).flatMap(([key, inner]) => entries(inner, `${path}.${key}`));
}

test("German has every entry, and no sentence that is still English", async () => {
  const english = entries({ ...(await source("messages/en/index.ts")) });
  const german = new Map(entries({ ...(await source("messages/de/index.ts")) }));
  const isSentence = (words) => /\p{Ll}{2} \p{Ll}+ \p{Ll}{2}/u.test(words);
  const untranslated = english.filter(
    ([path, words]) => !german.has(path) || (isSentence(words) && german.get(path) === words),
  );
  assert.deepEqual(untranslated, []);
});

test("the language is the person's choice, or else their browser's", async () => {
  const { chooseLanguage } = await source("language.ts");
  assert.equal(chooseLanguage(null, ["fr-FR", "DE-at", "en"]), "de");
  assert.equal(chooseLanguage("en", ["de"]), "en");
  assert.equal(chooseLanguage("constructor", ["ja"]), "en");
  assert.equal(chooseLanguage(null, []), "en");
});
