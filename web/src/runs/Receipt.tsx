import { Fragment, type VNode } from "preact";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import * as format from "../format.ts";
import { RunJournal } from "../journal/Journal.tsx";
import { ReplayCard, replayOf } from "../journal/Scripts.tsx";
import { text } from "../messages.ts";
import type { Demonstration, Receipt, ReceiptSession, Run } from "../protocol.ts";
import { isPlayable, takeOvers } from "../recordings/facts.ts";
import { MakeSkill } from "../recordings/MakeSkill.tsx";
import { ofAgent } from "../teach/api.ts";
import { Taught } from "../teach/Taught.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { costOf, RunBadge } from "./parts.tsx";

const words = text.runs;

export function ReceiptPage({ id }: { id: string }): VNode {
  const load = async () => {
    const [receipt, replay] = await Promise.all([api.receipt(id), replayOf(id)]);
    return { ...receipt, replay, taught: await ofAgent(receipt.run.agent_id) };
  };
  return (
    <Loaded live load={load}>
      {(receipt, reload) => (
        <Page title={receipt.run.task.title}>
          <div class="heading">
            <p class="eyebrow">{words.kind}</p>
            <div class="row">
              <h1 dir="auto">{receipt.run.task.title}</h1>
              <RunBadge run={receipt.run} />
            </div>
          </div>
          <Facts {...receipt} />
          {receipt.replay && (
            <ReplayCard agent={receipt.run.agent_id} shown={receipt.replay} reload={reload} />
          )}
          {!receipt.run.cost && <RunJournal {...receipt} />}
          {receipt.run.cost ? (
            <Taught demonstrations={receipt.taught.filter(({ run_id }) => run_id === id)} />
          ) : (
            <Computer {...receipt} />
          )}
        </Page>
      )}
    </Loaded>
  );
}

function Facts({ run, agent_name: agent }: Receipt): VNode {
  const { task } = text;
  const facts = [
    [task.mission, run.mission],
    [task.started, format.dateTime(run.started_at)],
    [task.finished, run.finished_at && format.dateTime(run.finished_at)],
    [words.cost, run.cost && costOf(run.cost)],
  ] as const;
  return (
    <dl class="facts">
      <dt>{task.agent}</dt>
      <dd>
        <a href={paths.agent(run.agent_id)}>{agent}</a>
      </dd>
      <dt>{task.kind}</dt>
      <dd>
        <a href={paths.task(run.task.id)}>{run.task.title}</a>
      </dd>
      {facts.map(
        ([name, fact]) =>
          fact && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{fact}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

function Computer({ run, sessions, taught }: Receipt & { taught: Demonstration[] }): VNode {
  const recorded = sessions.some(({ recordings }) => recordings.some(isPlayable));
  return (
    <Section title={words.computer}>
      {!recorded && (
        <div>
          <p>
            <b>{words.notRecorded}</b>
          </p>
          {sessions.length === 0 && <p class="muted">{words.unwatched}</p>}
        </div>
      )}
      {sessions.length > 0 && (
        <ul class="items">
          {sessions.map((session) => (
            <Session
              key={session.id}
              run={run}
              session={session}
              others={recorded}
              taught={taught}
            />
          ))}
        </ul>
      )}
    </Section>
  );
}

interface SessionProps {
  run: Run;
  session: ReceiptSession;
  /** Whether any session of the Run has something to play. */
  others: boolean;
  taught: Demonstration[];
}

function Session({ run, session, others, taught }: SessionProps): VNode {
  const { channels, reasons, endsEarly, watch } = text.recordings;
  const playable = session.recordings.filter(isPlayable);
  const shown = playable.length > 0 ? playable : [session];
  const length = playable.reduce((sum, { duration_ms }) => sum + duration_ms, 0);
  const facts = [
    session.node_name,
    [...new Set(shown.map(({ channel }) => channels[channel]))].join(", "),
    playable.length > 0 && words.length(format.duration(length)),
    takeOvers(session.spans) ?? words.watchedBy(session.person.name),
  ];
  const cut = session.recordings.find(({ why }) => why)?.why;
  const trouble = session.not_recorded
    ? [others && words.sessionNotRecorded, words.because(reasons[session.not_recorded])]
    : [cut && endsEarly(reasons[cut])];
  return (
    <li class="receipt-session">
      <div>
        <p>{facts.filter(Boolean).join(" · ")}</p>
        <p class="muted">{format.dateTime(session.opened_at)}</p>
        <p>{trouble.filter(Boolean).join(" ")}</p>
        <Taught demonstrations={taught.filter(({ session_id }) => session_id === session.id)} />
      </div>
      <div class="actions">
        {playable.map(({ id, channel, started_at }) => (
          <button
            key={id}
            type="button"
            class="button primary"
            onClick={() => location.assign(paths.recording(id, run.id))}
          >
            <Icon name="play" />
            {watch}
            {playable.length > 1 && ` (${channels[channel]}, ${format.time(started_at)})`}
          </button>
        ))}
        {session.steps > 0 && <MakeSkill session={session.id} run={run} />}
      </div>
    </li>
  );
}
