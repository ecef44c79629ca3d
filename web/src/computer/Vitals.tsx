import type { VNode } from "preact";
import { call } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { TerminalId } from "../protocol.ts";
import { isDisplay } from "../screens.ts";
import { useRead } from "../ui/useRead.ts";
import { yours } from "./readings.ts";
import type { Surface } from "./surface.ts";

const POLL_MS = 2_000;
/** For this long after an action, its author counts as acting. */
const ACTING_SECONDS = 10;
const words = text.vitals;

export interface Vitals {
  load: {
    cpu_percent: number;
    memory_used: number;
    memory_total: number;
    disk_used: number;
    disk_total: number;
  } | null;
  acting: { who: "agent" | "person"; part: keyof typeof words.parts; seconds_ago: number }[];
  terminals: { id: TerminalId; command: string; running: boolean }[];
}

/** Null without a node to ask. The figures go when they cannot be read, and never grow stale. */
export function useVitals(agent: string, node: string | null): Vitals | null {
  const path = `agents/${agent}/computer?node=${node}`;
  const load = async () => (node ? call<Vitals>("GET", path) : null);
  const { data, error } = useRead(load, path, POLL_MS);
  return data && error ? { ...data, load: null, acting: [] } : data;
}

const share = (used: number, total: number): string =>
  format.percent(Math.round((100 * used) / Math.max(total, 1)) / 100);

/** Who is acting now, and how hard the computer works. */
export function VitalsLine({ vitals, agent, screen, state }: Surface): VNode | null {
  if (!vitals) return null;
  const { load } = vitals;
  // What the agent did just before a take-over would look as if the pause had failed.
  const actors = yours(state) ? (["person"] as const) : (["agent", "person"] as const);
  const acting = actors.flatMap((who) => {
    const parts = vitals.acting
      .filter((act) => act.who === who && act.seconds_ago < ACTING_SECONDS)
      .map(({ part }) =>
        part === "browser" && isDisplay(screen) ? words.screen : words.parts[part],
      );
    const name = who === "agent" ? agent.name : words.person;
    return parts.length > 0 ? words.acting(name, parts.join(", ")) : [];
  });
  return (
    <p class="vitals">
      {acting.length > 0 && <span class="acting clip">{acting.join(" · ")}</span>}
      {load && (
        <span
          class="load"
          title={words.inFull(
            format.bytes(load.memory_used),
            format.bytes(load.memory_total),
            format.bytes(load.disk_used),
            format.bytes(load.disk_total),
          )}
        >
          {[
            words.cpu(share(load.cpu_percent, 100)),
            words.memory(share(load.memory_used, load.memory_total)),
            words.disk(share(load.disk_used, load.disk_total)),
          ].join(" · ")}
        </span>
      )}
    </p>
  );
}
