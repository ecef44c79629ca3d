import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api, problemOf } from "../api.ts";
import { text } from "../messages.ts";
import type { Agent, Ask, Node } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import { Loaded, Page } from "../ui/page.tsx";

export function AgentsPage(): VNode {
  return (
    <Loaded live load={agentsWithAsks}>
      {(agents) => (
        <Page
          title={flag(
            text.agents.title,
            agents.some(({ ask }) => ask),
          )}
        >
          <h1>{text.agents.title}</h1>
          {agents.length === 0 && <p class="muted">{text.agents.none}</p>}
          <ul class="rows">
            {agents.map(({ agent, ask }) => (
              <li key={agent.id} class="card row">
                <Avatar agent={agent} />
                <div class="grow">
                  <a class="row-name clip" href={paths.agent(agent.id)}>
                    {agent.name}
                  </a>
                  {ask ? (
                    <p class="warning clip">
                      <strong>{text.ask.badge}</strong> · <bdi>{ask.reason}</bdi>
                    </p>
                  ) : (
                    <p class="muted clip">{agent.brief?.title ?? text.idle}</p>
                  )}
                </div>
                <Watch agent={agent} primary={ask !== null} />
              </li>
            ))}
          </ul>
        </Page>
      )}
    </Loaded>
  );
}

export function AgentPage({ id }: { id: string }): VNode {
  return (
    <Loaded live load={() => Promise.all([api.agent(id), api.nodes(), askOf(id)])}>
      {([agent, nodes, ask]) => (
        <Page title={flag(agent.name, ask !== null)}>
          <div class="row">
            <Avatar agent={agent} />
            <h1>{agent.name}</h1>
            <span class={agent.brief ? "badge live" : "badge"}>
              {agent.brief ? text.agents.active : text.agents.resting}
            </span>
            <span class="grow" />
            <Watch agent={agent} primary />
          </div>
          <nav class="tabs" aria-label={text.agents.sections}>
            <a href={paths.agent(agent.id)} aria-current="page">
              {text.agents.overview}
            </a>
            <a href={paths.computer(agent.id)}>{text.agents.computer}</a>
          </nav>
          {ask && <Asking key={ask.at} agent={agent} ask={ask} />}
          <div class="cards">
            <Work agent={agent} />
            <Machine agent={agent} node={nodes.find((node) => node.id === agent.node_id)} />
            {nodes
              .filter((node) => node.external_agent_id === agent.id)
              .map((node) => (
                <ExternalScreen key={node.id} agent={agent} node={node} />
              ))}
          </div>
        </Page>
      )}
    </Loaded>
  );
}

/** The rest of the page is still of use to someone who may not know this. */
const askOf = (id: string): Promise<Ask | null> =>
  api.control(id).then(
    ({ ask, paused }) => (paused ? null : ask),
    () => null,
  );

async function agentsWithAsks(): Promise<{ agent: Agent; ask: Ask | null }[]> {
  const agents = await api.agents();
  return Promise.all(agents.map(async (agent) => ({ agent, ask: await askOf(agent.id) })));
}

const flag = (title: string, asking: boolean): string => (asking ? text.ask.flagged(title) : title);

function Asking({ agent, ask }: { agent: Agent; ask: Ask }): VNode | null {
  const [dismissed, setDismissed] = useState(false);
  const [failure, setFailure] = useState<string | null>(null);
  const dismiss = () =>
    api.dismissAsk(agent.id).then(
      () => setDismissed(true),
      (error) => setFailure(problemOf(error)?.detail ?? text.unreachable.title),
    );
  if (dismissed) return null;
  return (
    <section class="control-card">
      <div role="alert">
        <h2>{text.ask.title(agent.name)}</h2>
        <blockquote dir="auto">{ask.reason}</blockquote>
        {failure && <p class="danger">{failure}</p>}
      </div>
      <div class="actions">
        <button
          type="button"
          class="button"
          title={text.ask.dismissHint(agent.name)}
          onClick={dismiss}
        >
          {text.ask.dismiss}
        </button>
        <a class="button primary" href={paths.computer(agent.id)}>
          {text.ask.open}
        </a>
      </div>
    </section>
  );
}

function Work({ agent: { brief } }: { agent: Agent }): VNode {
  return (
    <section class="card">
      <h2 class="eyebrow">{text.agents.work}</h2>
      <p class="lead">
        {brief ? <a href={paths.task(brief.task_id)}>{brief.title}</a> : text.idle}
      </p>
      {brief?.mission && <p class="muted">{text.mission(brief.mission)}</p>}
    </section>
  );
}

function Machine({ agent, node }: { agent: Agent; node: Node | undefined }): VNode {
  const state = node?.online ? text.agents.online : text.agents.offline;
  return (
    <section class="card">
      <h2 class="eyebrow">{text.agents.computer}</h2>
      <p class="lead">{node?.name ?? text.agents.noComputer(agent.name)}</p>
      {node && <p class="muted">{[state, node.platform].filter(Boolean).join(" · ")}</p>}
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

function Avatar({ agent }: { agent: Agent }): VNode {
  return (
    <span class="avatar" aria-hidden="true">
      {[...agent.name][0]?.toUpperCase()}
    </span>
  );
}

function Watch({ agent, primary }: { agent: Agent; primary?: boolean }): VNode {
  return (
    <button
      type="button"
      class={primary ? "button primary" : "button"}
      onClick={() => location.assign(paths.computer(agent.id))}
    >
      <Icon name="screen" />
      {text.agents.watch}
    </button>
  );
}
