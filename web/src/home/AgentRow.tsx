import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { Answers } from "../ask/Answers.tsx";
import { text } from "../messages.ts";
import { Avatar, StateBadge, Watch } from "../pages/agents/parts.tsx";
import type { Agent, Node, Person } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";

interface Props {
  me: Person;
  agent: Agent;
  /** Unknown to someone who may not watch it. */
  node: Node | undefined;
  reload(): void;
}

const words = text.home;

export function AgentRow({ me, agent, node, reload }: Props): VNode {
  const { ask, brief, controller } = agent;
  const asking = agent.state === "needs-person";
  const watchers = agent.watchers.filter(({ id }) => id !== controller?.id);
  const others = watchers.filter(({ id }) => id !== me.id).map(({ name }) => name);
  return (
    <li class={asking ? "asking" : undefined}>
      <Avatar agent={agent} />
      <div class="grow">
        <div class="fleet-name">
          <a class="row-name clip" href={paths.agent(agent.id)}>
            {agent.name}
          </a>
          <StateBadge agent={agent} />
        </div>
        {asking && ask && (
          <p class="fleet-ask warning">
            <bdi>{ask.reason}</bdi>
          </p>
        )}
        <p class={brief ? "clip" : "clip muted"} title={brief?.title}>
          <bdi>{brief?.title ?? text.idle}</bdi>
        </p>
        <p class="fleet-facts muted">
          <span>
            <Icon name="screen" />
            <bdi class="clip">
              {node?.name ?? (agent.node_id ? words.closedNode : words.noNode)}
            </bdi>
          </span>
          {controller && (
            <span class="warning">
              <Icon name="pointer" />
              {words.controls(controller.id === me.id ? null : controller.name)}
            </span>
          )}
          {watchers.length > 0 && (
            <span>
              <Icon name="eye" />
              {words.watching(others, others.length < watchers.length)}
            </span>
          )}
        </p>
      </div>
      {asking && ask ? (
        <Answers {...{ agent, node, reload }} />
      ) : (
        <Watch agent={agent} primary={asking} />
      )}
    </li>
  );
}
