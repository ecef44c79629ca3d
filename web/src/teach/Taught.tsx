import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { text } from "../messages.ts";
import type { Demonstration } from "../protocol.ts";

/** Links to demonstrations, from where their session or their drafting is shown. */
export function Taught({ demonstrations }: { demonstrations: Demonstration[] }): VNode {
  return (
    <>
      {demonstrations.map(({ id, intent, state }) => (
        <p key={id}>
          <a href={paths.demonstration(id)}>{text.review.named(intent)}</a>
          <span class="muted">{` · ${text.review.states[state]}`}</span>
        </p>
      ))}
    </>
  );
}
