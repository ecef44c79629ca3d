import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { paths } from "../../addresses.ts";
import { api } from "../../api.ts";
import { text } from "../../messages.ts";
import type { AgentWithTokens, Node, ScreenKind } from "../../protocol.ts";
import { FormDialog } from "../../ui/Dialog.tsx";
import { Field, Select } from "../../ui/Field.tsx";
import { create } from "./api.ts";
import { ScreenChoice } from "./Screen.tsx";
import { Tokens } from "./Tokens.tsx";
import { field, hosts } from "./view.ts";

export function NewAgent({ onClose }: { onClose(): void }): VNode {
  const [nodes, setNodes] = useState<Node[]>([]);
  const [picked, pick] = useState<string | null>(null);
  const [screen, setScreen] = useState<ScreenKind>("browser");
  const [made, setMade] = useState<AgentWithTokens | null>(null);
  useEffect(() => {
    // Without the list an agent can still be made, and pinned later.
    api.nodes().then(setNodes, () => setNodes([]));
  }, []);
  const options = hosts(nodes);
  const node = nodes.find(({ id }) => id === (picked ?? options[0]?.[0]));
  const words = text.agents.add;
  const add = async (form: FormData) => {
    const name = field(form, "name") ?? "";
    setMade(await create({ name, screen, ...(node && { node_id: node.id }) }));
  };
  if (made) {
    return (
      <Tokens agent={made} onClose={onClose}>
        <a class="button" href={paths.agent(made.id)}>
          {words.open}
        </a>
      </Tokens>
    );
  }
  return (
    <FormDialog title={words.title} submit={words.submit} onSubmit={add} onClose={onClose}>
      <Field name="name" label={words.name} required />
      {options.length > 0 && (
        <Select name="node" label={text.agents.computer} options={options} onPick={pick} />
      )}
      <ScreenChoice node={node} value={screen} onPick={setScreen} />
    </FormDialog>
  );
}
