import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { text } from "../messages.ts";
import { isDisplay } from "../screens.ts";
import { canTeach } from "../teach/TeachDialog.tsx";
import { useModal } from "../ui/Dialog.tsx";
import { switchChannel } from "./ChannelSwitch.tsx";
import { isYours, takesInput } from "./control.ts";
import type { Driver } from "./driver.ts";
import { isMac } from "./input/capture.ts";
import { otherChannel } from "./obstacles.ts";
import { canTake, nextQuality } from "./readings.ts";
import type { Surface } from "./surface.ts";

interface Shortcut {
  key: string;
  label: string;
  /** Without it, whatever takes the input listens for the key. */
  act?(surface: Surface): void;
}

const words = text.shortcuts;
const RELEASE: Shortcut = { key: "Esc Esc", label: text.control.giveBack };

const SHORTCUTS: readonly Shortcut[] = [
  {
    key: "T",
    label: text.control.take,
    act: ({ state, dispatch, touchOnly }) =>
      !touchOnly && canTake(state) && dispatch({ type: "take" }),
  },
  RELEASE,
  {
    key: "R",
    label: words.refresh,
    act: ({ dispatch, channel }) => channel === "screen" && dispatch({ type: "refresh" }),
  },
  {
    key: "Q",
    label: words.quality,
    act: ({ state, dispatch }) => {
      const quality = nextQuality(state);
      if (quality) dispatch({ type: "choose", quality });
    },
  },
  {
    key: "C",
    label: words.channel,
    act: (surface) => switchChannel(surface, otherChannel(surface.channel)),
  },
  { key: "N", label: text.picker.title, act: ({ show }) => show("picker") },
  {
    key: "L",
    label: text.teach.open,
    act: (surface) => canTeach(surface) && surface.show("teach"),
  },
  { key: "?", label: words.sheet, act: ({ show }) => show("shortcuts") },
];

function shortcutFor(event: KeyboardEvent): Shortcut | undefined {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return undefined;
  const typing = event.target instanceof Element && event.target.closest("dialog, input, textarea");
  // A terminal that is only watched has a text area too, which takes nothing.
  if (typing && !typing.closest(".terminal-pane")) return undefined;
  // On a layout with no Latin letters, the key in the same place serves.
  const key = /^[ -~]$/.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^Key/, "");
  return SHORTCUTS.find((shortcut) => shortcut.key === key);
}

export function useShortcuts(surface: Surface, driver: Driver): void {
  const latest = useRef(surface);
  latest.current = surface;
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const shortcut = shortcutFor(event);
      // The driver's state, which a quick second key can be ahead of the drawing with.
      const { state } = driver;
      if (!shortcut?.act || takesInput(state.control) || isYours(state.control)) return;
      event.preventDefault();
      event.stopPropagation();
      shortcut.act({ ...latest.current, state, channel: state.channel });
    };
    document.addEventListener("keydown", listen, { capture: true });
    return () => document.removeEventListener("keydown", listen, { capture: true });
  }, [driver]);
}

export function ShortcutSheet({ channel, screen, show }: Surface): VNode {
  const close = () => show(null);
  const modal = useModal(close);
  const terminal = channel === "terminal";
  const release = terminal ? text.terminal.chord : RELEASE.key;
  return (
    <dialog {...modal} class="sheet" aria-labelledby="sheet-title">
      <h2 id="sheet-title">{words.title}</h2>
      <dl class="keys">
        {SHORTCUTS.map((shortcut) => (
          <div key={shortcut.key}>
            <dt>
              <kbd>{shortcut === RELEASE ? release : shortcut.key}</kbd>
            </dt>
            <dd>{shortcut.label}</dd>
          </div>
        ))}
      </dl>
      <div class="sheet-notes">
        <p>{words.inControl(release)}</p>
        {!terminal && !isDisplay(screen) && <p class="muted">{words.toolbar}</p>}
        {!terminal && <p class="muted">{words.notForwarded(isMac)}</p>}
      </div>
      <button type="button" class="button" onClick={close}>
        {text.close}
      </button>
    </dialog>
  );
}
