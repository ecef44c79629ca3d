import assert from "node:assert/strict";
import { test } from "node:test";
import { source } from "./source.mjs";

const { afterSignIn, tokenIn, webAddress } = await source("addresses.ts");
const { ago, bytes } = await source("format.ts");
const { text } = await source("messages.ts");

test("only http and https addresses can be linked to", () => {
  assert.equal(webAddress("HTTPS://example.test/a b"), "https://example.test/a%20b");
  assert.equal(webAddress("http://example.test"), "http://example.test/");
  for (const other of ["javascript:1", " java\nscript:1", "data:,x", "file:///a", "//a", "a", ""]) {
    assert.equal(webAddress(other), null, other);
  }
});

test("signing in leads only to this server's pages", () => {
  const origin = "http://desk.test";
  assert.equal(afterSignIn("/tasks/1?a=b", origin), `${origin}/tasks/1?a=b`);
  const elsewhere = ["//a.test", "/\\a.test", "http://desk.test.a.test", "javascript:1", "http://"];
  for (const next of [null, ...elsewhere]) assert.equal(afterSignIn(next, origin), `${origin}/`);
});

test("a token is taken from a pasted link, or as it is", () => {
  assert.equal(tokenIn(" http://desk.test/sign-in/link?token=abc\n"), "abc");
  assert.equal(tokenIn(" abc "), "abc");
});

test("amounts, ages and possessives read naturally", () => {
  const amounts = [0, 41_200, 999_900, 12_400_000, 3e12].map(bytes);
  assert.deepEqual(amounts, ["0 kB", "41 kB", "1.0 MB", "12.4 MB", "3,000.0 GB"]);
  assert.equal(ago("2026-01-01T00:00:00Z", Date.UTC(2026, 0, 4, 5)), "3 days ago");
  assert.equal(ago("2026-01-01T00:00:09Z", Date.UTC(2026, 0, 1)), "1 second ago");
  assert.deepEqual(["Ops", "Ada"].map(text.computer.title), ["Ops' computer", "Ada's computer"]);
});
