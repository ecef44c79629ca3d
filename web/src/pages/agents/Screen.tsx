import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { text } from "../../messages.ts";
import type { Node, ScreenKind } from "../../protocol.ts";
import { offers, SCREENS } from "../../screens.ts";
import { FormDialog } from "../../ui/Dialog.tsx";
import { Select } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { Section } from "../../ui/Section.tsx";
import { change, restart } from "./api.ts";
import { barred, nodeOf, type View } from "./view.ts";

const words = text.screens;

interface ChoiceProps {
  node: Node | undefined;
  value: ScreenKind;
  disabled?: boolean;
  onPick(screen: ScreenKind): void;
}

/** What a computer does not offer can still be picked: the server's refusal says how to get it. */
export function ScreenChoice({ node, ...select }: ChoiceProps): VNode {
  const named = (screen: ScreenKind) =>
    node && !offers(node, screen)
      ? words.notOffered(words.choices[screen], node.name)
      : words.choices[screen];
  return (
    <Select
      label={words.label}
      hint={words.explained[select.value]}
      options={SCREENS.map((screen) => [screen, named(screen)] as const)}
      {...select}
    />
  );
}

export function Screen(view: View): VNode {
  const { agent, reload } = view;
  const [picked, pick] = useState<ScreenKind | null>(null);
  const screen = picked ?? agent.screen;
  const why = barred(view);
  const save = () => change(agent.id, { screen }).then(reload);
  return (
    <Section title={words.title} hint={why ?? words.hint}>
      <Form submit={text.save} done={text.saved} disabled={why !== null} onSubmit={save}>
        <ScreenChoice node={nodeOf(view)} value={screen} disabled={why !== null} onPick={pick} />
      </Form>
    </Section>
  );
}

export function RestartScreen({ agent, reload }: View): VNode {
  const [asking, setAsking] = useState(false);
  const { action, confirm, warning } = words.restart;
  const close = () => setAsking(false);
  const submit = () => restart(agent.id).then(reload).then(close);
  return (
    <>
      <button type="button" class="button" onClick={() => setAsking(true)}>
        {action}
      </button>
      {asking && (
        <FormDialog title={confirm(agent.name)} submit={action} onSubmit={submit} onClose={close}>
          <p>{warning}</p>
        </FormDialog>
      )}
    </>
  );
}
