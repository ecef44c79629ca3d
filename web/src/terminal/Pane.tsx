import "./terminal.css";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Driver } from "../computer/driver.ts";
import { yours } from "../computer/readings.ts";
import type { Surface } from "../computer/surface.ts";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import { type Ending, Session, type Shown } from "./session.ts";

/** The agent's shell. */
const SHELL = 0;

export function TerminalPane({ surface, driver }: { surface: Surface; driver: Driver }): VNode {
  const room = useRef<HTMLDivElement>(null);
  const [session, setSession] = useState<Session | null>(null);
  const [failed, setFailed] = useState(false);
  const [{ size, ending }, onShown] = useState<Shown>({ size: null, ending: null });
  const [reads, setReads] = useState(false);

  useLayoutEffect(() => {
    let started: Session | undefined;
    let isGone = false;
    import("./display.ts").then(
      ({ Display }) => {
        if (isGone || !room.current) return;
        started = new Session({ driver, id: SHELL, room: room.current, Display, onShown });
        setSession(started);
      },
      () => setFailed(true),
    );
    return () => {
      isGone = true;
      started?.close();
    };
  }, [driver]);
  useLayoutEffect(() => session?.update());
  useLayoutEffect(() => session?.display.setScreenReader(reads), [session, reads]);

  const restart = () => {
    session?.send({ type: "restart" });
    session?.display.focus();
  };
  return (
    <div class={size || ending || failed ? "terminal-pane" : "terminal-pane empty"}>
      <div class="page-bar">
        <Icon name="terminal" />
        <bdi class="page-title clip">{text.terminal.shellOn(surface.nodeName)}</bdi>
        <span class="grow clip">{size && !ending && text.terminal.size(size.cols, size.rows)}</span>
        {yours(surface.state) && <span class="clip">{text.terminal.hint.inControl}</span>}
        <button
          type="button"
          class="button quiet"
          aria-pressed={reads}
          onClick={() => setReads(!reads)}
        >
          {text.terminal.screenReader}
        </button>
      </div>
      <div class="terminal-ground">
        <div ref={room} class="terminal-room" />
      </div>
      {failed && (
        <p role="alert" class="terminal-ending">
          {text.terminal.notLoaded}
        </p>
      )}
      {ending && <Ended ending={ending} surface={surface} onRestart={restart} />}
    </div>
  );
}

function Ended(props: { ending: Ending; surface: Surface; onRestart(): void }): VNode {
  const { ending, surface, onRestart } = props;
  const { ended, errors, restart, takeToRestart } = text.terminal;
  const [inControl, canRestart] = [yours(surface.state) !== null, ending.seq > 0];
  const words =
    ending.type === "exit"
      ? [ended(ending.code)]
      : [errors[ending.code](surface.nodeName), ending.detail];
  if (canRestart && !inControl && !surface.state.control.view?.denied_by) words.push(takeToRestart);
  return (
    <div class="terminal-ending">
      <p role="alert">{words.join(" ")}</p>
      {canRestart && inControl && (
        <button type="button" class="button" ref={focusOnce} onClick={onRestart}>
          {restart}
        </button>
      )}
    </div>
  );
}

/** Tab cannot leave a terminal, so the way on takes the focus. */
function focusOnce(button: HTMLButtonElement | null): void {
  queueMicrotask(() => button?.focus());
}
