import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { text } from "../messages.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { Notice } from "../ui/Notice.tsx";
import type { Surface } from "./surface.ts";
import { Go } from "./ways.tsx";

const words = text.noComputer;

export function NoComputer({ agent, nodes, manages, show }: Surface): VNode {
  const some = nodes.some((node) => !node.external_agent_id);
  const first = some
    ? { to: paths.agentTab(agent.id, "capabilities"), label: words.pin }
    : { to: paths.addComputer, label: words.add };
  const actions = (
    <>
      {manages && <Go {...first} />}
      <button type="button" class="button" onClick={() => show(some ? "picker" : "how")}>
        {some ? text.picker.title : words.how}
      </button>
    </>
  );
  return (
    <Notice
      icon="screen"
      title={words.title(agent.name)}
      body={!manages ? words.askAdmin : some ? words.unpinned(agent.name) : words.body}
      actions={actions}
    >
      {manages && !some && (
        <ol>
          {words.steps.map((step) => (
            <li key={step}>{step}</li>
          ))}
        </ol>
      )}
    </Notice>
  );
}

export function HowThisWorks({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog title={words.how} onClose={onClose}>
      {words.explained.map((paragraph) => (
        <p key={paragraph}>{paragraph}</p>
      ))}
      <div class="actions">
        <button type="button" class="button" onClick={onClose}>
          {text.close}
        </button>
      </div>
    </Dialog>
  );
}
