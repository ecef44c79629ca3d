import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { api, call } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Demonstration, Recording, Run } from "../protocol.ts";
import { ofAgent } from "../teach/api.ts";
import { Taught } from "../teach/Taught.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Listing } from "../ui/Listing.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { fileOf, isPlayable, takeOvers } from "./facts.ts";
import { MakeSkill } from "./MakeSkill.tsx";
import { Player } from "./Player.tsx";

const words = text.recordings;

const titleOf = (recording: Recording): string =>
  words.heading(recording.agent_name, recording.node_name);

const factsOf = (recording: Recording): string =>
  [
    format.dateTime(recording.started_at),
    words.channels[recording.channel],
    isPlayable(recording) && format.duration(recording.duration_ms),
    takeOvers(recording.spans),
  ]
    .filter(Boolean)
    .join(" · ");

export function RecordingsPage(): VNode {
  return (
    <Listing path="recordings" words={words} icon="play" row={row}>
      {new URLSearchParams(location.search).has("session") && (
        <p class="muted">
          {words.oneSession} <a href={paths.recordings()}>{words.all}</a>
        </p>
      )}
    </Listing>
  );
}

function row(recording: Recording): VNode {
  const { id, state, channel } = recording;
  return (
    <li key={id}>
      <Icon name={channel} />
      <div class="grow">
        <a class="row-name" href={paths.recording(id)}>
          {titleOf(recording)}
        </a>
        <p class="muted">{factsOf(recording)}</p>
      </div>
      {state !== "saved" && (
        <span class={state === "failed" ? "badge stalled" : "badge"}>{words.states[state]}</span>
      )}
    </li>
  );
}

export function RecordingPage({ id }: { id: string }): VNode {
  const from = new URLSearchParams(location.search).get("run");
  const load = async () => {
    const recording = await call<Recording>("GET", `recordings/${id}`);
    return Promise.all([
      recording,
      ofAgent(recording.agent_id),
      from ? api.receipt(encodeURIComponent(from)).catch(() => null) : null,
    ]);
  };
  return (
    <Loaded load={load}>
      {([recording, taught, receipt]) => {
        const bound = receipt?.sessions.some(({ id }) => id === recording.session_id);
        return (
          <Watch recording={recording} taught={taught} run={(bound && receipt?.run) || null} />
        );
      }}
    </Loaded>
  );
}

interface Props {
  recording: Recording;
  run: Run | null;
  taught: Demonstration[];
}

function Watch({ recording, run, taught }: Props): VNode {
  const { state, why } = recording;
  const playable = isPlayable(recording);
  const absent = run ? text.runs.notRecorded : text.runs.sessionNotRecorded;
  const notes = [
    state === "recording" && words.states.recording,
    format.bytes(recording.bytes),
    text.review.keptUntil(format.date(recording.expires_at)),
  ];
  return (
    <Page wide title={`${words.kind} · ${titleOf(recording)}`}>
      <div class="heading">
        <p class="eyebrow">{words.kind}</p>
        <h1>{titleOf(recording)}</h1>
        <p class="muted">
          {run && <a href={paths.run(run.id)}>{run.task.title}</a>}
          {run && " · "}
          {factsOf(recording)}
        </p>
        <Taught
          demonstrations={taught.filter(({ session_id }) => session_id === recording.session_id)}
        />
      </div>
      {playable ? (
        <Player recording={recording} />
      ) : (
        <Notice
          icon="blocked"
          title={state === "recording" ? words.nothingYet : absent}
          body={why ? text.runs.because(words.reasons[why]) : undefined}
        />
      )}
      {playable && why && <p class="warning">{words.endsEarly(words.reasons[why])}</p>}
      <div class="row">
        <div class="grow hint">{playable && notes.filter(Boolean).join(" · ")}</div>
        <div class="actions player-actions">
          {playable && (
            <a class="button" href={fileOf(recording)} download>
              <Icon name="download" />
              {words.download}
            </a>
          )}
          {recording.steps > 0 && <MakeSkill session={recording.session_id} run={run} />}
        </div>
      </div>
    </Page>
  );
}
