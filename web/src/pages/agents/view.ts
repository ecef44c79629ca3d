import { text } from "../../messages.ts";
import type { Agent, Node, Person } from "../../protocol.ts";

/** What each part of an agent's page is given. */
export interface View {
  agent: Agent;
  nodes: Node[];
  me: Person;
  /** Whether this person is an owner or an admin. */
  manages: boolean;
  reload(): Promise<void>;
}

export const nodeOf = ({ agent, nodes }: View): Node | undefined =>
  nodes.find((node) => node.id === agent.node_id);

/** Why this person may not touch the agent's tokens or browser, if they may not. */
export function barred(view: View): string | null {
  const node = nodeOf(view);
  if (!view.manages) return text.agents.adminsOnly;
  return node && !node.may_control ? text.agents.notControlled(node.name) : null;
}

/** The computers that this person may pin an agent to, and the one that it has. */
export function hosts(nodes: Node[], present: string | null = null): [string, string][] {
  return nodes
    .filter((node) => node.id === present || (node.may_control && !node.external_agent_id))
    .sort((a, b) => Number(b.online) - Number(a.online) || a.name.localeCompare(b.name))
    .map((node) => [node.id, node.online ? node.name : text.agents.pin.offline(node.name)]);
}

export const field = (form: FormData, name: string): string | null =>
  String(form.get(name) ?? "").trim() || null;
