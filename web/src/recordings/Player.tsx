import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { locale, text } from "../messages.ts";
import type { Recording } from "../protocol.ts";
import { isDisplay } from "../screens.ts";
import { Select } from "../ui/Field.tsx";
import { Alert } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { fileOf, marksOf, stamp } from "./facts.ts";
import { CastPlayback, type Playback, VideoPlayback } from "./playback.ts";

const SPEEDS = [0.5, 1, 2, 4, 8, 16];
const TICK_MS = 100;
const JUMPS: Record<string, number> = { PageUp: 10_000, PageDown: -10_000 };
const words = text.recordings;

export function Player({ recording }: { recording: Recording }): VNode {
  const { channel, screen, duration_ms: length } = recording;
  const file = fileOf(recording);
  const room = useRef<HTMLDivElement>(null);
  const [playback, setPlayback] = useState<Playback | null>(null);
  const [failed, setFailed] = useState(false);
  const [playing, setPlaying] = useState(false);
  const [at, setAt] = useState(0);

  useLayoutEffect(() => {
    if (!room.current) return;
    const Kind = channel === "screen" ? VideoPlayback : CastPlayback;
    const opened = new Kind(room.current, file, () => setFailed(true));
    setPlayback(opened);
    return () => opened.close();
  }, [channel, file]);

  useLayoutEffect(() => {
    if (!playback || !playing || failed) return;
    playback.play();
    const timer = setInterval(() => {
      const now = Math.min(playback.position(), length);
      setAt(now);
      if (now >= length) setPlaying(false);
    }, TICK_MS);
    return () => {
      clearInterval(timer);
      playback.pause();
    };
  }, [playback, playing, failed, length]);

  const seek = (ms: number) => {
    const to = Math.min(Math.max(ms, 0), length);
    playback?.seek(to);
    setAt(to);
  };
  const toggle = () => {
    if (!playing && at >= length) seek(0);
    setPlaying(!playing);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const jump = JUMPS[event.key];
    if (jump === undefined && event.key !== " ") return;
    event.preventDefault();
    if (jump) seek(at + jump);
    else toggle();
  };

  const marks = marksOf(recording);
  const share = (ms: number) => `${(100 * ms) / Math.max(length, 1)}%`;
  const seconds = Math.max(1, Math.round(length / 1000));
  return (
    <section class="player" aria-label={words.player}>
      <div class={channel === "screen" ? "player-screen" : "player-screen terminal-ground"}>
        <div ref={room} class={channel === "screen" ? undefined : "terminal-room"} />
      </div>
      {channel === "screen" && isDisplay(screen) && (
        <p class="warning">{text.screens.unmasked[screen]}</p>
      )}
      <Alert>{failed && words.unplayable}</Alert>
      <div class="player-controls">
        <button
          type="button"
          class="button primary"
          aria-label={playing ? words.pause : words.play}
          disabled={failed}
          onClick={toggle}
        >
          <Icon name={playing ? "pause" : "play"} />
        </button>
        <div class="scrubber">
          <div class="scrubber-track">
            {marks.map(({ from, to }) => (
              <span key={from} style={{ left: share(from), width: share(to - from) }} />
            ))}
          </div>
          <input
            type="range"
            min={0}
            max={seconds}
            step={1}
            value={at >= length ? seconds : Math.round(at / 1000)}
            aria-label={words.position}
            aria-valuetext={words.spoken(stamp(at), stamp(length))}
            disabled={failed}
            onInput={({ currentTarget: { valueAsNumber: to } }) =>
              seek(to >= seconds ? length : to * 1000)
            }
            onKeyDown={onKeyDown}
          />
        </div>
        <p class="player-time">{`${stamp(at)} / ${stamp(length)}`}</p>
        <Select
          unlabelled
          label={words.speed}
          options={SPEEDS.map((speed) => [`${speed}`, `${speed.toLocaleString(locale)}×`])}
          defaultValue="1"
          onPick={(speed) => playback?.setSpeed(Number(speed))}
        />
      </div>
      {marks.length > 0 && (
        <ul class="player-spans">
          {marks.map(({ person, from, to }) => (
            <li key={from}>
              <button type="button" class="button quiet" onClick={() => seek(from)}>
                {words.span(person, stamp(from), stamp(to))}
              </button>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
