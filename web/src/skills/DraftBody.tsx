import type { VNode } from "preact";
import { text } from "../messages.ts";
import type { Draft, SkillInput } from "../protocol.ts";
import { Pictured } from "../ui/Pictured.tsx";

const words = text.draft;

const labels = (inputs: SkillInput[]): string => inputs.map(({ label }) => label).join(" · ");

/** Instructions, and what they need. Their words come from a page, so they stay text. */
export function DraftBody({ draft }: { draft: Draft }): VNode {
  const { instructions, inputs, secrets, origins } = draft;
  const needs = [
    [words.eachTime, labels(inputs) || words.nothing],
    [words.once, secrets.length > 0 && `${labels(secrets)} ${words.lock}`],
    [words.sites, origins.join(" · ")],
  ] as const;
  return (
    <div class="draft-body">
      <ol>
        {instructions.map((instruction, place) => (
          <li key={place}>
            <bdi>{instruction.text}</bdi>
          </li>
        ))}
      </ol>
      <div>
        {needs.map(
          ([label, what]) =>
            what && (
              <p key={label}>
                <span class="muted">{label}</span>{" "}
                <bdi>
                  <Pictured words={what} />
                </bdi>
              </p>
            ),
        )}
      </div>
    </div>
  );
}
