import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { temporaryFolder } from "./support/scope.mjs";

test("the requirements check reports each row that names no real test", async (t) => {
  const root = await temporaryFolder(t);
  const rows = [
    "FR-4a\tfine\ta.rs::works",
    "S1\tfine\ta.mjs::it's fine",
    "S2\tnot a test\ta.rs::helper",
    "S2\tonly part of a title\ta.mjs::it's",
    "S2\tno such file\tb.rs::works",
    "FR4\tnot an id\ta.rs::works",
    "S2 spaces a.rs::works",
    "S1\tfine\ta.mjs::it's fine",
  ];
  await mkdir(join(root, "tests"));
  await writeFile(join(root, "tests/requirements.tsv"), rows.join("\n"));
  await writeFile(join(root, "a.rs"), "#[test]\nfn works() {}\n#[cfg(test)]\nfn helper() {}");
  await writeFile(join(root, "a.mjs"), `test(\n  "it's fine",\n  () => {});`);

  const script = fileURLToPath(new URL("../scripts/check-requirements.mjs", import.meta.url));
  const { status, stderr } = spawnSync(process.execPath, [script, root], { encoding: "utf8" });
  assert.equal(status, 1);
  assert.deepEqual(stderr.match(/(?<=tsv:)\d+/g), ["3", "4", "5", "6", "7", "8"]);
});
