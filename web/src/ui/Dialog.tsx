import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Form, type FormProps } from "./Form.tsx";

interface Props {
  title: string;
  onClose(): void;
  children?: ComponentChildren;
}

/** A modal dialog, open for as long as it is mounted. The focus goes back to where it was. */
export function Dialog({ title, onClose, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  // A dialog that gives way to another is closed too, but not by the person.
  const closed = ({ currentTarget }: { currentTarget: HTMLDialogElement }) =>
    currentTarget.isConnected && onClose();
  return (
    <dialog ref={dialog} class="dialog" aria-labelledby={id} onClose={closed}>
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
