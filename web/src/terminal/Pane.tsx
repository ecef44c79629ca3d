import "./terminal.css";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Driver } from "../computer/driver.ts";
import { yours } from "../computer/readings.ts";
import type { Surface } from "../computer/surface.ts";
import { text } from "../messages.ts";
import type { TerminalId } from "../protocol.ts";
import { Select } from "../ui/Field.tsx";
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
  const [picked, pick] = useState<TerminalId | null>(null);
  const id = picked ?? SHELL;

  useLayoutEffect(() => {
    onShown({ size: null, ending: null });
    let started: Session | undefined;
    let isGone = false;
    import("./display.ts").then(
      ({ Display }) => {
        if (isGone || !room.current) return;
        started = new Session({ driver, id, room: room.current, Display, onShown });
        setSession(started);
      },
      () => setFailed(true),
    );
    return () => {
      isGone = true;
      started?.close();
      setSession(null);
    };
  }, [driver, id]);
  useLayoutEffect(() => session?.update());
  useLayoutEffect(() => session?.display.setScreenReader(reads), [session, reads]);

  const restart = () => {
    session?.send({ type: "restart" });
    session?.display.focus();
  };
  return (
    <div class={size || ending || failed || picked ? "terminal-pane" : "terminal-pane empty"}>
      <div class="page-bar">
        <Icon name="terminal" />
        <Title surface={surface} id={id} onPick={pick} />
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
      {ending && (
        <Ended ending={ending} surface={surface} onRestart={id === SHELL ? restart : null} />
      )}
    </div>
  );
}

/** The shell's name, or a choice once the agent has terminals of its own. */
function Title(props: { surface: Surface; id: TerminalId; onPick(id: TerminalId): void }): VNode {
  const { surface, id, onPick } = props;
  const words = text.terminal;
  const shell = words.shellOn(surface.nodeName);
  const options = new Map([[`${SHELL}`, shell]]);
  for (const { id, command, running } of surface.vitals?.terminals ?? []) {
    if (id !== SHELL) options.set(`${id}`, words.command(id, command, running));
  }
  if (!options.has(`${id}`)) options.set(`${id}`, words.command(id, "", false));
  if (options.size === 1) return <bdi class="page-title clip">{shell}</bdi>;
  return (
    <Select
      unlabelled
      label={words.pick}
      options={[...options]}
      value={`${id}`}
      onPick={(id) => onPick(Number(id))}
    />
  );
}

function Ended(props: { ending: Ending; surface: Surface; onRestart: (() => void) | null }): VNode {
  const { ending, surface, onRestart } = props;
  const { ended, commandEnded, errors, restart, takeToRestart } = text.terminal;
  const [inControl, canRestart] = [yours(surface.state) !== null, onRestart && ending.seq > 0];
  const words =
    ending.type === "exit"
      ? [(onRestart ? ended : commandEnded)(ending.code)]
      : [errors[ending.code](surface.nodeName), ending.detail];
  if (canRestart && !inControl && !surface.state.control.view?.denied_by) words.push(takeToRestart);
  return (
    <div class="terminal-ending">
      <p role="alert">{words.join(" ")}</p>
      {canRestart && inControl && (
        <button type="button" class="button" ref={focusOnce} onClick={() => onRestart?.()}>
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
