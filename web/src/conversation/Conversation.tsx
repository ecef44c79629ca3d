import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { Answers } from "../ask/Answers.tsx";
import { DecisionCard } from "../decisions/DecisionCard.tsx";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { nodeOf, type View } from "../pages/agents/view.ts";
import type { Agent, Message, MessageBody } from "../protocol.ts";
import { Choices, useEmpty } from "../teach/parts.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Section } from "../ui/Section.tsx";
import { send, useMessages } from "./useMessages.ts";

const MAX_TEXT_CHARS = 4000;
const FIELD = "message";
const words = text.conversation;

/** Brings the end of the conversation into sight, from whichever of the agent's tabs. */
export function openConversation(agent: string): void {
  const field = document.getElementById(FIELD);
  if (!field) location.assign(paths.conversation(agent));
  field?.focus({ preventScroll: true });
  field?.closest("form")?.scrollIntoView({ block: "nearest" });
}

export function Conversation(view: View): VNode {
  const { agent } = view;
  const { items, failed, reload, more } = useMessages(agent.id);
  const loaded = items !== null;
  const newest = items?.at(-1)?.id;
  useLayoutEffect(() => {
    if (loaded && location.hash === "#conversation") openConversation(agent.id);
  }, [loaded, agent.id]);
  useLayoutEffect(() => {
    // A new message must not push the field out from under the person who is writing in it.
    if (newest && document.activeElement?.id === FIELD) openConversation(agent.id);
  }, [newest, agent.id]);
  return (
    <Section title={words.title}>
      {more && (
        <button type="button" class="button quiet" onClick={more}>
          {words.earlier}
        </button>
      )}
      {items?.length === 0 && !agent.ask && <p class="muted">{words.none(agent.name)}</p>}
      {items && (
        <div class="messages" role="log" aria-label={words.title}>
          {items.map((message) => (
            <Entry key={message.id} agent={agent} message={message} reload={reload} />
          ))}
        </div>
      )}
      {failed && !loaded && <p class="warning">{words.notLoaded}</p>}
      {agent.ask && !agent.controller && (
        <div class="control-card asked">
          <div role="alert">
            <h3>{text.ask.title(agent.name)}</h3>
            <blockquote dir="auto">{agent.ask.reason}</blockquote>
          </div>
          <Answers agent={agent} node={nodeOf(view)} reload={view.reload} />
        </div>
      )}
      <Composer agent={agent} reload={reload} />
    </Section>
  );
}

interface Props {
  agent: Agent;
  reload(): Promise<void>;
}

function Entry(props: Props & { message: Message }): VNode {
  const { author, at, read_at: read } = props.message;
  const mine = author === "person";
  return (
    <div class={mine ? "message mine" : "message"}>
      <p class="hint">
        <b>
          <bdi>{mine ? words.you : props.agent.name}</bdi>
        </b>
        {` · ${format.since(at)}`}
        {mine && ` · ${read ? words.read : words.unread}`}
      </p>
      <Body {...props} />
    </div>
  );
}

function Body({ agent, message: { body }, reload }: Props & { message: Message }): VNode {
  const said = (line: string) => (
    <p class="said" dir="auto">
      {line}
    </p>
  );
  switch (body.type) {
    case "text":
      return said(body.text);
    case "nudge":
      return said([words.nudged(agent.name), body.text].filter(Boolean).join("\n"));
    case "draft":
      return (
        <>
          {said(words.watched(body.decision.subject.intent ?? ""))}
          <DecisionCard decision={body.decision} onChange={reload} />
        </>
      );
    default:
      return <Undrafted body={body} reload={reload} />;
  }
}

interface UndraftedProps {
  body: Extract<MessageBody, { type: "cut-short" | "draft-failed" }>;
  reload(): Promise<void>;
}

function Undrafted({ body, reload }: UndraftedProps): VNode {
  const { demonstration_id: id, intent, settled } = body;
  const failed = body.type === "draft-failed";
  const empty = useEmpty(id, failed);
  const failure = empty ? text.teach.empty : text.teach.failed;
  return (
    <>
      <p class="said" dir="auto">
        {failed ? failure : words.cutShort(intent, body.steps)}
      </p>
      <div class="row">
        {!settled && (
          <Choices id={id} again={failed} empty={failed && empty !== false} onDone={reload} />
        )}
        <a href={paths.demonstration(id)}>{failed ? text.teach.quoted(intent) : words.open}</a>
      </div>
    </>
  );
}

function Composer({ agent, reload }: Props): VNode {
  const [written, setWritten] = useState("");
  const { run, busy, error } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    if (!written.trim()) return;
    void run(async () => {
      await send(agent.id, { text: written.trim() });
      // Whatever was typed meanwhile stays.
      setWritten((now) => (now.startsWith(written) ? now.slice(written.length) : now));
      void reload();
    });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
  };
  return (
    <form class="composer" onSubmit={submit}>
      <textarea
        id={FIELD}
        class="field"
        dir="auto"
        rows={2}
        maxLength={MAX_TEXT_CHARS}
        aria-label={words.field}
        aria-description={words.fieldHint}
        placeholder={words.field}
        value={written}
        onInput={({ currentTarget }) => setWritten(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <button type="submit" class="button primary" disabled={!written.trim()} aria-busy={busy}>
        {words.send}
      </button>
      <Alert>{error}</Alert>
    </form>
  );
}
