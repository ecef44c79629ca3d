import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import { MAX_NOTE_CHARS } from "./control.ts";
import { rescueFocus } from "./input/capture.ts";
import { canTake, phase, yours } from "./readings.ts";
import type { Surface } from "./surface.ts";

/** Take over with its limit, or Give back with its note. Both fill the same box. */
export function Handover(surface: Surface): VNode | null {
  if (surface.node?.external_agent_id) {
    return (
      <div class="handover">
        <p class="limit muted">{text.external.watchOnly}</p>
      </div>
    );
  }
  if (yours(surface.state)) return <GiveBack {...surface} />;
  return surface.touchOnly ? null : <TakeOver {...surface} />;
}

/** The buttons swap places, so the second half of a double click would undo the first. */
const isRepeat = (event: MouseEvent): boolean => event.detail > 1;

function TakeOver({ state, dispatch, channel }: Surface): VNode {
  const policy = state.control.view?.denied_by;
  const denial = policy ? text.control.denied[policy] : undefined;
  // The limit is about a page in the browser, so it is said only while one is shown.
  const limited = !denial && channel === "screen" && phase(state) !== "stopped";
  return (
    <div class="handover">
      <p id="limit" class="limit muted" title={limited ? text.control.limitInFull : undefined}>
        {limited ? text.control.limit : denial}
      </p>
      <button
        type="button"
        class="button primary"
        title={denial}
        aria-describedby="limit"
        aria-keyshortcuts="T"
        disabled={Boolean(denial) || !canTake(state)}
        onClick={(event) => isRepeat(event) || dispatch({ type: "take" })}
      >
        <Icon name={state.control.intent.type === "taking" ? "spinner" : "pointer"} />
        {text.control.take}
      </button>
    </div>
  );
}

function GiveBack({ state, dispatch, agent }: Surface): VNode {
  useLayoutEffect(() => {
    const askFirst = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", askFirst);
    return () => {
      window.removeEventListener("beforeunload", askFirst);
      rescueFocus();
    };
  }, []);
  const isLeaving = ["draining", "leaving"].includes(state.control.intent.type);
  const submit = (event: Event) => {
    event.preventDefault();
    dispatch({ type: "give-back" });
  };
  return (
    <form class="handover" onSubmit={submit}>
      <input
        type="text"
        class="field"
        aria-label={text.control.note(agent.name)}
        placeholder={text.control.noteHint(agent.name)}
        autocomplete="off"
        maxLength={MAX_NOTE_CHARS}
        value={state.control.note}
        onInput={({ currentTarget }) => dispatch({ type: "write-note", text: currentTarget.value })}
      />
      <button
        type="submit"
        class="button amber"
        aria-busy={isLeaving}
        onClick={(event) => isRepeat(event) && event.preventDefault()}
      >
        {isLeaving && <Icon name="spinner" />}
        {text.control.giveBack}
      </button>
    </form>
  );
}
