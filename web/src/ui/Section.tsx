import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";

interface Props {
  title: string;
  hint?: string;
  /** Stands beside the heading. */
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Section({ title, hint, action, children }: Props): VNode {
  const id = useId();
  return (
    <section class="section" aria-labelledby={id}>
      <div class="row">
        <div class="grow">
          <h2 id={id}>{title}</h2>
          {hint && <p class="muted">{hint}</p>}
        </div>
        {action}
      </div>
      {children && <div class="card">{children}</div>}
    </section>
  );
}
