// Listens to the person's mouse and keyboard while they have control.

import type { Button, Input } from "../../protocol.ts";
import { doubleEscape, isComposing, isReserved, Keys, modifiersOf, textOf } from "./keys.ts";
import { buttonOf, Pacer, pointOf, scrollOf } from "./pointer.ts";

export const isMac = /Mac|iPad|iPhone/.test(navigator.platform);

/** Where keys belong to this page's own controls. */
const OWN_KEYS = "input, textarea, dialog, .prompt, [role=menu]";

const NO_WIDTH = "\u200b";

export interface Capture {
  /** Covers the picture. */
  layer: HTMLElement;
  /** Holds the focus, since an input method works only in a text field. */
  sink: HTMLTextAreaElement;
  send(input: Input): void;
  /** Whether to send moves while no button is down. */
  hovers(): boolean;
  onEscapeEscape(): void;
  /** A paste with no copy before it here, so probably one meant from the person's own clipboard. */
  onOwnPaste(): void;
}

/** Listens until the returned function is called. */
export function capture(options: Capture): () => void {
  const { layer, sink } = options;
  const listening = new AbortController();
  const pacer = new Pacer(options.send);
  const keys = new Keys(isMac);
  const buttons = new Map<number, { button: Button; clicks: number }>();
  const isSecondEscape = doubleEscape();
  let copied = false;
  let pressedAt = { x: 0.5, y: 0.5 };

  const send = (input: Input) => pacer.send(input);
  const on = <K extends keyof HTMLElementEventMap>(
    target: EventTarget,
    type: K,
    listener: (event: HTMLElementEventMap[K]) => void,
    capture = false,
  ) => {
    const { signal } = listening;
    target.addEventListener(type, listener as EventListener, { signal, capture, passive: false });
  };
  const refuse = (event: Event) => event.preventDefault();
  const at = (event: MouseEvent) => ({
    ...pointOf(event, layer.getBoundingClientRect()),
    modifiers: modifiersOf(event),
  });
  const letGo = () => {
    if (keys.clear() || buttons.size > 0) send({ type: "let-go" });
    buttons.clear();
  };

  // Buttons come from mouse events: pointer events have no click count, and miss a second button.
  on(layer, "pointerdown", ({ pointerId }) => layer.setPointerCapture(pointerId));
  on(layer, "pointercancel", letGo);
  on(layer, "pointermove", (event) => {
    if (buttons.size > 0 || options.hovers()) send({ type: "move", ...at(event) });
  });
  on(layer, "mousedown", (event) => {
    event.preventDefault();
    sink.focus({ preventScroll: true });
    const button = buttonOf(event, isMac);
    if (!button) return;
    const press = { button, clicks: Math.min(Math.max(event.detail, 1), 3) };
    const place = at(event);
    buttons.set(event.button, press);
    send({ type: "button", down: true, ...press, ...place });
    pressedAt = place;
    // Within the event, Linux would take this for the person's own selection, and replace theirs.
    setTimeout(() => hideCaret(sink));
  });
  on(window, "mouseup", (event) => {
    const press = buttons.get(event.button);
    if (!press) return;
    event.preventDefault();
    buttons.delete(event.button);
    send({ type: "button", down: false, ...press, ...at(event) });
  });
  on(layer, "wheel", (event) => {
    event.preventDefault();
    send({ type: "wheel", ...scrollOf(event, layer.getBoundingClientRect()), ...at(event) });
  });
  on(layer, "contextmenu", refuse);
  on(layer, "auxclick", refuse);
  // A dropped file would otherwise replace this page.
  on(layer, "dragover", refuse);
  on(layer, "drop", refuse);

  const escapes = (event: KeyboardEvent) => {
    if (!isSecondEscape(event)) return;
    event.preventDefault();
    event.stopPropagation();
    options.onEscapeEscape();
  };
  on(window, "keydown", escapes, true);
  on(document, "keydown", (event) => {
    if (event.defaultPrevented) return;
    if (event.target !== sink) {
      if (!isStray(event)) return;
      sink.focus({ preventScroll: true });
    }
    if (isComposing(event) || isReserved(event, isMac)) return;
    event.preventDefault();
    keys.down(event).forEach(send);
    if (event.key === "F6") focusAddress();
    if ((isMac ? event.metaKey : event.ctrlKey) && !event.altKey) {
      copied ||= /^[cx]$/i.test(event.key);
      if (!copied && /^v$/i.test(event.key)) options.onOwnPaste();
    }
  });
  on(document, "keyup", (event) => keys.up(event).forEach(send));
  on(window, "blur", letGo);

  const type = (text: string | null) => text && send({ type: "text", text, secret: false });
  // Input methods and emoji pickers open beside the field that they type in.
  const moveSink = () => {
    layer.style.setProperty("--x", `${pressedAt.x}`);
    layer.style.setProperty("--y", `${pressedAt.y}`);
  };
  on(sink, "keydown", moveSink);
  on(sink, "compositionstart", () => {
    sink.classList.add("composing");
    moveSink();
  });
  on(sink, "compositionend", ({ data }) => {
    sink.classList.remove("composing");
    sink.value = "";
    // An input method can start from the selection.
    type(data.startsWith(NO_WIDTH) ? data.slice(1) : data);
  });
  on(sink, "beforeinput", (event) => {
    if (event.isComposing || event.inputType.includes("Composition")) return;
    event.preventDefault();
    if (event.inputType === "insertText") type(event.data);
  });
  on(sink, "paste", refuse);
  on(sink, "blur", () => {
    if (sink.value === NO_WIDTH) sink.value = "";
  });

  return () => listening.abort();
}

/**
 * While a field has a caret, Chromium runs frames after each press and release, and the picture that
 * answers the click has to wait for one. A selection has no caret, and composed text replaces it.
 */
function hideCaret(sink: HTMLTextAreaElement): void {
  if (sink.value || document.activeElement !== sink) return;
  sink.value = NO_WIDTH;
  sink.setSelectionRange(0, 1);
}

/** A key meant for the computer, pressed while the focus was nowhere, or left on a button. */
function isStray(event: KeyboardEvent): boolean {
  const { target } = event;
  if (!(target instanceof Element) || target === document.body) return true;
  return !target.closest(OWN_KEYS) && Boolean(textOf(event, isMac)?.trim());
}

export function focusAddress(): void {
  document.querySelector<HTMLElement>(".address")?.focus();
}

/** Gives the keyboard back to the computer, or to the stage when only watching. */
export function focusStage(): void {
  document.querySelector<HTMLElement>(".stage")?.focus({ preventScroll: true });
}

/** For a part that is being taken off the page, perhaps with the focus in it. */
export function rescueFocus(): void {
  queueMicrotask(() => document.activeElement === document.body && focusStage());
}
