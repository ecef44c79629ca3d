// The page's side of control. The server decides who has it; these rules decide what is sent when.

import { text } from "../messages.ts";
import type { ControlView, Input, Notice, Problem, ToViewer } from "../protocol.ts";
import { type Control, type ControlEvent, type Effect, noControl, TIMING } from "./state.ts";

/** Input that waits for a grant or a channel. Past this, all of it is dropped. */
export const MAX_WAITING = 512;
export const MAX_TEXT_BYTES = 4096;
export const MAX_NOTE_CHARS = 2000;

/** One step's view of the machine. `control` is a copy, which the step may change. */
export interface Turn {
  control: Control;
  now: number;
  note(words: string): void;
}

export const isYours = ({ view }: Control): boolean => view?.mode.type === "yours";

/** From the press of Take over, so that no key after it is lost, until the press of Give back. */
export const takesInput = (control: Control): boolean =>
  control.intent.type === "taking" || (control.intent.type === "none" && isYours(control));

export const fits = (words: string): boolean =>
  new TextEncoder().encode(words).length <= MAX_TEXT_BYTES;

export function act(turn: Turn, event: ControlEvent): Effect[] {
  const { control } = turn;
  switch (event.type) {
    case "take":
      return take(turn);
    case "give-back":
      return giveBack(turn);
    case "write-note":
      control.note = event.text;
      return [];
    case "tell":
      if (event.message.type === "request-control") control.card = null;
      return control.view ? [{ type: "send", message: event.message }] : [];
    case "close-card":
      control.card = null;
      return [];
    case "input":
      return input(turn, event.input);
    case "answer": {
      const effects = input(turn, { type: "answer", id: event.id, answer: event.answer });
      if (effects.length && control.prompt?.id === event.id) control.prompt = null;
      return effects;
    }
    case "channel-up":
      control.channelOpen = true;
      return isYours(control) ? begin(control) : [];
    case "from-node":
      return fromNode(turn, event.message);
  }
}

function take({ control, now, note }: Turn): Effect[] {
  const { view } = control;
  if (!view || isYours(control) || control.intent.type !== "none") return [];
  if (view.denied_by) {
    note(text.control.denied[view.denied_by]);
    return [];
  }
  control.intent = { type: "taking", until: now + TIMING.grant };
  control.card = null;
  return [{ type: "send", message: { type: "take-control" } }];
}

/** Input and the give-back travel apart, so the node is first asked to confirm the last input. */
function giveBack(turn: Turn): Effect[] {
  const { control, now } = turn;
  if (!isYours(control) || control.intent.type !== "none") return [];
  if (!control.channelOpen) return leave(turn);
  control.lastId += 1;
  control.intent = { type: "draining", until: now + TIMING.drain };
  return [
    { type: "relay", message: { type: "input", input: { type: "let-go" }, id: control.lastId } },
    { type: "alarm", ms: TIMING.drain },
  ];
}

function leave({ control, now }: Turn): Effect[] {
  control.intent = { type: "leaving", until: now + TIMING.grant };
  control.waiting = [];
  const note = control.note.trim();
  return [{ type: "send", message: { type: "give-back", ...(note && { note }) } }];
}

function input({ control, now, note }: Turn, input: Input): Effect[] {
  if (!takesInput(control)) return [];
  if (!textsOf(input).every(fits)) {
    note(text.control.hints["text-too-long"]);
    return [];
  }
  if (isYours(control) && control.channelOpen) return [relay(input)];
  if (input.type === "move") return [];
  if (control.waiting.length < MAX_WAITING) {
    control.waiting = [...control.waiting, { input, at: now }];
  } else {
    control.waiting = [];
    note(text.control.inputLost);
  }
  return [];
}

function textsOf(input: Input): string[] {
  const fields = input.type === "answer" ? input.answer : input;
  return Object.values(fields).filter((value) => typeof value === "string");
}

const relay = (input: Input): Effect => ({ type: "relay", message: { type: "input", input } });

function begin(control: Control): Effect[] {
  if (!control.channelOpen) return [];
  const waiting = control.waiting.map(({ input }) => relay(input));
  control.waiting = [];
  return [{ type: "relay", message: { type: "sync" } }, ...waiting];
}

function fromNode(turn: Turn, message: ToViewer): Effect[] {
  const { control } = turn;
  if (!isYours(control)) return [];
  if (message.type === "cursor") control.cursor = message.shape;
  if (message.type === "toolbar") control.toolbar = message.toolbar;
  if (message.type === "prompt") control.prompt = message.prompt;
  if (message.type === "hint") turn.note(text.control.hints[message.hint]);
  const drained = message.type === "done" && message.id === control.lastId;
  return drained && control.intent.type === "draining" ? leave(turn) : [];
}

export function viewed({ control, now }: Turn, view: ControlView): Effect[] {
  const before = control.view?.mode.type;
  const { mode } = view;
  control.view = view;
  control.viewAt = now;
  if (mode.type === "yours") {
    if (before === "yours") return [];
    control.intent = { type: "none" };
    control.card = null;
    control.stretchMs = mode.ends_in_ms;
    return begin(control);
  }
  if (before === "yours" || (before === "taking" && mode.type !== "taking")) forget(control);
  if (control.card?.type === "held" && mode.type !== "other") control.card = null;
  if (control.card?.type === "cut-off" && mode.type === "free") {
    control.card = { type: "released", reason: "disconnected", yours: true };
  }
  return [];
}

export function noticed({ control, note }: Turn, notice: Notice): void {
  if (notice.type !== "released") control.card = notice;
  else if (notice.reason === "handed-over") notice.yours && note(text.control.handedOver);
  else if (notice.reason !== "given-back") control.card = notice;
  else if (notice.yours) control.note = "";
}

/** Returns whether a card now explains the problem. */
export function refusedControl({ control }: Turn, { code }: Problem): boolean {
  const { type } = control.intent;
  if (type === "leaving") control.intent = { type: "none" };
  if (type !== "taking") return false;
  forget(control);
  if (code !== "control-held" || control.view?.mode.type !== "other") return false;
  control.card = { type: "held" };
  return true;
}

export function judgeControl(turn: Turn): Effect[] {
  const { control, now } = turn;
  const { intent, waiting } = control;
  if (waiting[0] && now - waiting[0].at >= TIMING.staleInput) {
    control.waiting = [];
    turn.note(text.control.inputLost);
  }
  if (intent.type === "none" || now < intent.until) return [];
  if (intent.type === "draining") return leave(turn);
  control.intent = { type: "none" };
  control.waiting = [];
  turn.note(text.control.noAnswer);
  return [];
}

/** The grant is bound to the socket, so nothing of it outlasts one. The unsent note does. */
export function disconnected(control: Control): Control {
  const card = isYours(control) ? ({ type: "cut-off" } as const) : control.card;
  return { ...noControl, note: control.note, card: card?.type === "held" ? null : card };
}

function forget(control: Control): void {
  const { intent, waiting, cursor, toolbar, prompt } = noControl;
  Object.assign(control, { intent, waiting, cursor, toolbar, prompt });
}
