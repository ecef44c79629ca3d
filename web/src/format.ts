import { dateLocale, locale, text } from "./messages.ts";

const BYTE_UNITS = ["kilobyte", "megabyte", "gigabyte"] as const;

export function bytes(count: number): string {
  let value = count / 1000;
  let unit = 0;
  for (; value >= 999.5 && unit < BYTE_UNITS.length - 1; unit++) value /= 1000;
  const digits = unit === 0 ? 0 : 1;
  return value.toLocaleString(locale, {
    style: "unit",
    unit: BYTE_UNITS[unit],
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

/** As `bytes`, but a small file is not rounded to nothing. */
export const size = (count: number): string =>
  count < 1000
    ? count.toLocaleString(locale, { style: "unit", unit: "byte", unitDisplay: "long" })
    : bytes(count);

export function bitrate(bitsPerSecond: number): string {
  const mega = bitsPerSecond >= 999_500;
  const value = bitsPerSecond / (mega ? 1e6 : 1e3);
  const maximumFractionDigits = value < 10 ? 1 : 0;
  return text.connection.bits(value.toLocaleString(locale, { maximumFractionDigits }), mega);
}

export const milliseconds = (ms: number): string =>
  ms < 1
    ? text.connection.underOneMs
    : Math.round(ms).toLocaleString(locale, { style: "unit", unit: "millisecond" });

export const percent = (share: number): string =>
  share.toLocaleString(locale, { style: "percent", maximumFractionDigits: 1 });

/** Hours and minutes, in the viewer's time zone. */
export const time = (instant: string): string =>
  new Date(instant).toLocaleTimeString(locale, { timeStyle: "short", hourCycle: "h23" });

/** Minutes and seconds, rounded up, so that 0:00 means that it is over. */
export function countdown(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`;
}

export const dateTime = (instant: string): string =>
  new Date(instant).toLocaleString(dateLocale, {
    dateStyle: "medium",
    timeStyle: "short",
    hourCycle: "h23",
  });

/** To the second. */
export const moment = (instant: string): string =>
  new Date(instant).toLocaleString(dateLocale, {
    dateStyle: "medium",
    timeStyle: "medium",
    hourCycle: "h23",
  });

export const date = (instant: string): string =>
  new Date(instant).toLocaleDateString(dateLocale, { dateStyle: "medium" });

/** The time alone if it is today's, or else the date too. */
export const since = (instant: string): string =>
  new Date(instant).toDateString() === new Date().toDateString()
    ? time(instant)
    : dateTime(instant);

const SPANS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function ago(
  instant: string,
  nowMs: number = Date.now(),
  style: "long" | "narrow" = "long",
): string {
  const seconds = Math.max(1, (nowMs - Date.parse(instant)) / 1000);
  const [unit, length] = SPANS.find(([, length]) => seconds >= length) ?? ["second", 1];
  return new Intl.RelativeTimeFormat(locale, { style }).format(-Math.floor(seconds / length), unit);
}

/** A node's errors are written for its log: in lower case, with no full stop. */
export const sentence = (words: string): string =>
  words.charAt(0).toUpperCase() + words.slice(1) + (words.endsWith(".") ? "" : ".");

/** In its two largest units. */
export const duration = (ms: number): string => span(ms, "narrow");

export const durationInWords = (ms: number): string => span(ms, "long");

function span(ms: number, unitDisplay: "narrow" | "long"): string {
  const total = Math.floor(ms / 1000);
  if (total === 0) return text.audit.underASecond;
  const parts = [
    ["hour", Math.floor(total / 3600)],
    ["minute", Math.floor(total / 60) % 60],
    ["second", total < 3600 ? total % 60 : 0],
  ] as const;
  return parts
    .filter(([, count]) => count > 0)
    .map(([unit, count]) => count.toLocaleString(locale, { style: "unit", unit, unitDisplay }))
    .join(" ");
}
