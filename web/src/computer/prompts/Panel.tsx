import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { text } from "../../messages.ts";
import type { Answer, Rect } from "../../protocol.ts";
import { rescueFocus } from "../input/capture.ts";

export type Reply = (answer: Answer) => void;

const GAP = 4;

/** Puts an element under its anchor, or over it where there is more room, inside the picture. */
export function useAnchor<T extends HTMLElement>(anchor: Rect | null): { current: T | null } {
  const ref = useRef<T>(null);
  useLayoutEffect(() => {
    const self = ref.current;
    const room = self?.parentElement;
    if (!self || !room || !anchor) return;
    const { clientWidth: width, clientHeight: height } = room;
    const within = (value: number, most: number) => Math.max(0, Math.min(value, most));
    const top = within(anchor.y * height - GAP, height);
    const bottom = within((anchor.y + anchor.height) * height + GAP, height);
    const under = self.scrollHeight <= height - bottom || height - bottom >= top;
    const { style } = self;
    style.margin = "0";
    style.right = "auto";
    style.minWidth = `${within(anchor.width * width, Math.min(width, 480))}px`;
    style.maxHeight = `${Math.max(under ? height - bottom : top, Math.min(height, 160)) - GAP}px`;
    style.left = `${within(anchor.x * width, width - self.offsetWidth)}px`;
    style.top = `${within(under ? bottom : top - self.offsetHeight, height - self.offsetHeight)}px`;
  });
  return ref;
}

/** Takes the keyboard while shown, and then returns it to the computer. */
export function useFocus(ref: { current: HTMLElement | null }, wanted = true): void {
  useLayoutEffect(() => {
    const self = ref.current;
    if (!self || !wanted) return;
    const first = self.querySelector<HTMLElement>("input, [type=submit]:enabled") ?? self;
    first.focus({ preventScroll: true });
    if (first instanceof HTMLInputElement && first.type === "text") first.select();
    return rescueFocus;
  }, [ref, wanted]);
}

interface Props {
  title: string;
  alert?: boolean;
  anchor?: Rect | null;
  /** The buttons' words. With `cancel: null` there is only the one. */
  submit: string;
  cancel?: string | null;
  disabled?: boolean;
  /** Without it the panel can only be read. */
  reply: Reply | null;
  answer(form: FormData): Answer;
  children: ComponentChildren;
}

/** A question from the browser, as a small form over the picture. */
export function Panel(props: Props): VNode {
  const { title, alert, anchor = null, reply, cancel = text.prompts.cancel } = props;
  const ref = useAnchor<HTMLDivElement>(anchor);
  useFocus(ref, reply !== null);
  const dismiss = (event: Event) => {
    event.preventDefault();
    reply?.({ type: "cancel" });
  };
  const submit = (event: Event & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    reply?.(props.answer(new FormData(event.currentTarget)));
  };
  const role = alert
    ? ({ role: "alertdialog", "aria-describedby": "page-says" } as const)
    : ({ role: "dialog" } as const);
  return (
    // biome-ignore lint/a11y: the role is one of the two above
    <div
      ref={ref}
      class="prompt panel"
      {...role}
      aria-label={title}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && !event.isComposing && dismiss(event)}
    >
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {props.children}
        {reply && (
          <div class="actions">
            {cancel && (
              <button type="button" class="button" onClick={dismiss}>
                {cancel}
              </button>
            )}
            <button type="submit" class="button primary" disabled={props.disabled}>
              {props.submit}
            </button>
          </div>
        )}
      </form>
    </div>
  );
}
