import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { all, call, problemOf } from "../api.ts";
import { isArmed } from "../decisions/Arm.tsx";
import { DecisionCard } from "../decisions/DecisionCard.tsx";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { nodeOf, type View } from "../pages/agents/view.ts";
import type { Decision, Replay, Run, Script } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { MenuItem, RowMenu } from "../ui/Menu.tsx";
import { Section } from "../ui/Section.tsx";
import { useRead } from "../ui/useRead.ts";

const MAX_NAME_CHARS = 80;
const WHILE_REPLAYING_MS = 1_000;
const NEEDS_MS = 5_000;
const words = text.scripts;

/** Null if the Run is no replay. */
export const replayOf = (run: string): Promise<Replay | null> =>
  call<Replay>("GET", `runs/${run}/replay`).catch((failure) => {
    if (problemOf(failure)?.status === 404) return null;
    throw failure;
  });

async function replay(script: string): Promise<void> {
  const { run_id } = await call<Replay>("POST", `scripts/${script}/replays`);
  location.assign(paths.run(run_id));
}

export function SaveScript({ run }: { run: Run }): VNode {
  const [asking, setAsking] = useState(false);
  const save = async (form: FormData) => {
    await call("POST", `runs/${run.id}/script`, { name: `${form.get("name")}`.trim() });
    location.assign(paths.agentTab(run.agent_id, "journal"));
  };
  return (
    <>
      <button type="button" class="button" onClick={() => setAsking(true)}>
        {words.save}
      </button>
      {asking && (
        <FormDialog
          title={words.save}
          submit={text.save}
          onSubmit={save}
          onClose={() => setAsking(false)}
        >
          <p>{words.hint}</p>
          <Field
            name="name"
            label={words.name}
            defaultValue={[...run.task.title].slice(0, MAX_NAME_CHARS).join("")}
            maxLength={MAX_NAME_CHARS}
            required
          />
        </FormDialog>
      )}
    </>
  );
}

export function Scripts(view: View): VNode {
  const path = `agents/${view.agent.id}/scripts`;
  const { data, error, reload } = useRead(() => all<Script>(path), path);
  const [removing, setRemoving] = useState<Script | null>(null);
  const action = useAction();
  const close = () => setRemoving(null);
  return (
    <Section title={words.title} hint={words.hint}>
      <Alert>{action.error ?? error}</Alert>
      {data?.length === 0 && <p class="muted">{words.none}</p>}
      {data && data.length > 0 && (
        <ul class="items scripts">
          {data.map((script) => (
            <li key={script.id}>
              <div class="grow">
                <b>
                  <bdi>{script.name}</bdi>
                </b>
                <p class="muted">
                  {`${format.dateTime(script.created_at)} · `}
                  <a href={paths.run(script.run_id)}>{words.from}</a>
                </p>
                <Steps script={script} />
              </div>
              {nodeOf(view)?.may_control && (
                <>
                  <button
                    type="button"
                    class="button"
                    aria-description={script.name}
                    aria-busy={action.busy}
                    onClick={() => action.run(() => replay(script.id))}
                  >
                    <Icon name="play" />
                    {words.replay}
                  </button>
                  <RowMenu name={words.actions(script.name)}>
                    <MenuItem
                      danger
                      label={words.remove.label}
                      onPick={() => setRemoving(script)}
                    />
                  </RowMenu>
                </>
              )}
            </li>
          ))}
        </ul>
      )}
      {removing && (
        <FormDialog
          danger
          title={words.remove.title(removing.name)}
          submit={words.remove.submit}
          onSubmit={() => call("DELETE", `scripts/${removing.id}`).then(reload).then(close)}
          onClose={close}
        >
          <p>{words.remove.body}</p>
        </FormDialog>
      )}
    </Section>
  );
}

function Steps({ script: { id, step_count: count } }: { script: Script }): VNode {
  const [wanted, setWanted] = useState(false);
  const load = async () => (wanted ? call<Script>("GET", `scripts/${id}`) : null);
  const { data, error } = useRead(load, `${wanted}`);
  return (
    <details onToggle={({ currentTarget }) => setWanted(currentTarget.open)}>
      <summary>{words.steps(count)}</summary>
      <Alert>{error}</Alert>
      <ol>
        {data?.steps.map(({ act }, place) => (
          <li key={place}>
            <bdi>{act.summary}</bdi>
            {act.class && <span class="muted">{` · ${text.tools.classes[act.class]}`}</span>}
          </li>
        ))}
      </ol>
    </details>
  );
}

interface ReplayProps {
  agent: string;
  shown: Replay;
  reload(): unknown;
}

/** How far a replay has come, or where it stopped and why. */
export function ReplayCard({ agent, shown, reload }: ReplayProps): VNode {
  const { state, steps, done, stop } = shown;
  const armings = `agents/${agent}/armings`;
  // A replay asks nobody for approval, so it is given here.
  const load = async () => {
    if (stop?.code !== "CLASS_UNARMED") return null;
    const [script, decisions] = await Promise.all([
      call<Script>("GET", `scripts/${shown.script_id}`),
      all<Decision>(armings),
    ]);
    const needed = script.steps[stop.step - 1]?.act.class;
    const armed = decisions.find(
      (one) => isArmed(one) && one.subject.type === "arm" && one.subject.class === needed,
    );
    return { needed, armed };
  };
  const needs = useRead(load, state, NEEDS_MS);
  const armed = needs.data?.armed;
  const unarmed = !armed && needs.data?.needed;
  const { run, busy, error } = useAction();
  useEffect(() => {
    if (shown.state !== "running") return;
    const timer = setTimeout(reload, WHILE_REPLAYING_MS);
    return () => clearTimeout(timer);
  }, [shown, reload]);
  const line = {
    running: words.running(done, steps),
    succeeded: words.succeeded(steps),
    stopped: words.stopped(stop?.step ?? done + 1, steps),
  }[state];
  return (
    <>
      <div class={`card row replay ${state}`}>
        <Icon name={state === "running" ? "spinner" : state === "stopped" ? "warning" : "check"} />
        <div class="grow" role="status">
          <b>{line}</b>
          {stop && (
            <>
              <p>
                <bdi>{stop.summary}</bdi>
                {" · "}
                <span class="warning">{text.journal.codes[stop.code]}</span>
              </p>
              <p class="muted">{stop.detail.replace(`${stop.code}: `, "")}</p>
            </>
          )}
          <Alert>{error}</Alert>
        </div>
        <div class="actions">
          {unarmed && (
            <button
              type="button"
              class="button"
              title={words.armHint}
              aria-busy={busy}
              onClick={() =>
                run(() => call("POST", armings, { class: unarmed }).then(needs.reload))
              }
            >
              {words.arm(text.tools.classes[unarmed])}
            </button>
          )}
          {state === "stopped" && (
            <button
              type="button"
              class="button"
              aria-busy={busy}
              onClick={() => run(() => replay(shown.script_id))}
            >
              {words.again}
            </button>
          )}
        </div>
      </div>
      {armed && <DecisionCard decision={armed} onChange={needs.reload} />}
    </>
  );
}
