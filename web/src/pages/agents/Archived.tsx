import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { paths } from "../../addresses.ts";
import { date } from "../../format.ts";
import { text } from "../../messages.ts";
import type { Agent } from "../../protocol.ts";
import { archived } from "./api.ts";
import "./agents.css";

/** Links to the archived agents, if there are any. */
export function Archived(): VNode | null {
  const [agents, setAgents] = useState<Agent[]>([]);
  useEffect(() => {
    archived().then(setAgents, () => setAgents([]));
  }, []);
  if (agents.length === 0) return null;
  return (
    <details class="agents-archived">
      <summary>{text.agents.archive.list(agents.length)}</summary>
      <ul class="items card">
        {agents.map(({ id, name, archived_at: at }) => (
          <li key={id}>
            <a class="grow clip" href={paths.agent(id)}>
              {name}
            </a>
            <span class="muted">{at && date(at)}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
