import type { VNode } from "preact";
import { locale, text } from "../messages.ts";
import type { Cost, Run, RunState } from "../protocol.ts";

const TONES: Record<RunState, string> = {
  running: "live",
  succeeded: "live",
  failed: "stalled",
  expired: "stalled",
  cancelled: "",
};

export function RunBadge({ run }: { run: Run }): VNode {
  return <span class={`badge ${TONES[run.state]}`}>{text.task.states[run.state]}</span>;
}

/** A draft can cost far less than a cent, which two decimals would show as nothing. */
const dollars = (usd: number): string =>
  usd.toLocaleString(locale, {
    style: "currency",
    currency: "USD",
    ...(usd > 0 && usd < 0.1 && { maximumSignificantDigits: 2 }),
  });

export function costOf({ model, input_tokens: read, output_tokens: written, usd }: Cost): string {
  if (model === null) return text.runs.free;
  const tokens = text.runs.tokens(read.toLocaleString(locale), written.toLocaleString(locale));
  return [usd !== null && dollars(usd), model, tokens].filter(Boolean).join(" · ");
}
