import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon.tsx";

interface Props {
  name: string;
  /** What the button shows. */
  face: ComponentChildren;
  /** Opens below the button. */
  down?: boolean;
  quiet?: boolean;
  children: ComponentChildren;
}

/** A menu button, with the keys of the WAI-ARIA pattern. */
export function Menu({ name, face, down, quiet, children }: Props): VNode {
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const items = () => [...(list.current?.querySelectorAll("button") ?? [])];
  const close = () => {
    button.current?.focus();
    setOpen(false);
  };

  useLayoutEffect(() => {
    const menu = list.current;
    if (!open || !menu) return;
    const first = menu.querySelector("[aria-checked=true]") ?? menu.firstElementChild;
    (first as HTMLElement | null)?.focus();
    const dismiss = ({ target }: Event) => {
      if (!menu.parentElement?.contains(target as Node)) setOpen(false);
    };
    document.addEventListener("pointerdown", dismiss);
    return () => document.removeEventListener("pointerdown", dismiss);
  }, [open]);

  const move = (event: KeyboardEvent) => {
    const all = items();
    const at = all.indexOf(document.activeElement as HTMLButtonElement);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (event.key === "Escape" || event.key === "Tab") close();
    if (to === undefined) return;
    event.preventDefault();
    all.at(to % all.length)?.focus();
  };

  return (
    <div class={down ? "menu down" : "menu"}>
      <button
        ref={button}
        type="button"
        class={quiet ? "button quiet" : "button"}
        title={name}
        aria-haspopup="menu"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        onKeyDown={({ key }) => (key === "ArrowDown" || key === "ArrowUp") && setOpen(true)}
      >
        {face}
      </button>
      {open && (
        <div ref={list} role="menu" aria-label={name} onKeyDown={move} onClick={close}>
          {children}
        </div>
      )}
    </div>
  );
}

/** The actions of one row of a list. */
export function RowMenu({ name, children }: Pick<Props, "name" | "children">): VNode {
  const face = (
    <>
      <span class="unseen">{name}</span>
      <Icon name="more" />
    </>
  );
  return (
    <Menu down quiet name={name} face={face}>
      {children}
    </Menu>
  );
}

interface ItemProps {
  label: string;
  hint?: string;
  /** Makes it one of a set of choices. */
  checked?: boolean;
  danger?: boolean;
  /** Without it, the item only informs. */
  onPick?(): void;
}

export function MenuItem({ label, hint, checked, danger, onPick }: ItemProps): VNode {
  const role =
    checked === undefined
      ? ({ role: "menuitem" } as const)
      : ({ role: "menuitemradio", "aria-checked": checked } as const);
  return (
    <button
      type="button"
      {...role}
      class={danger ? "danger" : undefined}
      tabIndex={-1}
      aria-description={hint}
      aria-disabled={!onPick}
      onClick={onPick}
    >
      <span>
        {label}
        {hint && (
          <small class="muted" aria-hidden="true">
            {hint}
          </small>
        )}
      </span>
      {checked && <Icon name="check" />}
    </button>
  );
}
