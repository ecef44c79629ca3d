/** Reads Prometheus text. */
export function parseMetrics(text) {
  const samples = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(
    ([, name, labels = "", value]) => ({
      name,
      labels: Object.fromEntries([...labels.matchAll(/(\w+)="(.*?)"/g)].map((m) => m.slice(1))),
      value: Number(value),
    }),
  );
  return {
    text,
    samples,
    /** Adds up the series of `name` that have `labels`. An unknown name is an error, not zero. */
    sum(name, labels = {}) {
      const family = samples.filter((sample) => sample.name === name);
      if (family.length === 0) throw new Error(`There is no metric named ${name}`);
      return family
        .filter((sample) => Object.entries(labels).every(([k, v]) => sample.labels[k] === v))
        .reduce((total, sample) => total + sample.value, 0);
    },
  };
}
