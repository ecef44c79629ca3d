import type { VNode } from "preact";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { focusStage } from "./input/capture.ts";
import { refusedFor } from "./obstacles.ts";
import { left, phase, quality, yours } from "./readings.ts";
import type { Surface } from "./surface.ts";

const SOON_MS = 300_000;

/** The mode in words, and under it the latest news. Screen readers hear changes to either. */
export function StatusLine(surface: Surface): VNode {
  const { state } = surface;
  const { computer } = text;
  const { active, chosen, lowered } = quality(state);
  const reason = state.link.step === "stopped" && refusedFor(state.link.why);
  const standing = reason ? text.unwatchable.briefly[reason] : null;
  const news = state.note?.text ?? (lowered ? computer.lowered(active, chosen) : standing);
  return (
    <div class="status">
      <p role="status" class="mode">
        {modeInWords(surface)}
        {phase(state) === "stalled" && ` ${computer.stale}`}
      </p>
      <div class="status-news">
        <Timer {...surface} />
        <p
          aria-live="polite"
          class={state.note ? "news" : lowered ? "news warning" : "news muted"}
          title={news ?? ""}
        >
          {news}
        </p>
        {!news && !yours(state) && <p class="news muted">{computer.free}</p>}
      </div>
    </div>
  );
}

function modeInWords({ state, agent, me, channel, nodeName, touchOnly }: Surface): string {
  const { view, intent, card } = state.control;
  const mode = view?.mode;
  if (phase(state) === "stopped") return text.computer.notWatching;
  if (mode?.type === "yours") return text.control.yours(agent.name);
  if (mode?.type === "taking" || intent.type === "taking") return text.control.taking(agent.name);
  if (mode?.type === "other" && mode.same_agent) {
    return text.control.other(mode.person.id === me.id ? null : mode.person.name, agent.name);
  }
  if (card?.type === "cut-off") return text.control.cutOff;
  if (channel === "screen") return text.computer.watching(agent.name);
  return text.computer.watchingShell(nodeName, !touchOnly && !view?.denied_by);
}

function Timer({ state, dispatch }: Surface): VNode | null {
  const mode = yours(state);
  if (!mode) return null;
  const ms = left(state, mode.ends_in_ms);
  const extend = () => {
    focusStage();
    dispatch({ type: "tell", message: { type: "extend" } });
  };
  return (
    <p class="news timer">
      <span
        role="timer"
        class={ms < SOON_MS ? "warning" : "muted"}
        title={text.control.timerHint(Math.round(state.control.stretchMs / 60_000))}
      >
        {text.control.endsIn(format.countdown(ms))}
      </span>
      {mode.can_extend && (
        <button type="button" class="link" title={text.control.extendHint} onClick={extend}>
          {text.control.extend}
        </button>
      )}
    </p>
  );
}
