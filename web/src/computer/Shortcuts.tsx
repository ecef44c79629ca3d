import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { text } from "../messages.ts";
import { isYours, takesInput } from "./control.ts";
import type { Driver } from "./driver.ts";
import { isMac } from "./input/capture.ts";
import { canTake, nextQuality } from "./readings.ts";

interface Props {
  driver: Driver;
  touchOnly: boolean;
  open: boolean;
  setOpen(open: boolean): void;
}

interface Shortcut {
  key: string;
  label: string;
  /** Without it, the input layer listens for the key. */
  act?(props: Omit<Props, "open">): void;
}

const SHORTCUTS: readonly Shortcut[] = [
  {
    key: "T",
    label: text.control.take,
    act: ({ driver, touchOnly }) => {
      if (!touchOnly && canTake(driver.state)) driver.dispatch({ type: "take" });
    },
  },
  { key: "Esc Esc", label: text.control.giveBack },
  {
    key: "R",
    label: text.shortcuts.refresh,
    act: ({ driver }) => driver.dispatch({ type: "refresh" }),
  },
  {
    key: "Q",
    label: text.shortcuts.quality,
    act: ({ driver }) => driver.dispatch({ type: "choose", quality: nextQuality(driver.state) }),
  },
  { key: "?", label: text.shortcuts.sheet, act: ({ setOpen }) => setOpen(true) },
];

function shortcutFor(event: KeyboardEvent): Shortcut | undefined {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return undefined;
  if (event.target instanceof Element && event.target.closest("dialog, input, textarea")) {
    return undefined;
  }
  // On a layout with no Latin letters, the key in the same place serves.
  const key = /^[ -~]$/.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^Key/, "");
  return SHORTCUTS.find((shortcut) => shortcut.key === key);
}

/** Listens for the shortcuts, and is the sheet that lists them. */
export function Shortcuts({ driver, touchOnly, open, setOpen }: Props): VNode {
  const sheet = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const shortcut = shortcutFor(event);
      const { control } = driver.state;
      if (!shortcut?.act || takesInput(control) || isYours(control)) return;
      event.preventDefault();
      shortcut.act({ driver, touchOnly, setOpen });
    };
    document.addEventListener("keydown", listen);
    return () => document.removeEventListener("keydown", listen);
  }, [driver, touchOnly, setOpen]);
  useLayoutEffect(() => (open ? sheet.current?.showModal() : sheet.current?.close()), [open]);

  return (
    <dialog ref={sheet} class="sheet" aria-labelledby="sheet-title" onClose={() => setOpen(false)}>
      <h2 id="sheet-title">{text.shortcuts.title}</h2>
      <dl>
        {SHORTCUTS.map(({ key, label }) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{label}</dd>
          </div>
        ))}
      </dl>
      <div class="sheet-notes">
        <p>{text.shortcuts.inControl}</p>
        <p class="muted">{text.shortcuts.toolbar}</p>
        <p class="muted">{text.shortcuts.notForwarded(isMac)}</p>
      </div>
      <button type="button" class="button" onClick={() => setOpen(false)}>
        {text.close}
      </button>
    </dialog>
  );
}
