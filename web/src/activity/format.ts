import { dateLocale, locale, text } from "../messages.ts";
import type { AuditRow } from "../protocol.ts";

const words = text.audit;

export const day = (instant: string): string =>
  new Date(instant).toLocaleDateString(dateLocale, { dateStyle: "medium" });

export const clock = (instant: string): string =>
  new Date(instant).toLocaleTimeString(locale, { timeStyle: "medium", hourCycle: "h23" });

/** In its two largest units. */
export function duration(ms: number): string {
  const total = Math.floor(ms / 1000);
  if (total === 0) return words.underASecond;
  const parts = [
    ["hour", Math.floor(total / 3600)],
    ["minute", Math.floor(total / 60) % 60],
    ["second", total < 3600 ? total % 60 : 0],
  ] as const;
  return parts
    .filter(([, count]) => count > 0)
    .map(([unit, count]) =>
      count.toLocaleString(locale, { style: "unit", unit, unitDisplay: "narrow" }),
    )
    .join(" ");
}

/** A reason that has no words here is shown as it is stored. */
const why = ({ kind, reason }: AuditRow): string | null =>
  reason && (words.reasons[kind]?.[reason] ?? reason);

export function reason(row: AuditRow): string {
  const { name, watch_policy, control_policy } = row.change ?? {};
  const { policies } = text.nodes;
  return [
    why(row),
    name && words.set.name(name),
    watch_policy && words.set.watch(policies[watch_policy]),
    control_policy && words.set.control(policies[control_policy]),
  ]
    .filter(Boolean)
    .join(" · ");
}
