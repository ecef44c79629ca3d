import type { VNode } from "preact";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { FleetStop } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";

export function StopBanner({ stop }: { stop: FleetStop | null }): VNode | null {
  if (!stop) return null;
  const words = text.stopSwitch;
  return (
    <div class="stop-banner" role="alert">
      <Icon name="blocked" />
      <div>
        <p title={words.by(stop.by.name, format.dateTime(stop.since))}>
          <b>{words.banner(stop.reason, format.since(stop.since))}</b>
        </p>
        <p>{words.closed}</p>
      </div>
    </div>
  );
}
