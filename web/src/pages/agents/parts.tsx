// What stands for an agent, on its own page and in the list.

import type { VNode } from "preact";
import { paths } from "../../addresses.ts";
import { text } from "../../messages.ts";
import type { Agent, AgentState } from "../../protocol.ts";
import { Icon } from "../../ui/Icon.tsx";

const BADGES: Partial<Record<AgentState, string>> = {
  working: "badge live",
  controlled: "badge stalled",
  "needs-person": "badge stalled",
};

export function Avatar({ agent }: { agent: Agent }): VNode {
  return (
    <span class="avatar" aria-hidden="true">
      {[...agent.name][0]?.toUpperCase()}
    </span>
  );
}

/** With `announced`, screen readers hear each change. */
export function StateBadge({ agent, announced }: { agent: Agent; announced?: boolean }): VNode {
  return (
    <span class={BADGES[agent.state] ?? "badge"} role={announced ? "status" : undefined}>
      {text.agents.states[agent.state]}
    </span>
  );
}

export function Watch({ agent, primary }: { agent: Agent; primary?: boolean }): VNode {
  return (
    <button
      type="button"
      class={primary ? "button primary" : "button"}
      aria-description={agent.name}
      onClick={() => location.assign(paths.computer(agent.id))}
    >
      <Icon name="screen" />
      {text.agents.watch}
    </button>
  );
}
