import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import type { Driver } from "./driver.ts";
import { focusStage } from "./input/capture.ts";
import { rates, type Totals } from "./route/route.ts";
import type { Surface } from "./surface.ts";

const READ_EVERY_MS = 1000;
/** Rates are taken over this many readings, so that one keyframe does not swing them. */
const READINGS = 6;
const words = text.connection;

interface Props {
  surface: Surface;
  driver: Driver;
  onClose(): void;
}

/** How the picture travels. Nothing is measured while this is closed. */
export function Connection({ surface: { state, dispatch }, driver, onClose }: Props): VNode {
  const readings = useReadings(driver);
  const closer = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => closer.current?.focus(), []);
  const close = () => {
    focusStage();
    onClose();
  };
  const retry = () => {
    closer.current?.focus();
    dispatch({ type: "try-direct" });
  };

  const [first, last] = [readings[0], readings.at(-1)];
  const rate = first && last && rates(first, last);
  const roundTrip = last?.roundTripMs ?? null;
  const rows = [
    [words.route, last && words.routes[last.route]],
    [words.roundTrip, roundTrip !== null && format.milliseconds(roundTrip)],
    [words.loss, rate && (rate.loss === null ? words.lossHidden : format.percent(rate.loss))],
    [words.bitrate, rate && format.bitrate(rate.bitsPerSecond)],
  ] as const;
  const detour = last?.route === "socket" ? state.detour : null;
  return (
    <section
      class="connection"
      aria-label={words.title}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <header>
        <h2>{words.title}</h2>
        <button
          ref={closer}
          type="button"
          class="button quiet"
          aria-label={text.close}
          onClick={close}
        >
          <Icon name="close" />
        </button>
      </header>
      <dl>
        {rows.map(([name, value]) => (
          <div key={name}>
            <dt class="muted">{name}</dt>
            <dd>{value || words.unknown}</dd>
          </div>
        ))}
      </dl>
      {detour && <p class="muted">{words.detours[detour]}</p>}
      {(detour === "blocked" || detour === "loopback") && (
        <button type="button" class="button" onClick={retry}>
          {words.tryDirect}
        </button>
      )}
    </section>
  );
}

/** The latest readings of the present connection, oldest first. */
function useReadings(driver: Driver): Totals[] {
  const [readings, setReadings] = useState<Totals[]>([]);
  useEffect(() => {
    const read = async () => {
      const next = await driver.totals();
      setReadings((before) => {
        if (!next) return [];
        const last = before.at(-1);
        return last && rates(last, next) ? [...before, next].slice(-READINGS) : [next];
      });
    };
    void read();
    const timer = setInterval(read, READ_EVERY_MS);
    return () => clearInterval(timer);
  }, [driver]);
  return readings;
}
