import type { VNode } from "preact";
import { call } from "../api.ts";
import { text } from "../messages.ts";
import type { Node, NodeChange, Policy } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Check, Field, Select } from "../ui/Field.tsx";

export const MAX_NAME_CHARS = 80;

export const changeNode = (node: Node, change: NodeChange): Promise<Node> =>
  call("PATCH", `nodes/${node.id}`, change);

interface Props {
  node: Node;
  onClose(): void;
}

export function Edit({ node, isOwner, onClose }: Props & { isOwner: boolean }): VNode {
  const words = text.nodes.edit;
  const options = Object.entries(text.nodes.policies) as [Policy, string][];
  const save = async (form: FormData) => {
    // Only what was changed, so as not to undo somebody else's change.
    const changed = [...form].filter(([field, value]) => node[field as keyof NodeChange] !== value);
    await changeNode(node, Object.fromEntries(changed));
    onClose();
  };
  const policy = (name: "watch_policy" | "control_policy") => ({
    name,
    options,
    defaultValue: node[name],
    disabled: !isOwner,
  });
  return (
    <FormDialog title={words.title(node.name)} submit={text.save} onSubmit={save} onClose={onClose}>
      <Field
        label={words.name}
        name="name"
        defaultValue={node.name}
        maxLength={MAX_NAME_CHARS}
        required
      />
      <Select label={words.watch} {...policy("watch_policy")} />
      <Select
        label={words.control}
        hint={isOwner ? words.controlHint : words.notOwner}
        {...policy("control_policy")}
      />
    </FormDialog>
  );
}

export function RecordingSettings({ node, isOwner, onClose }: Props & { isOwner: boolean }): VNode {
  const words = text.recordings.settings;
  const save = async (form: FormData) => {
    const [watching, days] = [form.has("watching"), Number(form.get("days"))];
    const change = {
      ...(watching !== node.record_watching && { record_watching: watching }),
      ...(days !== node.retention_days && { retention_days: days }),
    };
    await changeNode(node, change);
    onClose();
  };
  return (
    <FormDialog
      title={words.title(node.name)}
      submit={text.save}
      disabled={!isOwner}
      onSubmit={save}
      onClose={onClose}
    >
      <p>{words.always}</p>
      {!isOwner && <p class="muted">{words.notOwner}</p>}
      <Check
        label={words.watching}
        name="watching"
        defaultChecked={node.record_watching}
        disabled={!isOwner}
      />
      <Field
        label={words.days}
        hint={words.daysHint}
        name="days"
        type="number"
        min={1}
        max={90}
        defaultValue={node.retention_days}
        disabled={!isOwner}
        required
      />
    </FormDialog>
  );
}

export function Expel({ node, how, onClose }: Props & { how: "revoke" | "remove" }): VNode {
  const { title, body, submit } = text.nodes[how];
  const path = how === "revoke" ? `nodes/${node.id}/token` : `nodes/${node.id}`;
  return (
    <FormDialog
      danger
      title={title(node.name)}
      submit={submit}
      onSubmit={() => call("DELETE", path).then(onClose)}
      onClose={onClose}
    >
      <p>{body}</p>
    </FormDialog>
  );
}
