import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { text } from "../../messages.ts";
import type { Driver } from "../driver.ts";
import { yours } from "../readings.ts";
import { capture, rescueFocus } from "./capture.ts";

/** Lies over the picture while this page takes input. */
export function InputLayer({ driver, cursor }: { driver: Driver; cursor: string }): VNode {
  const layer = useRef<HTMLDivElement>(null);
  const sink = useRef<HTMLTextAreaElement>(null);

  useLayoutEffect(() => {
    if (!layer.current || !sink.current) return;
    const stop = capture({
      layer: layer.current,
      sink: sink.current,
      send: (input) => driver.dispatch({ type: "input", input }),
      // Reaching for the countdown's buttons would end it, and the click would land on the page.
      hovers: () => yours(driver.state)?.idle_in_ms == null,
      onEscapeEscape: () => driver.dispatch({ type: "give-back" }),
      onOwnPaste: () => driver.dispatch({ type: "note", text: text.control.ownClipboard }),
    });
    sink.current.focus({ preventScroll: true });
    return () => {
      stop();
      rescueFocus();
    };
  }, [driver]);

  return (
    <div ref={layer} class="input-layer" style={{ cursor: /^[a-z-]+$/.test(cursor) ? cursor : "" }}>
      <textarea
        ref={sink}
        class="sink"
        aria-label={text.control.sink}
        tabIndex={-1}
        rows={1}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
    </div>
  );
}
