// Runs the benchmarks. docs/benchmarks.md has the method.

import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { availableParallelism, cpus, type } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { scoped } from "../tests/support/index.mjs";
import { BENCHMARKS } from "./benchmarks/index.mjs";
import { plot } from "./report/plot.mjs";
import { fillIn, TABLES } from "./report/tables.mjs";
import { startRig } from "./rig/index.mjs";
import { interrupted, measure } from "./rig/rounds.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const target = process.env.CARGO_TARGET_DIR ?? join(root, "target");
const OUTPUT = join(target, "bench");
const SAVED = join(root, "bench/results/latest.json");
const DOCS = ["benchmarks", "capacity"].map((page) => join(root, `docs/${page}.md`));
const PLOT = "fan-out.svg";
const PLOTTED = "fan-out/servers";
const ROUNDS = 3;
const MINUTES = 30;

const USAGE = `Usage: node bench/run.mjs [NAME...] [OPTION...]

A NAME is a benchmark, or the start of several:
${BENCHMARKS.map(({ name }) => `  ${name}`).join("\n")}

  --rounds N     Rounds of each (default ${ROUNDS})
  --minutes N    Length of the soak, which runs only when named (default ${MINUTES})
  --binary FILE  The deskside to measure (default target/release/deskside)
  --tester FILE  The load tester (default: the deskside-load beside it)
  --only ROUTE   One route of each, such as deskside or janus, with no comparison
  --profile      Record each fan-out server with perf, in target/bench/ROUTE.perf
  --save         Put the figures in bench/results and the docs, as a run with no arguments does`;

function readOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: { type: "string", default: String(ROUNDS) },
      binary: { type: "string", default: join(target, "release/deskside") },
      tester: { type: "string" },
      minutes: { type: "string", default: String(MINUTES) },
      only: { type: "string" },
      profile: { type: "boolean", default: false },
      save: { type: "boolean", default: process.argv.length === 2 },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return values;
  values.tester ??= join(values.binary, "../deskside-load");
  const minutes = Number(values.minutes);
  if (!(minutes >= 1 && minutes <= 10_080)) throw new Error("--minutes must be from 1 to 10080");
  if (values.save && minutes < MINUTES) throw new Error(`A saved soak needs ${MINUTES} minutes`);
  const named = (start) => BENCHMARKS.filter(({ name }) => name.startsWith(start));
  const unknown = positionals.find((start) => named(start).length === 0);
  if (unknown) throw new Error(`There is no benchmark named ${unknown}.\n\n${USAGE}`);
  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds must be 1 or more");
  if (values.save && rounds < ROUNDS)
    throw new Error(`Saved figures need ${ROUNDS} rounds or more`);
  if (values.save && (values.only || values.profile)) {
    throw new Error("Saved figures need every route, and no profiler");
  }
  const usual = BENCHMARKS.filter(({ long }) => !long);
  const chosen = positionals.length > 0 ? [...new Set(positionals.flatMap(named))] : usual;
  const programs = [values.binary, ...(chosen.some((b) => b.standalone) ? [values.tester] : [])];
  const absent = programs.find((program) => !existsSync(program));
  if (absent) throw new Error(`${absent} was not found: run \`cargo build --release\``);
  const lacking = chosen.find(({ routes = ["jpeg", "deskside"] }) => !routes.includes(values.only));
  if (values.only && lacking) throw new Error(`${lacking.name} has no route named ${values.only}`);
  return { ...values, rounds, minutes, chosen };
}

const writeJson = (path, value) => writeFile(path, `${JSON.stringify(value, null, 1)}\n`);

/** Replaces the saved figures of the benchmarks that ran, and keeps the others. */
async function save(results) {
  const earlier = existsSync(SAVED) ? JSON.parse(await readFile(SAVED, "utf8")) : {};
  const entries = BENCHMARKS.map(({ name }) => [name, results[name] ?? earlier[name]]);
  const all = Object.fromEntries(entries.filter(([, result]) => result));
  await mkdir(join(SAVED, ".."), { recursive: true });
  await writeJson(SAVED, all);
  for (const page of DOCS) await writeFile(page, fillIn(await readFile(page, "utf8"), all));
  if (all[PLOTTED]) await writeFile(join(SAVED, "..", PLOT), plot(all[PLOTTED]));
}

async function runSome(rig, chosen, options, results) {
  const { minutes, only, binary, tester, profile, signalled } = options;
  const run = {
    date: new Date().toISOString().slice(0, 10),
    machine: `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${type()}`,
    chromium: rig?.browser.version(),
  };
  for (const benchmark of chosen) {
    const { name, title, long } = benchmark;
    const rounds = long ? 1 : options.rounds;
    const progress = (round, route, figures) => {
      const numbers = Object.entries(figures).map(([key, value]) => `${key}=${+value.toFixed(2)}`);
      console.error(`${name} ${round + 1}/${rounds} ${route}: ${numbers.join(" ")}`);
    };
    const programs = { binary, tester, profile };
    const how = { rounds, minutes, only, programs, output: OUTPUT, progress, signalled };
    const figures = await measure(rig, benchmark, how);
    results[name] = { title, run: { ...run, ...(!long && { rounds }) }, ...figures };
    await writeJson(join(OUTPUT, "last.json"), results);
    if (name === PLOTTED) await writeFile(join(OUTPUT, PLOT), plot(results[name]));
    if (options.save) await save(results);
  }
}

/** Each rig is stopped before the next, and before the standalone benchmarks, to free the cores. */
async function runAll(options) {
  await mkdir(OUTPUT, { recursive: true });
  const [results, signalled] = [{}, interrupted()];
  const starter = (benchmark) => (benchmark.standalone ? null : (benchmark.startRig ?? startRig));
  for (const start of new Set(options.chosen.map(starter))) {
    const chosen = options.chosen.filter((benchmark) => starter(benchmark) === start);
    const work = async (scope) => {
      const rig = await start?.(scope, options.binary);
      await runSome(rig, chosen, { ...options, signalled }, results);
    };
    // A standalone trial ends itself at a signal, and is given the time to clear up.
    await scoped(start ? (scope) => Promise.race([work(scope), signalled]) : work);
  }
  if (!options.only) console.log(`\n${TABLES.targets(results)}`);
  if (results["fleet/scale"]) console.log(TABLES.fleet(results));
  if (results.soak) console.log(TABLES.soak(results));
  console.log(`All figures, and frames to look at: ${OUTPUT}`);
  if (results.soak?.deskside.growing.max > 0) throw new Error("The soak did not end flat");
  if (results.soak?.deskside.failures.max > 0) throw new Error("Some of the soak's visits failed");
}

try {
  const options = readOptions();
  if (options.help) console.log(USAGE);
  else await runAll(options);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
