import type { VNode } from "preact";
import { phase, yours } from "../readings.ts";
import type { Surface } from "../surface.ts";
import { Files, PageDialog, Picker, SignIn } from "./forms.tsx";
import { List } from "./List.tsx";
import type { Reply } from "./Panel.tsx";

/** Draws what the browser shows outside its page, and so outside the picture. */
export function Prompts({ state, dispatch }: Surface): VNode | null {
  const replyTo =
    (id: number): Reply =>
    (answer) =>
      dispatch({ type: "answer", id, answer });
  const dialog = state.control.view && phase(state) !== "connecting" ? state.view?.dialog : null;
  if (dialog) {
    return (
      <div key={`dialog-${dialog.id}`} class="prompts dim">
        <PageDialog dialog={dialog} reply={yours(state) && replyTo(dialog.id)} />
      </div>
    );
  }
  const { prompt } = state.control;
  if (!prompt) return null;
  const { id, kind, anchor } = prompt;
  const props = { anchor, reply: replyTo(id) };
  if (kind.type === "files" || kind.type === "sign-in") {
    return (
      <div key={id} class="prompts dim">
        {kind.type === "files" ? <Files {...kind} {...props} /> : <SignIn {...kind} {...props} />}
      </div>
    );
  }
  // As in a browser, a click beside a popup only closes it.
  const beside = (event: Event) => {
    if (event.target !== event.currentTarget) return;
    event.preventDefault();
    props.reply({ type: "cancel" });
  };
  const suggests = kind.type === "list" && kind.suggestions;
  return (
    <div key={id} class={suggests ? "prompts through" : "prompts"} onPointerDown={beside}>
      {kind.type === "list" ? <List {...kind} {...props} /> : <Picker {...kind} {...props} />}
    </div>
  );
}
