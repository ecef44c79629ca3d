import { dateLocale, locale, text } from "../messages.ts";
import type { AuditRow } from "../protocol.ts";
import { SCREENS } from "../screens.ts";

const words = text.audit;

export const day = (instant: string): string =>
  new Date(instant).toLocaleDateString(dateLocale, { dateStyle: "medium" });

export const clock = (instant: string): string =>
  new Date(instant).toLocaleTimeString(locale, { timeStyle: "medium", hourCycle: "h23" });

/** A name, except for a kind of screen, and the channel of a session that was not recorded. */
export function subject({ kind, subject }: AuditRow): string | null {
  const screen = kind === "agent.screen-changed" && SCREENS.find((name) => name === subject);
  if (screen) return text.screens.names[screen];
  return kind === "session.unrecorded" && (subject === "screen" || subject === "terminal")
    ? text.recordings.channels[subject]
    : subject;
}

/** A reason that has no words here is shown as it is stored. */
const why = ({ kind, reason }: AuditRow): string | null =>
  reason && (words.reasons[kind]?.[reason] ?? reason);

export function reason(row: AuditRow): string {
  const { name, watch_policy, control_policy, record_watching, retention_days } = row.change ?? {};
  const { policies } = text.nodes;
  return [
    why(row),
    name && words.set.name(name),
    watch_policy && words.set.watch(policies[watch_policy]),
    control_policy && words.set.control(policies[control_policy]),
    record_watching != null && text.recordings.settings.watchingIs(record_watching),
    retention_days && text.recordings.settings.kept(retention_days),
  ]
    .filter(Boolean)
    .join(" · ");
}
