// Turns the server's last hour into the lines to draw.

import * as format from "../format.ts";
import { locale, text } from "../messages.ts";
import type { LastHour, Minute } from "../protocol.ts";

export const MINUTES = 60;
const words = text.health;

export interface Plot {
  title: string;
  hint: string;
  /** The whole hour in a few words, or null if nothing was measured. */
  summary: string | null;
  /** Lines show a level, with gaps where nothing was measured. Bars stand on one another. */
  shape: "lines" | "bars";
  /** One value for each minute, oldest first. */
  series: { label: string; values: (number | null)[] }[];
  /** The axis reaches at least this high, so that noise does not look like trouble. */
  least: number;
  /** Any at all is bad news. */
  isFault?: boolean;
  format(value: number): string;
}

const sum = (values: readonly number[]): number => values.reduce((all, one) => all + one, 0);
const number = (value: number): string => value.toLocaleString(locale);
const time = (ms: number): string =>
  ms < 1000
    ? Math.round(ms).toLocaleString(locale, { style: "unit", unit: "millisecond" })
    : (ms / 1000).toLocaleString(locale, {
        style: "unit",
        unit: "second",
        maximumFractionDigits: 1,
      });

/** As Prometheus estimates it: evenly within a bucket, and never past the last bound. */
export function quantile(share: number, counts: number[], bounds: number[]): number | null {
  let rank = share * sum(counts);
  if (rank === 0) return null;
  for (const [bucket, high] of bounds.entries()) {
    const [count, low] = [counts[bucket] ?? 0, bounds[bucket - 1] ?? 0];
    if (rank <= count) return low + ((high - low) * rank) / count;
    rank -= count;
  }
  return bounds.at(-1) ?? null;
}

/** The top of an axis: a round number whose half is round too. */
export function ceiling(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10) * power;
}

export function plots({ now, minutes, bounds_ms: bounds }: LastHour): Plot[] {
  const each = (read: (minute: Minute) => number | null) =>
    Array.from({ length: MINUTES }, (_, index) => {
      const minute = minutes.find(({ at }) => at === now - MINUTES + 1 + index);
      return minute ? read(minute) : null;
    });
  const most = (read: (minute: Minute) => number) => Math.max(0, ...minutes.map(read));

  const times = (name: "first_frame" | "glass_to_glass" | "input_round_trip" | "audit_lag") => {
    const all = [...bounds, 0].map((_, bucket) => sum(minutes.map((it) => it[name][bucket] ?? 0)));
    const [median, slow] = [quantile(0.5, all, bounds), quantile(0.95, all, bounds)];
    const line = (share: number) => each((minute) => quantile(share, minute[name], bounds));
    return {
      ...words.plots[name],
      summary: median === null || slow === null ? null : words.times(time(median), time(slow)),
      shape: "lines",
      series: [
        { label: words.median, values: line(0.5) },
        { label: words.slowest, values: line(0.95) },
      ],
      least: 100,
      format: time,
    } satisfies Plot;
  };
  const bars = (name: keyof typeof words.plots, summary: string, series: Plot["series"]): Plot => ({
    ...words.plots[name],
    summary,
    shape: "bars",
    series,
    least: 4,
    format: number,
  });
  const events = (name: "stalls" | "take_overs" | "recording_failures") =>
    bars(name, words.inAll(number(sum(minutes.map((minute) => minute[name])))), [
      { label: words.plots[name].title, values: each((minute) => minute[name]) },
    ]);
  const loss = (some: Minute[]) => {
    const lost = sum(some.map(({ packets_lost }) => packets_lost));
    const sent = lost + sum(some.map(({ packets }) => packets));
    return sent > 0 ? lost / sent : null;
  };
  const lost = loss(minutes);

  return [
    bars(
      "viewers",
      words.atMost(number(most(({ viewers }) => sum(viewers)))),
      (["sharp", "smooth", "steady"] as const).map((quality, index) => ({
        label: text.quality[quality],
        values: each(({ viewers }) => viewers[index] ?? 0),
      })),
    ),
    times("first_frame"),
    times("glass_to_glass"),
    times("input_round_trip"),
    { ...events("stalls"), isFault: true },
    {
      ...words.plots.loss,
      summary: lost === null ? null : words.inAll(format.percent(lost)),
      shape: "lines",
      series: [{ label: words.plots.loss.title, values: each((minute) => loss([minute])) }],
      least: 0.02,
      format: format.percent,
    },
    bars("backlog", words.atMost(number(most(({ backlog }) => backlog))), [
      { label: words.plots.backlog.title, values: each(({ backlog }) => backlog) },
    ]),
    events("take_overs"),
    times("audit_lag"),
    { ...events("recording_failures"), isFault: true },
  ];
}
