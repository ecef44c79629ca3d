import type { VNode } from "preact";

interface Props {
  label: string;
  items: readonly { href: string; label: string }[];
}

/** Links to sibling pages, with the present one marked. */
export function Tabs({ label, items }: Props): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {items.map(({ href, label }) => (
        <a key={href} href={href} aria-current={href === location.pathname ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
