import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import * as format from "../format.ts";
import { type Explanation, text } from "../messages.ts";
import type { FromPage } from "../protocol.ts";
import { focusStage } from "./input/capture.ts";
import { canTake, left, openAsk, yours } from "./readings.ts";
import type { Event } from "./state.ts";
import type { Surface } from "./surface.ts";

const LAST_CALL_MS = 60_000;
const words = text.cards;
const tell = (message: FromPage): Event => ({ type: "tell", message });

/** Questions and news about control, in the stage's corner. */
export function Cards(surface: Surface): VNode {
  return (
    <div class="control-cards">
      {yours(surface.state) ? (
        <ForController {...surface} />
      ) : (
        <>
          <Ask {...surface} />
          <Held {...surface} />
          <Outcome {...surface} />
        </>
      )}
    </div>
  );
}

/** The most urgent one alone. None takes the focus: the person may be typing a password. */
function ForController(surface: Surface): VNode | null {
  const { state, agent, nodeName } = surface;
  const mode = yours(state);
  if (!mode) return null;
  const clock = (ms: number) => format.countdown(left(state, ms));
  if (mode.idle_in_ms !== null) {
    return (
      <Card
        key="idle"
        title={words.idle(clock(mode.idle_in_ms))}
        spoken={words.idleSpoken}
        body={words.waiting(agent.name, format.time(mode.since))}
      >
        <Act {...surface} primary label={words.keep} event={tell({ type: "keep-control" })} />
        <Act {...surface} label={words.giveBack} event={{ type: "give-back" }} />
      </Card>
    );
  }
  if (mode.request) {
    const answer = (hand_over: boolean) => tell({ type: "answer-request", hand_over });
    return (
      <Card
        key="request"
        title={words.asking(mode.request.person.name, nodeName)}
        body={words.declines(clock(mode.request.declines_in_ms))}
      >
        <Act {...surface} primary label={words.handOver} event={answer(true)} />
        <Act {...surface} label={words.keep} event={answer(false)} />
      </Card>
    );
  }
  if (left(state, mode.ends_in_ms) > LAST_CALL_MS) return null;
  return <Card key="ceiling" {...words.lastCall(agent.name, mode.can_extend)} />;
}

function Ask(surface: Surface): VNode | null {
  const { state, agent, touchOnly } = surface;
  const ask = openAsk(state);
  if (!ask) return null;
  return (
    <Card title={text.ask.title(agent.name)} quote={ask.reason}>
      {!state.control.view?.denied_by && (
        <>
          {!touchOnly && canTake(state) && (
            <Act {...surface} primary label={text.ask.take} event={{ type: "take" }} />
          )}
          <Act
            {...surface}
            label={text.ask.dismiss}
            hint={text.ask.dismissHint(agent.name)}
            event={tell({ type: "dismiss-ask" })}
          />
        </>
      )}
    </Card>
  );
}

function Held(surface: Surface): VNode | null {
  const { state } = surface;
  const { view, card } = state.control;
  if (view?.mode.type !== "other") return null;
  const { person, since, request_declines_in_ms: asked } = view.mode;
  if (asked !== null) {
    return (
      <Card
        key="asked"
        title={words.asked(person.name)}
        body={words.declines(format.countdown(left(state, asked)))}
      >
        <Act {...surface} label={words.cancel} event={tell({ type: "cancel-request" })} />
      </Card>
    );
  }
  if (card?.type !== "held") return null;
  return (
    <Card key="held" focus {...words.held(person.name, format.time(since))}>
      <Act {...surface} primary label={words.request} event={tell({ type: "request-control" })} />
      <Act {...surface} label={words.keepWatching} event={{ type: "close-card" }} />
    </Card>
  );
}

function Outcome(surface: Surface): VNode | null {
  const { state, agent } = surface;
  const { card, view } = state.control;
  if (!card || card.type === "held") return null;
  const explanation =
    card.type === "released"
      ? words.released(agent.name, card.reason, card.yours)
      : card.type === "cut-off"
        ? words.cutOff(agent.name, view !== null)
        : { title: words[card.type](card.by.name) };
  return (
    <Card key={card.type} {...explanation}>
      <Act {...surface} label={text.close} event={{ type: "close-card" }} />
    </Card>
  );
}

interface CardProps extends Explanation {
  /** What screen readers hear instead of a title that counts seconds. */
  spoken?: string;
  /** The agent's own words. */
  quote?: string;
  focus?: boolean;
  children?: ComponentChildren;
}

function Card({ title, body, spoken, quote, focus, children }: CardProps): VNode {
  const actions = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (focus) actions.current?.querySelector("button")?.focus();
  }, [focus]);
  return (
    <div class="control-card">
      <div role="alert">
        {spoken ? <span class="unseen">{spoken}</span> : <h2>{title}</h2>}
        {quote && <blockquote dir="auto">{quote}</blockquote>}
      </div>
      {spoken && <h2>{title}</h2>}
      {body && <p class="muted">{body}</p>}
      {children && (
        <div ref={actions} class="actions">
          {children}
        </div>
      )}
    </div>
  );
}

type ActProps = Surface & { label: string; hint?: string; event: Event; primary?: boolean };

function Act({ dispatch, label, hint, event, primary }: ActProps): VNode {
  const act = () => {
    focusStage();
    dispatch(event);
  };
  return (
    <button type="button" class={primary ? "button primary" : "button"} title={hint} onClick={act}>
      {label}
    </button>
  );
}
