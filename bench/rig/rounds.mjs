import { scoped } from "../../tests/support/index.mjs";
import { median } from "./numbers.mjs";

const rounded = (value) => Number(value.toFixed(3));

/** Turns each round's named numbers into each name's median and range. */
function summarise(rounds) {
  const figure = (key) => {
    const values = rounds.map((round) => rounded(round[key] ?? Number.NaN));
    const [min, max] = [Math.min(...values), Math.max(...values)];
    return [key, { median: rounded(median(values)), min, max, rounds: values }];
  };
  return Object.fromEntries(Object.keys(rounds[0]).map(figure));
}

/**
 * Runs one benchmark. The routes take turns, and so does which of them goes first. With `only`,
 * one route runs and nothing is compared. When `signalled` rejects, the trial's scope ends.
 */
export async function measure(rig, benchmark, { rounds, only, progress, signalled, ...shared }) {
  const { routes: all = Object.keys(rig.routes), prepare, trial, compare } = benchmark;
  const routes = all.filter((name) => !only || name === only);
  const prepared = await scoped((scope) => prepare?.({ rig, scope }));
  const trials = Object.fromEntries(routes.map((name) => [name, []]));
  const compared = [];
  for (let round = 0; round < rounds; round++) {
    const each = {};
    for (const name of round % 2 ? routes.toReversed() : routes) {
      const route = rig?.routes[name] ?? name;
      each[name] = await scoped((scope) => {
        const running = trial({ rig, scope, route, round, prepared, ...shared });
        return signalled ? Promise.race([running, signalled]) : running;
      });
      await rig?.rest(route);
      trials[name].push(each[name]);
      progress(round, name, each[name]);
    }
    if (compare && !only) compared.push(compare(each.deskside, each.jpeg, each));
  }
  if (compared.length > 0) trials.compared = compared;
  return Object.fromEntries(Object.entries(trials).map(([name, all]) => [name, summarise(all)]));
}

/** Rejects at a signal, so that the scope still stops the servers and browsers. */
export const interrupted = () =>
  new Promise((_, reject) => {
    for (const signal of ["SIGINT", "SIGTERM"]) {
      process.on(signal, () => reject(new Error("Interrupted")));
    }
  });
