import type { ComponentChildren, VNode } from "preact";
import type { Explanation } from "../messages.ts";
import { Icon, type IconName } from "./Icon.tsx";

interface Props extends Explanation {
  icon: IconName;
  /** Has screen readers say it at once. Not for text that counts seconds. */
  alert?: boolean;
  items?: string[];
  /** What the person can do about it. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ icon, alert, title, body, items = [], actions, children }: Props): VNode {
  return (
    <div class="notice" role={alert ? "alert" : undefined}>
      <Icon name={icon} />
      <h2>{title}</h2>
      {items.length > 0 && (
        <ul>
          {items.map((item, place) => (
            <li key={place}>{item}</li>
          ))}
        </ul>
      )}
      {body && <p class="muted">{body}</p>}
      {children}
      {actions && <div class="actions">{actions}</div>}
    </div>
  );
}
