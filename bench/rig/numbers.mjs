/** Numbers in [0, 1) that depend only on `seed`. */
export function seeded(seed) {
  let state = (seed * 1_000_003) % 2_147_483_647;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

const sorted = (values) => values.toSorted((a, b) => a - b);

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** By nearest rank. */
export function percentile(values, percent) {
  return sorted(values)[Math.ceil((values.length * percent) / 100) - 1];
}

export function median(values) {
  const [order, middle] = [sorted(values), (values.length - 1) / 2];
  return (order[Math.floor(middle)] + order[Math.ceil(middle)]) / 2;
}

/** What each counter gained. */
export function gained(before, after) {
  return Object.fromEntries(Object.keys(after).map((key) => [key, after[key] - before[key]]));
}
