import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { text } from "../messages.ts";
import { Dialog } from "./Dialog.tsx";

/** A picture that a click shows at the size of the window. */
export function Enlargeable({ src, alt }: { src: string; alt: string }): VNode {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button
        type="button"
        class="enlargeable"
        title={text.enlarge}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        <img src={src} alt={alt} loading="lazy" />
      </button>
      {open && (
        <Dialog title={alt} onClose={close}>
          <img class="enlarged" src={src} alt="" />
          <div class="actions">
            <button type="button" class="button" onClick={close}>
              {text.close}
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
