import type { VNode } from "preact";
import { call } from "../api.ts";
import { text } from "../messages.ts";
import type { Node, Switches } from "../protocol.ts";
import { Dialog, FormDialog } from "../ui/Dialog.tsx";
import { Check } from "../ui/Field.tsx";
import { Alert } from "../ui/Form.tsx";
import { useRead } from "../ui/useRead.ts";

export const PARTS = ["browser", "files", "terminal"] as const;
const words = text.tools.switches;

interface Props {
  node: Node;
  isOwner: boolean;
  onClose(): void;
}

export function SwitchesDialog({ node, isOwner, onClose }: Props): VNode | null {
  const path = `nodes/${node.id}/switches`;
  const { data: switches, error } = useRead(() => call<Switches>("GET", path), path);
  const frame = { title: words.title(node.name), onClose };
  if (!switches) {
    return error ? (
      <Dialog {...frame}>
        <Alert>{error}</Alert>
        <div class="actions">
          <button type="button" class="button" onClick={onClose}>
            {text.close}
          </button>
        </div>
      </Dialog>
    ) : null;
  }
  const save = (form: FormData) => {
    const changed = PARTS.filter((part) => form.has(part) !== switches[part]);
    const change = Object.fromEntries(changed.map((part) => [part, form.has(part)]));
    return call("PATCH", path, change).then(onClose);
  };
  return (
    <FormDialog {...frame} submit={text.save} disabled={!isOwner} onSubmit={save}>
      <p>{words.hint}</p>
      {!isOwner && <p class="muted">{text.recordings.settings.notOwner}</p>}
      {PARTS.map((part) => (
        <Check
          key={part}
          name={part}
          label={text.tools.parts[part]}
          defaultChecked={switches[part]}
          disabled={!isOwner}
        />
      ))}
    </FormDialog>
  );
}
