import type { VNode } from "preact";
import { text } from "../messages.ts";
import type { Step } from "../protocol.ts";
import { Enlargeable } from "../ui/Enlargeable.tsx";
import { Pictured } from "../ui/Pictured.tsx";

const words = text.review;

interface Props {
  step: Step;
  before: Step | undefined;
  /** From 1. */
  number: number;
  thumbnail: string;
  removed: boolean;
  /** Without it, the step cannot be removed or restored. */
  onToggle?(): void;
}

const withoutScheme = (url: string): string => url.replace(/^https?:\/\//, "");

/** What the step acts on, and what it gives to that. */
function describe({ kind, url, target, value, redacted }: Step): [string, string | null] {
  const name = target && (target.name || target.selector || target.role);
  if (kind === "navigate") return [withoutScheme(url), null];
  if (kind === "wait") return [value || withoutScheme(url), null];
  const fixed = kind === "scroll" || kind === "click";
  const given = redacted
    ? words.secret
    : value === null || kind === "press"
      ? value
      : fixed && Object.hasOwn(words.values, value)
        ? (words.values[value] ?? value)
        : text.teach.quoted(value);
  return name ? [name, given] : [given ?? withoutScheme(url), null];
}

/** Everything from the page is text here, and its address is never a link. */
export function StepRow({ step, before, number, thumbnail, removed, onToggle }: Props): VNode {
  const [subject, given] = describe(step);
  const notes = [
    step.kind === "wait" && step.value && withoutScheme(step.url),
    before && before.tab !== step.tab && words.tab(step.tab + 1),
    step.redacted && words.redactions[step.redacted],
    step.scrubbed && words.scrubbed,
  ].filter(Boolean);
  return (
    <li class={removed ? "removed" : undefined}>
      <span class="step-number">{number}</span>
      <span class="step-kind">{words.kinds[step.kind]}</span>
      <div class="grow">
        <p class="step-words" title={step.url}>
          <bdi>{subject}</bdi>
          {given !== null && (
            <>
              <span class="muted">{" → "}</span>
              {step.redacted ? (
                <span class="warning">
                  <Pictured words={given} />
                </span>
              ) : (
                <bdi>{given}</bdi>
              )}
            </>
          )}
        </p>
        {notes.length > 0 && <p class="hint">{notes.join(" · ")}</p>}
      </div>
      {step.thumbnail && (
        <div class="step-picture">
          <Enlargeable src={thumbnail} alt={words.picture(number)} />
        </div>
      )}
      {onToggle && (
        <button
          type="button"
          class="button quiet"
          aria-label={removed ? words.restoreStep(number) : words.removeStep(number)}
          onClick={onToggle}
        >
          {removed ? words.restore : words.remove}
        </button>
      )}
    </li>
  );
}
