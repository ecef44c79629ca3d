import type { ComponentChildren, RefObject, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Form, type FormProps } from "./Form.tsx";

interface Props {
  title: string;
  onClose(): void;
  children?: ComponentChildren;
}

interface Modal {
  ref: RefObject<HTMLDialogElement | null>;
  onCancel(event: Event): void;
  onClose(event: { currentTarget: HTMLDialogElement }): void;
}

/** Keeps a `<dialog>` open for as long as it is mounted. The focus then goes back to where it was. */
export function useModal(onClose: () => void): Modal {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return {
    ref,
    // Escape. Its `close` comes a frame later, and would undo a key pressed meanwhile.
    onCancel: ({ target, currentTarget }) => target === currentTarget && onClose(),
    // A dialog that gives way to another is closed too, but not by the person.
    onClose: ({ currentTarget }) => currentTarget.isConnected && onClose(),
  };
}

export function Dialog({ title, onClose, children }: Props): VNode {
  const modal = useModal(onClose);
  const id = useId();
  return (
    <dialog {...modal} class="dialog" aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

/** It stays open after a success, for its owner to close or replace. */
export function FormDialog({ title, onClose, ...form }: Props & FormProps): VNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form {...form} onCancel={onClose} />
    </Dialog>
  );
}
