import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api.ts";
import { text } from "../messages.ts";
import type { Me, Node } from "../protocol.ts";
import { SwitchesDialog } from "../tools/Switches.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Loaded } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { SettingsPage } from "../ui/Settings.tsx";
import { changeNode, Edit, Expel, RecordingSettings } from "./changes.tsx";
import { Enrol } from "./Enrol.tsx";
import { Row, type Task } from "./Row.tsx";

export function NodesPage(): VNode {
  return (
    <Loaded live load={() => Promise.all([api.me(), api.nodes()])}>
      {([me, nodes], reload) => (
        <SettingsPage tab="nodes">
          <Nodes me={me} nodes={nodes.filter((node) => !node.external_agent_id)} reload={reload} />
        </SettingsPage>
      )}
    </Loaded>
  );
}

interface Props {
  me: Me;
  nodes: Node[];
  reload(): Promise<void>;
}

function Nodes({ me, nodes, reload }: Props): VNode {
  const words = text.nodes;
  const mayAdd = me.role !== "member";
  const [open, setOpen] = useState<{ task: Task; node?: Node } | null>(() =>
    mayAdd && new URLSearchParams(location.search).has("add") ? { task: "enrol" } : null,
  );
  const { run, error } = useAction();
  const close = () => {
    history.replaceState(null, "", location.pathname);
    setOpen(null);
    void reload();
  };
  const add = (
    <button type="button" class="button primary" onClick={() => setOpen({ task: "enrol" })}>
      {words.add.title}
    </button>
  );
  const { task, node } = open ?? {};
  return (
    <>
      <Section title={words.title} hint={words.hint} action={mayAdd && add}>
        <Alert>{error}</Alert>
        {nodes.length === 0 ? (
          <p class="muted">{mayAdd ? words.none : words.noneForYou}</p>
        ) : (
          <ul class="items">
            {nodes
              .toSorted((one, other) => one.name.localeCompare(other.name))
              .map((node) => (
                <Row
                  key={node.id}
                  me={me}
                  node={node}
                  onTask={(task) => setOpen({ task, node })}
                  onState={(state) => run(() => changeNode(node, { state }).then(reload))}
                />
              ))}
          </ul>
        )}
      </Section>
      {task === "enrol" && <Enrol node={node} onProgress={reload} onClose={close} />}
      {node && task === "edit" && (
        <Edit node={node} isOwner={node.owner_id === me.user.id} onClose={close} />
      )}
      {node && task === "recording" && (
        <RecordingSettings node={node} isOwner={node.owner_id === me.user.id} onClose={close} />
      )}
      {node && task === "switches" && (
        <SwitchesDialog node={node} isOwner={node.owner_id === me.user.id} onClose={close} />
      )}
      {node && (task === "revoke" || task === "remove") && (
        <Expel node={node} how={task} onClose={close} />
      )}
    </>
  );
}
