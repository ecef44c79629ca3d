import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { paths } from "../../addresses.ts";
import { api } from "../../api.ts";
import { text } from "../../messages.ts";
import type { AgentWithTokens } from "../../protocol.ts";
import { FormDialog } from "../../ui/Dialog.tsx";
import { Field, Select } from "../../ui/Field.tsx";
import { create } from "./api.ts";
import { Tokens } from "./Tokens.tsx";
import { field, hosts } from "./view.ts";

export function NewAgent({ onClose }: { onClose(): void }): VNode {
  const [options, setOptions] = useState<[string, string][]>([]);
  const [made, setMade] = useState<AgentWithTokens | null>(null);
  useEffect(() => {
    // Without the list an agent can still be made, and pinned later.
    api.nodes().then(
      (nodes) => setOptions(hosts(nodes)),
      () => setOptions([]),
    );
  }, []);
  const words = text.agents.add;
  const add = async (form: FormData) => {
    const node = field(form, "node");
    setMade(await create({ name: field(form, "name") ?? "", ...(node && { node_id: node }) }));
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
      {options.length > 0 && <Select name="node" label={text.agents.computer} options={options} />}
    </FormDialog>
  );
}
