import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { focusStage } from "../computer/input/capture.ts";
import { phase as viewPhase } from "../computer/readings.ts";
import type { Surface } from "../computer/surface.ts";
import { text } from "../messages.ts";
import type { Teaching, TeachOrder } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import { Pictured } from "../ui/Pictured.tsx";
import { MAX_STEPS } from "./api.ts";
import { Choices, Studying, tally, useEmpty } from "./parts.tsx";
import { type Phase, phaseOf } from "./phase.ts";

const FLASH_MS = 3000;
/** Rules draft in an instant, and a line that only flickers cannot be read. */
const STUDYING_MS = 2000;
const words = text.teach;

type Props = Surface & { teaching: Teaching };

/** The band above the stage, from the start of a demonstration until its draft is there. */
export function TeachStrip(surface: Surface): VNode | null {
  const teaching = surface.state.view?.teaching;
  // A stopped view is told nothing more, and the conversation has the rest.
  if (!teaching || viewPhase(surface.state) === "stopped") return null;
  return <Strip key={teaching.id} {...surface} teaching={teaching} />;
}

function Strip(props: Props): VNode | null {
  const { teaching, agent } = props;
  const actual = phaseOf(teaching);
  const [closed, setClosed] = useState<Phase | null>(null);
  const [readable, setReadable] = useState(actual !== "recording");
  const finished = actual === "studying" || actual === "drafted";
  useLayoutEffect(() => {
    if (!finished) return;
    const timer = setTimeout(() => setReadable(true), STUDYING_MS);
    return () => clearTimeout(timer);
  }, [finished]);

  const empty = useEmpty(teaching.id, actual === "failed");

  const phase = actual === "drafted" && !readable ? "studying" : actual;
  if (phase === "over" || phase === closed) return null;
  const close = () => {
    focusStage();
    setClosed(phase);
  };
  const look = phase === "recording" && teaching.paused ? "paused" : phase;
  const news = (line: string, actions?: ComponentChildren) => (
    <>
      <Icon name={phase === "drafted" ? "check" : "warning"} />
      <div class="grow">
        <p>
          <b>{line}</b>
        </p>
        <p class="hint clip">{`${words.quoted(teaching.intent)} · ${tally(teaching.progress)}`}</p>
      </div>
      {actions}
    </>
  );
  return (
    <div class={`teach-strip ${look}`} role="status" aria-label={words.label} aria-atomic="false">
      {phase === "recording" && <Recording {...props} />}
      {phase === "studying" && <Studying agent={agent.name} progress={teaching.progress} />}
      {phase === "choosing" &&
        news(
          words.cutShort[teaching.cut_short ?? "limit"],
          <Choices id={teaching.id} onDone={focusStage} />,
        )}
      {phase === "failed" &&
        empty !== null &&
        news(
          empty ? words.empty : words.failed,
          <Choices again empty={empty} id={teaching.id} onDone={focusStage} />,
        )}
      {phase === "lost" && news(words.cutShort.lost)}
      {phase === "drafted" &&
        news(
          words.drafted(agent.name),
          // In a new tab, since leaving this one would end the view.
          <a
            class="button primary"
            href={paths.conversation(agent.id)}
            target="_blank"
            rel="noopener"
          >
            {words.read}
          </a>,
        )}
      {phase !== "recording" && phase !== "choosing" && (
        <button type="button" class="button quiet" aria-label={text.close} onClick={close}>
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}

function Recording({ teaching, agent, dispatch }: Props): VNode {
  const { intent, paused, progress } = teaching;
  const flashing = useRise(progress.secrets, FLASH_MS);
  const order = (order: TeachOrder) => (event: MouseEvent) => {
    // Somebody at the keyboard stays on the button, to go on from a pause.
    if (event.detail > 0 || order !== "pause") focusStage();
    dispatch({ type: "tell", message: { type: "teach", order } });
  };
  return (
    <>
      <span class="badge">{paused ? words.paused : words.recording}</span>
      <div class="grow">
        <p class="teach-line">
          <b class="clip" title={intent}>
            {words.quoted(intent)}
          </b>
          <span>{words.step(progress.steps, MAX_STEPS)}</span>
        </p>
        <div class="teach-promise">
          <p class="hint">{paused ? words.whilePaused : words.promise}</p>
          {flashing && (
            <p key={progress.secrets} class="hint flash" role="alert">
              <Pictured words={words.skipped(agent.name)} />
            </p>
          )}
        </div>
      </div>
      <div class="actions">
        <button type="button" class="button" onClick={order(paused ? "resume" : "pause")}>
          {paused ? words.resume : words.pause}
        </button>
        <button type="button" class="button" onClick={order("discard")}>
          {words.discard}
        </button>
        <button type="button" class="button primary" onClick={order("finish")}>
          {words.finish}
        </button>
      </div>
    </>
  );
}

/** True for `ms` after `value` has risen. */
function useRise(value: number, ms: number): boolean {
  const before = useRef(value);
  const [risen, setRisen] = useState(false);
  useLayoutEffect(() => {
    setRisen(value > before.current);
    before.current = value;
    const timer = setTimeout(() => setRisen(false), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return risen;
}
