import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { shell, temporaryFolder, testInNamespace, up } from "./support/index.mjs";
import { operationsOf, things } from "./support/things.mjs";

const PYTHON = fileURLToPath(new URL("../.venv/bin/python", import.meta.url));
const HOOKS = fileURLToPath(new URL("support/schemathesis-hooks.py", import.meta.url));
const EXAMPLES = process.env.DESKSIDE_TEST_EXAMPLES ?? "10";
const CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance";
/** While the switch is on, most other routes refuse before they read their input. */
const STOP = "PUT /api/v1/fleet/stop";
const SPARES = { agents: "spareAgent", nodes: "spareNode" };

function python(cwd, ...args) {
  return new Promise((resolve, reject) => {
    execFile(PYTHON, args, { cwd, maxBuffer: 64 << 20 }, (error, stdout, stderr) =>
      error ? reject(new Error(stdout + stderr || error.message)) : resolve(stdout),
    );
  });
}

/** Gives each route real ids, so that generated input gets past "no such thing". */
async function configuration(desk, operations) {
  const make = things(desk);
  const sections = [];
  for (const { name, method, path, names, thing } of operations) {
    if (names.length === 0) continue;
    // What a route changes or removes is its own, and the other routes' things stay usable.
    const alters =
      /^(PATCH|DELETE) \w+\/\{id\}$|\/(node|tokens?|container.*|reset|sleep|restart)$/.test(name);
    const ids = await make[(alters && SPARES[thing]) || thing]();
    const parameters = names.map((name, n) => `"path.${name}" = "${ids[n]}"`);
    if (/^GET .*\/(control|messages)$/.test(name)) parameters.push('"query.wait" = 0');
    let token = name === "POST agents/{id}/ask" ? desk.agent.token : desk.token;
    if (path.includes("/whip"))
      ({ token } = await desk.api(`${thing}/${ids[0]}/token`, { json: {} }));
    sections.push(`[[operations]]
      include-name = "${method} ${path}"
      parameters = { ${parameters.join(", ")} }
      headers = { Authorization = "Bearer ${token}" }`);
  }
  return `hooks = ${JSON.stringify(HOOKS)}
    headers = { Authorization = "Bearer ${desk.token}" }
    ${sections.join("\n")}`;
}

testInNamespace(
  import.meta,
  "the OpenAPI document is valid, and schemathesis finds no fault",
  async (t) => {
    // Generated bodies may hold addresses, so only loopback is left.
    shell("ip link delete lan");
    const [desk, folder] = [await up(t), await temporaryFolder(t)];
    const document = await desk.api("openapi.json");
    const operations = operationsOf(document);
    await writeFile(join(folder, "openapi.json"), JSON.stringify(document));
    await writeFile(join(folder, "schemathesis.toml"), await configuration(desk, operations));

    await t.test(
      "it is valid, and each route is named once, described and in the manual",
      async () => {
        const manual = await readFile(new URL("../docs/api.md", import.meta.url), "utf8");
        const listed = [...manual.matchAll(/^\| `([A-Z]+ \S+)` \|/gm)].map(([, name]) => name);
        assert.deepEqual(new Set(listed), new Set(operations.map(({ name }) => name)));
        const ids = operations.map(({ operationId }) => operationId);
        assert.deepEqual(
          ids.filter((id, n) => ids.indexOf(id) !== n),
          [],
        );
        assert.deepEqual(
          operations.filter(({ summary }) => !summary),
          [],
        );
        await python(
          folder,
          "-c",
          "import schemathesis as s; s.openapi.from_path('openapi.json').validate()",
        );
      },
    );

    await t.test(
      "no input causes a server error, or an answer that it does not describe",
      async (t) => {
        for (const selection of ["--exclude-name", "--include-name"]) {
          const report = await python(
            folder,
            ...[
              "-m",
              "schemathesis.cli",
              "run",
              "openapi.json",
              "--url",
              desk.url,
              selection,
              STOP,
            ],
            ...["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", EXAMPLES],
            ...[
              "--seed",
              "1",
              "--max-redirects",
              "0",
              "--generation-database",
              "none",
              "--no-shrink",
            ],
            ...["--suppress-health-check", "all", "--warnings", "off", "--no-color"],
            ...["--generation-with-security-parameters", "false"],
          );
          t.diagnostic(report.match(/\d+ generated.*/)[0]);
        }
        // A run that was turned away at the door would find nothing either.
        const seen = await readFile(join(folder, "statuses.txt"), "utf8");
        const gave = ({ method, path }, start) => seen.includes(`${method} ${path} ${start}`);
        const untried = operations.filter((operation) => !gave(operation, ""));
        assert.deepEqual(
          untried.map(({ name }) => name),
          [],
        );
        const succeeded = operations.filter((operation) => gave(operation, "2")).length;
        t.diagnostic(`${succeeded} of ${operations.length} routes also succeeded`);
        assert.ok(succeeded > operations.length * 0.6, `only ${succeeded} routes ever succeeded`);
        assert.equal(desk.process.ended, undefined);
        assert.doesNotMatch(desk.process.stderr, /panicked/);
      },
    );
  },
);
