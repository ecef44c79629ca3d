import type { VNode } from "preact";
import { Icon, type IconName } from "./Icon.tsx";

const ICONS: Record<string, IconName> = { "✋": "hand", "🔒": "lock", "⚠": "warning" };

/** Words whose emoji are drawn as icons, since not every system has a font for them. */
export function Pictured({ words }: { words: string }): VNode {
  return (
    <>
      {words.split(/(✋|🔒|⚠)/u).map((part, place) => {
        const icon = place % 2 === 1 && ICONS[part];
        return icon ? (
          <span key={place} class="pictured">
            <Icon name={icon} />
            <span class="unseen">{part}</span>
          </span>
        ) : (
          // An empty text would be written again at each render.
          part || null
        );
      })}
    </>
  );
}
