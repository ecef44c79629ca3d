// The buttons that lead on from a stopped view.

import type { VNode } from "preact";
import { text } from "../messages.ts";
import type { Surface } from "./surface.ts";

export function Restart({ dispatch, label }: Surface & { label: string }): VNode {
  const restart = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    // The button is about to go, and the keyboard's place should not go with it.
    currentTarget.closest<HTMLElement>(".stage")?.focus();
    dispatch({ type: "start" });
  };
  return (
    <button type="button" class="button primary" onClick={restart}>
      {label}
    </button>
  );
}

export function PickAnother({ show }: Surface): VNode {
  return (
    <button type="button" class="button" aria-haspopup="dialog" onClick={() => show("picker")}>
      {text.picker.another}
    </button>
  );
}

export function Go({ to, label }: { to: string; label: string }): VNode {
  return (
    <button type="button" class="button primary" onClick={() => location.assign(to)}>
      {label}
    </button>
  );
}
