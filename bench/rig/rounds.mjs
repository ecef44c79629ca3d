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

/** Runs one benchmark. The routes take turns, and so does which of them goes first. */
export async function measure(rig, benchmark, { rounds, output, progress }) {
  const { routes = Object.keys(rig.routes), prepare, trial, compare } = benchmark;
  const prepared = await scoped((scope) => prepare?.({ rig, scope }));
  const trials = Object.fromEntries(routes.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 ? routes.toReversed() : routes) {
      const route = rig.routes[name];
      const figures = await scoped((scope) =>
        trial({ rig, scope, route, round, prepared, output }),
      );
      await rig.rest(route);
      trials[name].push(figures);
      progress(round, name, figures);
    }
  }
  if (compare) trials.compared = trials.deskside.map((ours, n) => compare(ours, trials.jpeg[n]));
  return Object.fromEntries(Object.entries(trials).map(([name, all]) => [name, summarise(all)]));
}
