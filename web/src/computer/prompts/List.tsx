import { Fragment, type VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { text } from "../../messages.ts";
import type { PromptKind, Rect } from "../../protocol.ts";
import { moveIn, seek } from "./choices.ts";
import { type Reply, useAnchor, useFocus } from "./Panel.tsx";

const TYPE_AHEAD_MS = 1000;

type Props = Extract<PromptKind, { type: "list" }> & { anchor: Rect | null; reply: Reply };

/** A select's choices, or a datalist's suggestions, which leave the typing to the page. */
export function List({ choices, selected, suggestions, anchor, reply }: Props): VNode {
  const ref = useAnchor<HTMLDivElement>(anchor);
  const [active, setActive] = useState(selected ?? -1);
  const typed = useRef({ letters: "", at: 0 });
  useFocus(ref, !suggestions);
  const choose = (index: number) => {
    if (choices[index]?.disabled === false) reply({ type: "choose", index });
  };

  useLayoutEffect(() => {
    ref.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [active, ref]);

  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const { key, timeStamp, target } = event;
      const aimed = target instanceof Element && target.closest(".sink, [role=listbox]");
      if (!aimed || event.isComposing || event.ctrlKey || event.metaKey) return;
      const moved = suggestions && !key.startsWith("Arrow") ? null : moveIn(choices, active, key);
      const earlier = timeStamp - typed.current.at < TYPE_AHEAD_MS ? typed.current.letters : "";
      const picks = key === "Enter" || (!suggestions && (key === "Tab" || earlier + key === " "));
      if (moved !== null) setActive(moved);
      else if (picks && choices[active]) choose(active);
      else if (key === "Escape" || (picks && !suggestions)) reply({ type: "cancel" });
      else if (suggestions || key.length > 1) return;
      else {
        typed.current = { letters: earlier + key, at: timeStamp };
        setActive(seek(choices, active, earlier + key));
      }
      event.preventDefault();
    };
    document.addEventListener("keydown", listen, true);
    return () => document.removeEventListener("keydown", listen, true);
  });

  return (
    <div
      ref={ref}
      class="prompt list"
      role="listbox"
      aria-label={suggestions ? text.prompts.suggestions : text.prompts.choices}
      aria-activedescendant={choices[active] ? `choice-${active}` : undefined}
      tabIndex={0}
      onMouseDown={(event) => event.preventDefault()}
    >
      {choices.map(({ label, group, disabled }, index) => (
        <Fragment key={index}>
          {group && group !== choices[index - 1]?.group && (
            <div class="eyebrow" aria-hidden="true">
              {group}
            </div>
          )}
          {/* biome-ignore lint/a11y: the list holds the focus and takes the keys */}
          <div
            id={`choice-${index}`}
            role="option"
            class="clip"
            aria-description={group ?? undefined}
            aria-selected={index === active}
            aria-disabled={disabled}
            onClick={() => choose(index)}
          >
            {label || "\u00a0"}
          </div>
        </Fragment>
      ))}
    </div>
  );
}
