import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { paths } from "../../addresses.ts";
import { text } from "../../messages.ts";
import type { Agent, Node } from "../../protocol.ts";
import { Alert, useAction } from "../../ui/Form.tsx";
import { wake } from "./api.ts";
import { RestartScreen } from "./Screen.tsx";
import { nodeOf, type View } from "./view.ts";

const WHILE_STARTING_MS = 1_000;

export function Overview(view: View): VNode {
  const { agent, nodes } = view;
  return (
    <div class="cards">
      <Work agent={agent} />
      <Machine {...view} />
      {nodes
        .filter((node) => node.external_agent_id === agent.id)
        .map((node) => (
          <ExternalScreen key={node.id} agent={agent} node={node} />
        ))}
    </div>
  );
}

function Work({ agent: { brief, controller, watchers } }: { agent: Agent }): VNode {
  return (
    <section class="card">
      <h2 class="eyebrow">{text.agents.work}</h2>
      <p class="lead">
        {brief ? <a href={paths.task(brief.task_id)}>{brief.title}</a> : text.idle}
      </p>
      {brief?.mission && <p class="muted">{text.mission(brief.mission)}</p>}
      {controller && <p class="warning">{text.agents.controlledBy(controller.name)}</p>}
      {watchers.length > 0 && (
        <p class="muted">{text.agents.watchedBy(watchers.map(({ name }) => name))}</p>
      )}
    </section>
  );
}

function Machine(view: View): VNode {
  const { agent, reload } = view;
  const node = nodeOf(view);
  const { run, error } = useAction();
  useEffect(() => {
    if (agent.browser_state !== "starting") return;
    const timer = setTimeout(reload, WHILE_STARTING_MS);
    return () => clearTimeout(timer);
  }, [agent, reload]);
  const unnamed = agent.node_id ? text.agents.otherComputer : text.agents.noComputer(agent.name);
  const presence = node?.online ? text.agents.online : text.agents.offline;
  const system = node?.capabilities?.system ?? node?.platform;
  const { names, states } = text.screens;
  const own = { browser: text.agents.browserStates, desktop: states.desktop };
  const words = { ...own, machine: states.shared, "own-browser": states.shared }[agent.screen];
  const restarts = agent.screen in own && ["running", "failed"].includes(agent.browser_state);
  return (
    <section class="card">
      <h2 class="eyebrow">{text.agents.computer}</h2>
      <p class="lead">{node?.name ?? unnamed}</p>
      {node && (
        <p class="muted">{[presence, system, names[agent.screen]].filter(Boolean).join(" · ")}</p>
      )}
      {node?.online && (
        <div class="row">
          <p class="muted grow" aria-live="polite">
            {words[agent.browser_state]}
          </p>
          {restarts && node.may_control && <RestartScreen {...view} />}
          {agent.browser_state === "asleep" && node.may_watch && (
            <button
              type="button"
              class="button"
              onClick={() => run(() => wake(agent.id).then(reload))}
            >
              {text.agents.wake}
            </button>
          )}
        </div>
      )}
      <Alert>{error}</Alert>
    </section>
  );
}

function ExternalScreen({ agent, node }: { agent: Agent; node: Node }): VNode {
  return (
    <section class="card">
      <h2 class="eyebrow">{text.external.kind}</h2>
      <p class="lead">
        <a href={paths.screen(agent.id, node.id)}>{node.name}</a>
      </p>
      <p class="muted">{node.online ? text.external.publishing : text.external.silent}</p>
    </section>
  );
}
