import type { VNode } from "preact";
import { text } from "../messages.ts";
import { isDisplay } from "../screens.ts";
import { Icon } from "../ui/Icon.tsx";
import { Pictured } from "../ui/Pictured.tsx";
import { nodeClock, phase, qualities, quality, yours } from "./readings.ts";
import type { Surface } from "./surface.ts";

const DOT = " · ";

export function Strip({ state, agent, node, nodeName, channel, screen, show }: Surface): VNode {
  const clock = nodeClock(state);
  const isExternal = Boolean(node?.external_agent_id);
  const { active, lowered } = quality(state);
  const badge = text.strip.badges[phase(state)];
  const recording = phase(state) === "stopped" ? undefined : state.view?.recording;
  const masking =
    channel === "screen" && isDisplay(screen)
      ? `${text.screens.recorded} ${text.screens.unmasked[screen]}`
      : text.recordings.onHint;
  return (
    <section class="strip" aria-label={text.strip.label}>
      <p class="identity">
        <bdi class="name">{agent.name}</bdi>
        {DOT}
        <button
          type="button"
          class="node-name"
          title={text.picker.title}
          aria-haspopup="dialog"
          aria-keyshortcuts="N"
          onClick={() => show("picker")}
        >
          <bdi class="clip">{nodeName}</bdi>
          <Icon name="chevron" />
        </button>
        {!isExternal && DOT}
        {!isExternal && (
          <span class="clock">{clock ? text.strip.clock(clock.time) : text.strip.noClock}</span>
        )}
        {clock?.stale && (
          <span class="warning" title={text.strip.staleClockHint(nodeName)}>
            {` ${text.strip.staleClock}`}
          </span>
        )}
        {DOT}
        {text.strip.channels[channel]}
        {DOT}
        {qualities(state).length > 1 ? text.quality[active] : text.strip.noQuality}
        {lowered && (
          <span
            class="warning"
            role="img"
            aria-label={text.strip.lowered(active)}
            title={text.strip.lowered(active)}
          >
            <Pictured words=" ⚠" />
          </span>
        )}
      </p>
      {recording?.type === "stopped" && (
        <p class="not-recorded" role="alert">
          {text.recordings.stopped[recording.why]}
        </p>
      )}
      <div class="badges">
        {isExternal && (
          <span class="chip" title={text.external.hint(agent.name)}>
            {text.external.chip}
          </span>
        )}
        {channel === "screen" && node && !isExternal && (
          <span class="chip" title={text.screens.hints(agent.name, nodeName)[screen]}>
            {text.screens.names[screen]}
          </span>
        )}
        <span class={`badge ${phase(state)}`} title={badge.hint}>
          {badge.word}
        </span>
        {recording?.type === "on" && (
          <span class="badge recorded" title={masking}>
            {text.recordings.on}
          </span>
        )}
        {channel === "terminal" && !yours(state) && (
          <span class="chip" title={text.strip.readOnlyHint}>
            {text.strip.readOnly}
          </span>
        )}
        {yours(state) && (
          <span class="badge you" title={text.strip.youHint}>
            <Pictured words={text.strip.you} />
          </span>
        )}
      </div>
    </section>
  );
}
