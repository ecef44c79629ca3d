// Runs the benchmarks. docs/benchmarks.md has the method.

import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { availableParallelism, cpus, type } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { scoped } from "../tests/support/index.mjs";
import { BENCHMARKS } from "./benchmarks/index.mjs";
import { fillIn, TABLES } from "./report/tables.mjs";
import { startRig } from "./rig/index.mjs";
import { measure } from "./rig/rounds.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const target = process.env.CARGO_TARGET_DIR ?? join(root, "target");
const OUTPUT = join(target, "bench");
const SAVED = join(root, "bench/results/latest.json");
const DOCS = join(root, "docs/benchmarks.md");
const ROUNDS = 3;

const USAGE = `Usage: node bench/run.mjs [NAME...] [--rounds N] [--binary FILE] [--save]

A NAME is a benchmark, or the start of several:
${BENCHMARKS.map(({ name }) => `  ${name}`).join("\n")}

  --rounds N     Rounds of each (default ${ROUNDS})
  --binary FILE  The deskside to measure (default target/release/deskside)
  --save         Put the figures in bench/results and the docs, as a run with no arguments does`;

function readOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: { type: "string", default: String(ROUNDS) },
      binary: { type: "string", default: join(target, "release/deskside") },
      save: { type: "boolean", default: process.argv.length === 2 },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return values;
  const named = (start) => BENCHMARKS.filter(({ name }) => name.startsWith(start));
  const unknown = positionals.find((start) => named(start).length === 0);
  if (unknown) throw new Error(`There is no benchmark named ${unknown}.\n\n${USAGE}`);
  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds must be 1 or more");
  if (values.save && rounds < ROUNDS)
    throw new Error(`Saved figures need ${ROUNDS} rounds or more`);
  if (!existsSync(values.binary)) {
    throw new Error(`${values.binary} was not found: run \`cargo build --release\``);
  }
  const chosen = positionals.length > 0 ? new Set(positionals.flatMap(named)) : BENCHMARKS;
  return { ...values, rounds, chosen };
}

const writeJson = (path, value) => writeFile(path, `${JSON.stringify(value, null, 1)}\n`);

/** Replaces the saved figures of the benchmarks that ran, and keeps the others. */
async function save(results) {
  const earlier = existsSync(SAVED) ? JSON.parse(await readFile(SAVED, "utf8")) : {};
  const entries = BENCHMARKS.map(({ name }) => [name, results[name] ?? earlier[name]]);
  const all = Object.fromEntries(entries.filter(([, result]) => result));
  await mkdir(join(SAVED, ".."), { recursive: true });
  await writeJson(SAVED, all);
  await writeFile(DOCS, fillIn(await readFile(DOCS, "utf8"), all));
}

async function runAll(scope, options) {
  const { rounds, chosen, binary } = options;
  await mkdir(OUTPUT, { recursive: true });
  const rig = await startRig(scope, binary);
  const run = {
    date: new Date().toISOString().slice(0, 10),
    machine: `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${type()}`,
    chromium: rig.browser.version(),
    rounds,
  };
  const results = {};
  for (const benchmark of chosen) {
    const { name, title } = benchmark;
    const progress = (round, route, figures) => {
      const numbers = Object.entries(figures).map(([key, value]) => `${key}=${+value.toFixed(1)}`);
      console.error(`${name} ${round + 1}/${rounds} ${route}: ${numbers.join(" ")}`);
    };
    const figures = await measure(rig, benchmark, { rounds, output: OUTPUT, progress });
    results[name] = { title, run, ...figures };
    await writeJson(join(OUTPUT, "last.json"), results);
    if (options.save) await save(results);
  }
  console.log(`\n${TABLES.targets(results)}\nAll figures, and frames to look at: ${OUTPUT}`);
}

/** Rejects at a signal, so that the scope still stops the servers and browsers. */
const interrupted = () =>
  new Promise((_, reject) => {
    for (const signal of ["SIGINT", "SIGTERM"]) {
      process.on(signal, () => reject(new Error("Interrupted")));
    }
  });

try {
  const options = readOptions();
  if (options.help) console.log(USAGE);
  else await scoped((scope) => Promise.race([runAll(scope, options), interrupted()]));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
