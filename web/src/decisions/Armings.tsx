import type { VNode } from "preact";
import { all } from "../api.ts";
import { text } from "../messages.ts";
import type { Decision } from "../protocol.ts";
import { useRead } from "../ui/useRead.ts";
import { DecisionCard } from "./DecisionCard.tsx";

const POLL_MS = 5_000;

/** What an agent asks to do, or may do just now. */
export function Armings({ agent }: { agent: string }): VNode | null {
  const path = `agents/${agent}/armings`;
  const { data, reload } = useRead(() => all<Decision>(path), path, POLL_MS);
  return data?.length ? (
    <section class="section" aria-label={text.arming.list}>
      {data.map((decision) => (
        <DecisionCard key={decision.id} decision={decision} onChange={reload} />
      ))}
    </section>
  ) : null;
}
