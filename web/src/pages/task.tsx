import type { VNode } from "preact";
import { paths, webAddress } from "../addresses.ts";
import { api } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Run } from "../protocol.ts";
import { RunBadge } from "../runs/parts.tsx";
import { Loaded, Page } from "../ui/page.tsx";

export function TaskPage({ id }: { id: string }): VNode {
  const load = async () => {
    const task = await api.task(id);
    return { task, agent: await api.agent(task.agent_id) };
  };
  return (
    <Loaded live load={load}>
      {({ task, agent }) => (
        <Page title={task.title}>
          <div>
            <p class="eyebrow">{text.task.kind}</p>
            <h1>{task.title}</h1>
          </div>
          <dl class="facts">
            <dt>{text.task.agent}</dt>
            <dd>
              <a href={paths.agent(agent.id)}>{agent.name}</a>
              {" · "}
              <a href={paths.computer(agent.id)}>{text.agents.watch}</a>
            </dd>
            {task.url && (
              <>
                <dt>{text.task.address}</dt>
                <dd>
                  <Address given={task.url} />
                </dd>
              </>
            )}
          </dl>
          <Runs runs={task.runs} />
        </Page>
      )}
    </Loaded>
  );
}

function Address({ given }: { given: string }): VNode {
  const href = webAddress(given);
  if (!href) return <code>{given}</code>;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {given}
    </a>
  );
}

function Runs({ runs }: { runs: Run[] }): VNode {
  const { task } = text;
  return (
    <div class="card">
      <table>
        <caption class="eyebrow">{task.runs}</caption>
        <thead>
          <tr>
            {[task.state, task.mission, task.started, task.finished].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.id}>
              <td>
                <RunBadge run={run} />
              </td>
              <td class="breaks">{run.mission ?? task.blank}</td>
              <td>
                <a href={paths.run(run.id)} title={text.runs.receipt}>
                  {format.dateTime(run.started_at)}
                </a>
              </td>
              <td>{run.finished_at ? format.dateTime(run.finished_at) : task.blank}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
