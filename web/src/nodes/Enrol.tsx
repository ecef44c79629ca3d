import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call } from "../api.ts";
import { time } from "../format.ts";
import { text } from "../messages.ts";
import type { Enrolment, Node } from "../protocol.ts";
import { CopyBox } from "../ui/CopyBox.tsx";
import { Dialog, FormDialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { poll } from "../ui/poll.ts";
import { MAX_NAME_CHARS } from "./changes.tsx";

const START = "deskside node start --attend";
const LOOPBACK = /\/\/(127\.|localhost\b|\[::1\])/;
const POLL_MS = 1000;
const words = text.nodes.add;

interface Props {
  /** The node to enrol again, in place of a new one. */
  node: Node | undefined;
  onProgress(): void;
  onClose(): void;
}

export function Enrol({ node, onProgress, onClose }: Props): VNode {
  const [enrolment, setEnrolment] = useState<Enrolment | null>(null);
  const title = node ? words.againTitle(node.name) : words.title;
  const ask = async (form: FormData) => {
    const body = node ? { node_id: node.id } : { name: form.get("name") };
    setEnrolment(await call<Enrolment>("POST", "node-enrolments", body));
  };
  return enrolment ? (
    <Dialog title={title} onClose={onClose}>
      <Steps enrolment={enrolment} onProgress={onProgress} />
      <div class="actions">
        <button type="button" class="button primary" onClick={onClose}>
          {text.done}
        </button>
      </div>
    </Dialog>
  ) : (
    <FormDialog title={title} submit={words.submit} onSubmit={ask} onClose={onClose}>
      {node ? (
        <p>{words.againBody}</p>
      ) : (
        <Field
          label={text.nodes.edit.name}
          hint={words.nameHint}
          name="name"
          maxLength={MAX_NAME_CHARS}
        />
      )}
    </FormDialog>
  );
}

function Steps({ enrolment, onProgress }: { enrolment: Enrolment; onProgress(): void }): VNode {
  const { id, expires_at } = enrolment;
  const command = enrolment.command ?? "";
  const [progress, setProgress] = useState(words.waiting);
  useEffect(() => {
    const look = async () => {
      const { node_id } = await call<Enrolment>("GET", `node-enrolments/${id}`);
      if (!node_id) {
        return setProgress(Date.parse(expires_at) < Date.now() ? words.expired : words.waiting);
      }
      const { name, online } = await call<Node>("GET", `nodes/${node_id}`);
      setProgress(online ? words.online(name) : words.enrolled(name));
    };
    return poll(look, POLL_MS);
  }, [id, expires_at]);
  useEffect(() => void onProgress(), [progress, onProgress]);
  return (
    <>
      <CopyBox label={words.first} value={command} hint={words.expires(time(expires_at))} />
      {LOOPBACK.test(command) && <p class="warning">{words.local}</p>}
      <CopyBox label={words.second} value={START} hint={words.attend} />
      <p role="status">
        <b>{progress}</b>
      </p>
    </>
  );
}
