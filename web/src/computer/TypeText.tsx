import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import { fits } from "./control.ts";
import { focusStage } from "./input/capture.ts";

const words = text.typeText;

/** The one way in for a password manager's text. The field alone holds it, and only while open. */
export function TypeText({ onType }: { onType(typed: string): void }): VNode {
  const sheet = useRef<HTMLDialogElement>(null);
  const field = useRef<HTMLInputElement>(null);
  const close = (event: Event) => {
    event.preventDefault();
    if (field.current) field.current.value = "";
    field.current?.setCustomValidity("");
    sheet.current?.close();
    focusStage();
  };
  const submit = (event: Event) => {
    if (field.current?.value) onType(field.current.value);
    close(event);
  };
  return (
    <>
      <button
        type="button"
        class="tool worded"
        aria-label={words.open}
        onClick={() => sheet.current?.showModal()}
      >
        <Icon name="keyboard" />
        <span>{words.open}</span>
      </button>
      <dialog ref={sheet} class="sheet type-text" aria-label={words.title} onCancel={close}>
        <form class="stack" onSubmit={submit}>
          <h2>{words.title}</h2>
          <p class="muted">{words.help}</p>
          <label>
            {words.field}
            <input
              ref={field}
              type="password"
              class="field"
              autocomplete="off"
              onInput={({ currentTarget: input }) =>
                input.setCustomValidity(
                  fits(input.value) ? "" : text.control.hints["text-too-long"],
                )
              }
            />
          </label>
          <div class="actions">
            <button type="button" class="button" onClick={close}>
              {text.prompts.cancel}
            </button>
            <button type="submit" class="button primary">
              {words.submit}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
