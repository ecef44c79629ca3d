import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { all, call } from "../../api.ts";
import { dateTime, durationInWords } from "../../format.ts";
import { text } from "../../messages.ts";
import type { AgentContainer, NewContainer, WorkspaceMode } from "../../protocol.ts";
import { FormDialog } from "../../ui/Dialog.tsx";
import { Facts } from "../../ui/Facts.tsx";
import { Check, Field, Select } from "../../ui/Field.tsx";
import { Alert, useAction } from "../../ui/Form.tsx";
import { Section } from "../../ui/Section.tsx";
import { useRead } from "../../ui/useRead.ts";
import { barred, field, nodeOf, type View } from "./view.ts";

const READ_EVERY_MS = 5000;
/** The server waits 30 s for the node, which may be copying a folder. */
const PATIENCE_MS = 35_000;
const MAX_TIMEOUT_MINUTES = 30 * 24 * 60;
const MODES = ["mounted", "read-only", "copied"] as const;

export function Container(view: View): VNode | null {
  const { agent } = view;
  const words = text.container;
  const load = () => all<AgentContainer>(`containers?agent_id=${agent.id}`);
  const read = useRead(load, `${agent.id} ${agent.node_id}`, READ_EVERY_MS);
  const [open, setOpen] = useState<"create" | "remove" | null>(null);
  const { run, busy, error } = useAction();
  const [node, container] = [nodeOf(view), read.data?.[0]];
  if (!node?.may_watch) return null;

  const close = () => setOpen(null);
  const send = (method: string, tail: string, body?: object) =>
    call(method, `agents/${agent.id}/${tail}`, body, PATIENCE_MS).then(read.reload);
  const remove = async (form: FormData) => {
    // First, so that a reset that is refused leaves all as it was.
    if (form.has("home")) await send("POST", `profiles/${node.id}/reset`, { name: agent.name });
    await send("DELETE", "container").then(close);
  };
  const why =
    barred(view) ??
    (node.online ? null : words.offline(node.name)) ??
    (container || node.capabilities?.containers ? null : words.unable(node.name));
  const button = (label: string, onClick: () => void) => (
    <button type="button" class="button" disabled={why !== null} aria-busy={busy} onClick={onClick}>
      {label}
    </button>
  );
  const runs = container?.state === "running";
  const toggle = () =>
    run(() => (runs ? send("POST", "container/stop") : send("POST", "container/start", {})));
  return (
    <>
      <Section
        title={words.title}
        hint={why ?? (container ? words.inside(agent.name) : words.hint(agent.name))}
        action={read.data && !container && button(words.create, () => setOpen("create"))}
      >
        {(container || read.error) && (
          <div class="form">
            {container && <About {...container} />}
            <Alert>{error ?? read.error}</Alert>
            {container && (
              <div class="actions">
                {button(runs ? words.stop : words.start, toggle)}
                {button(words.remove, () => setOpen("remove"))}
              </div>
            )}
          </div>
        )}
      </Section>
      {open === "create" && (
        <Create
          {...{ agent: agent.name, node: node.name, close }}
          create={(body) => send("POST", "container", body).then(close)}
        />
      )}
      {open === "remove" && (
        <FormDialog
          danger
          title={words.confirm(agent.name)}
          submit={words.remove}
          onSubmit={remove}
          onClose={close}
        >
          <p>{words.warning(agent.name)}</p>
          <Check name="home" label={words.deleteHome} hint={words.deleteHomeHint} />
        </FormDialog>
      )}
    </>
  );
}

function About({ state, workspace, timeout_seconds, stops_at }: AgentContainer): VNode {
  const words = text.container;
  const timed = state === "running" ? words.runsUntil : words.timedOut;
  const facts: [string, string | undefined][] = [
    [words.state, stops_at ? timed(dateTime(stops_at)) : words.states[state]],
    [words.workspace, words.modes[workspace?.mode ?? "none"]],
    [words.folder, workspace?.folder],
    [words.timeout, timeout_seconds ? durationInWords(timeout_seconds * 1000) : words.modes.none],
  ];
  return <Facts facts={facts} />;
}

interface CreateProps {
  agent: string;
  node: string;
  create(body: NewContainer): Promise<void>;
  close(): void;
}

function Create({ agent, node, create, close }: CreateProps): VNode {
  const words = text.container;
  const [mode, setMode] = useState<WorkspaceMode | "none">("none");
  const submit = (form: FormData) =>
    create({
      ...(mode !== "none" && { workspace: { mode, folder: field(form, "folder") ?? "" } }),
      timeout_seconds: Number(field(form, "minutes")) * 60,
    });
  return (
    <FormDialog
      title={words.createFor(agent)}
      submit={words.create}
      onSubmit={submit}
      onClose={close}
    >
      <p>{words.restarts}</p>
      <Select
        label={words.workspace}
        hint={words.modeHints[mode]}
        options={(["none", ...MODES] as const).map((it) => [it, words.modes[it]] as const)}
        value={mode}
        onPick={setMode}
      />
      {mode !== "none" && (
        <Field
          name="folder"
          label={words.folder}
          hint={words.folderHint(node)}
          spellcheck={false}
          required
        />
      )}
      <Field
        name="minutes"
        type="number"
        min={1}
        max={MAX_TIMEOUT_MINUTES}
        label={words.minutes}
        hint={words.minutesHint}
      />
    </FormDialog>
  );
}
