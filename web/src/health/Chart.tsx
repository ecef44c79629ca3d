import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { LastHour } from "../protocol.ts";
import { ceiling, MINUTES, type Plot } from "./plots.ts";

const words = text.health;
const HEIGHT = 100;

export const clock = (minute: number): string =>
  format.time(new Date(minute * 60_000).toISOString());

/** One figure's hour. Pointing at a minute, or the arrow keys, read its values out. */
export function Chart({ plot, hour: { since, now } }: { plot: Plot; hour: LastHour }): VNode {
  const id = useId();
  const [picked, pick] = useState<number | null>(null);
  const { series, shape } = plot;
  const first = now - MINUTES + 1;
  const below = (index: number, layers: number) =>
    series.slice(0, layers).reduce((all, { values }) => all + (values[index] ?? 0), 0);
  const heights = series.flatMap(({ values }) =>
    values.map((value, index) => (shape === "bars" ? below(index, series.length) : (value ?? 0))),
  );
  const top = ceiling(Math.max(plot.least, ...heights));
  const y = (value: number) => HEIGHT * (1 - value / top);

  const line = (values: (number | null)[]) =>
    values.map((value, index) => {
      if (value === null) return "";
      return `${(values[index - 1] ?? null) === null ? "M" : "L"}${index + 0.5} ${y(value)}`;
    });
  // A value that stands alone is a line of no length, which its round ends make a dot.
  const dots = (values: (number | null)[]) =>
    values.map((value, index) => {
      const isAlone = (values[index - 1] ?? values[index + 1] ?? null) === null;
      return value !== null && isAlone ? `M${index + 0.5} ${y(value)}h0` : "";
    });
  const bars = (values: (number | null)[], layer: number) =>
    values.map((value, index) => {
      const base = below(index, layer);
      return value ? `M${index + 0.12} ${y(base)}V${y(base + value)}h0.76V${y(base)}z` : "";
    });
  const reading = (index: number) => {
    const parts = series.flatMap(({ label, values }) => {
      const value = values[index] ?? (shape === "bars" && first + index >= since ? 0 : null);
      if (value === null) return [];
      return series.length > 1 ? `${label} ${plot.format(value)}` : plot.format(value);
    });
    return [clock(first + index), ...(parts.length > 0 ? parts : [words.unmeasured])].join(" · ");
  };
  const point = ({ clientX, currentTarget }: PointerEvent) => {
    const { left, width } = (currentTarget as HTMLElement).getBoundingClientRect();
    pick(Math.min(Math.max(Math.floor(((clientX - left) / width) * MINUTES), 0), MINUTES - 1));
  };

  return (
    <section class={plot.isFault ? "card chart chart-faults" : "card chart"} aria-labelledby={id}>
      <h3 id={id}>{plot.title}</h3>
      <p class="muted chart-hint">{plot.hint}</p>
      <p class={plot.summary ? "chart-reading" : "chart-reading muted"}>
        {picked === null ? (plot.summary ?? words.unmeasured) : reading(picked)}
      </p>
      <div class="chart-frame">
        <div class="chart-scale muted" aria-hidden="true">
          {[top, top / 2, 0].map((value) => (
            <span key={value}>{value === 0 ? 0 : plot.format(value)}</span>
          ))}
        </div>
        <div
          class="chart-area"
          onPointerMove={point}
          onPointerDown={point}
          onPointerLeave={({ pointerType }) => pointerType === "mouse" && pick(null)}
        >
          <svg viewBox={`0 0 ${MINUTES} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
            {picked !== null && <rect class="chart-pick" x={picked} width={1} height={HEIGHT} />}
            <path
              class="chart-grid"
              d={[0, 0.5, 1].map((at) => `M0 ${at * HEIGHT}H${MINUTES}`).join("")}
            />
            {series.map(({ label, values }, layer) => (
              <path
                key={label}
                class={`chart-${shape} series-${layer}`}
                d={(shape === "lines" ? line(values) : bars(values, layer)).join("")}
              />
            ))}
            {shape === "lines" &&
              series.map(({ label, values }, layer) => (
                <path
                  key={label}
                  class={`chart-lines chart-dots series-${layer}`}
                  d={dots(values).join("")}
                />
              ))}
          </svg>
          <input
            type="range"
            max={MINUTES - 1}
            value={picked ?? MINUTES - 1}
            aria-label={words.byMinute(plot.title)}
            aria-valuetext={reading(picked ?? MINUTES - 1)}
            onInput={({ currentTarget }) => pick(currentTarget.valueAsNumber)}
            onFocus={() => pick(picked ?? MINUTES - 1)}
            onBlur={() => pick(null)}
          />
        </div>
        <div class="chart-times muted" aria-hidden="true">
          {[first, first + MINUTES / 2, now].map((minute) => (
            <span key={minute}>{clock(minute)}</span>
          ))}
        </div>
      </div>
      {series.length > 1 && (
        <ul class="chart-key muted" aria-hidden="true">
          {series.map(({ label }, layer) => (
            <li key={label} class={`key-${shape} series-${layer}`}>
              {label}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
