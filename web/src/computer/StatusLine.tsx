import type { VNode } from "preact";
import { text } from "../messages.ts";
import { phase, quality } from "./readings.ts";
import type { Surface } from "./surface.ts";

/** The mode in words, and under it the latest news. Screen readers hear changes to either. */
export function StatusLine({ state, agent }: Surface): VNode {
  const { computer } = text;
  const { active, chosen, lowered } = quality(state);
  const mode = phase(state) === "stopped" ? computer.notWatching : computer.watching(agent.name);
  const news = state.note?.text ?? (lowered ? computer.lowered(active, chosen) : null);
  return (
    <div class="status">
      <p role="status" class="mode">
        {mode}
        {phase(state) === "stalled" && ` ${computer.stale}`}
      </p>
      <p aria-live="polite" class={state.note ? "news" : "news warning"}>
        {news}
      </p>
      {!news && <p class="news muted">{computer.free}</p>}
    </div>
  );
}
