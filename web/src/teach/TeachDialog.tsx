import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { switchChannel } from "../computer/ChannelSwitch.tsx";
import { focusStage } from "../computer/input/capture.ts";
import { canTake, yours } from "../computer/readings.ts";
import type { State } from "../computer/state.ts";
import type { Surface } from "../computer/surface.ts";
import { text } from "../messages.ts";
import { isDisplay } from "../screens.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { Alert, Form } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { isIntent } from "./api.ts";
import { IntentField } from "./IntentField.tsx";

const words = text.teach;

const isRecording = ({ view }: State): boolean => view?.teaching?.state === "recording";

export const canTeach = ({ node, state }: Surface): boolean =>
  Boolean(node && !node.external_agent_id) && !isRecording(state);

export function TeachButton(surface: Surface): VNode | null {
  if (!surface.node || surface.node.external_agent_id) return null;
  return (
    <button
      type="button"
      class="button teach-open"
      aria-haspopup="dialog"
      aria-keyshortcuts="L"
      disabled={!canTeach(surface)}
      onClick={() => surface.show("teach")}
    >
      <Icon name="teach" />
      {words.open}
    </button>
  );
}

export function TeachDialog(surface: Surface): VNode {
  const { agent, node, screen, show } = surface;
  const refusal = isDisplay(screen)
    ? text.screens.noTeaching
    : node?.capabilities?.browser === false && words.noBrowser;
  const close = () => show(null);
  return (
    <Dialog title={words.title(agent.name)} onClose={close}>
      {refusal ? (
        <>
          <p class="guard" role="alert">
            <Icon name="blocked" />
            <span class="grow">{refusal(agent.name)}</span>
          </p>
          <div class="actions">
            <button type="button" class="button" onClick={close}>
              {text.close}
            </button>
          </div>
        </>
      ) : (
        <Start {...surface} />
      )}
    </Dialog>
  );
}

function Start(surface: Surface): VNode {
  const { state, dispatch, show, agent, nodeName, model } = surface;
  const [intent, setIntent] = useState("");
  const body = useRef<HTMLDivElement>(null);
  const inControl = yours(state) !== null;
  const started = isRecording(state);
  // A refusal comes as a note on the status line, which this dialog may hide.
  const [oldNote] = useState(state.note);

  useLayoutEffect(() => {
    // After the dialog has opened, and has put the focus on its first control.
    if (inControl) queueMicrotask(() => body.current?.querySelector("input")?.focus());
  }, [inControl]);
  useLayoutEffect(() => {
    if (!started) return;
    show(null);
    return () => queueMicrotask(focusStage);
  }, [started, show]);

  const start = () => {
    switchChannel(surface, "screen");
    dispatch({ type: "tell", message: { type: "demonstrate", intent: intent.trim() } });
  };
  return (
    <Form
      submit={words.start}
      disabled={!inControl || !isIntent(intent)}
      onSubmit={start}
      onCancel={() => show(null)}
    >
      {!inControl && <Guard {...surface} />}
      <div ref={body} class={inControl ? "form" : "form muted"}>
        <p>{words.how(agent.name, nodeName)}</p>
        <p>
          <b>{words.captured}</b>
        </p>
        <p>{words.afterwards(agent.name)}</p>
        <IntentField label={words.intent} value={intent} onChange={setIntent} />
        <p class="muted">
          {model ? `${words.byModel(agent.name)} ${words.model(model)}` : words.byRules}
        </p>
      </div>
      <Alert>{state.note !== oldNote && state.note?.text}</Alert>
    </Form>
  );
}

function Guard({ state, dispatch, show, agent, touchOnly }: Surface): VNode {
  const { view, intent } = state.control;
  const denial = view?.denied_by && text.control.denied[view.denied_by];
  const barred = denial || (touchOnly && text.control.hint.touchOnly);
  const take = () => {
    // Asking its holder for it happens on the stage.
    if (view?.mode.type === "other") show(null);
    dispatch({ type: "take" });
  };
  return (
    <div class="guard">
      <Icon name="warning" />
      <div class="grow">
        <p>{words.guard(agent.name)}</p>
        {barred && <p>{barred}</p>}
      </div>
      <button
        type="button"
        class="button amber"
        disabled={Boolean(barred) || !canTake(state)}
        onClick={take}
      >
        <Icon name={intent.type === "taking" ? "spinner" : "pointer"} />
        {words.take}
      </button>
    </div>
  );
}
