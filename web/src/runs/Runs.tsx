import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Agent, Run } from "../protocol.ts";
import { Listing } from "../ui/Listing.tsx";
import { costOf, RunBadge } from "./parts.tsx";

export function RunsPage(): VNode {
  return <Listing path="runs" words={text.runs} icon="hourglass" row={row} />;
}

function row(run: Run, agents: Agent[]): VNode {
  const facts = [
    agents.find(({ id }) => id === run.agent_id)?.name,
    format.dateTime(run.started_at),
    run.finished_at && format.duration(Date.parse(run.finished_at) - Date.parse(run.started_at)),
    run.cost && costOf(run.cost),
  ];
  return (
    <li key={run.id}>
      <div class="grow">
        <a class="row-name" dir="auto" href={paths.run(run.id)}>
          {run.task.title}
        </a>
        <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      {run.recorded && <span class="chip">{text.runs.recorded}</span>}
      <RunBadge run={run} />
    </li>
  );
}
