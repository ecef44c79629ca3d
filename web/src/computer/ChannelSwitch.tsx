import type { VNode } from "preact";
import { text } from "../messages.ts";
import type { Channel } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import { isLack } from "./obstacles.ts";
import { phase } from "./readings.ts";
import type { Surface } from "./surface.ts";

const CHANNELS: readonly Channel[] = ["screen", "terminal"];

export function addressOn(channel: Channel): string {
  const address = new URL(location.href);
  address.searchParams.set("channel", channel);
  return address.href;
}

/** What this computer lacks for a channel, in words. */
function lack({ state, node }: Surface, channel: Channel): string | undefined {
  const reason = node?.[channel];
  const lacks = reason && isLack(reason) && channel !== state.channel;
  return lacks ? text.unwatchable.briefly[reason] : undefined;
}

export function switchChannel(surface: Surface, channel: Channel): void {
  const { state, dispatch, node } = surface;
  if (channel === state.channel || node?.external_agent_id) return;
  if (phase(state) === "stopped") location.replace(addressOn(channel));
  // The server knows better than the list, which may be old. A refusal leaves the view as it is.
  else dispatch({ type: "channel", channel });
}

export function ChannelSwitch(surface: Surface): VNode {
  return (
    <fieldset class="switch" aria-label={text.controls.channel}>
      {CHANNELS.map((channel) => (
        <button
          key={channel}
          type="button"
          class={lack(surface, channel) ? "lacking" : undefined}
          title={lack(surface, channel)}
          aria-pressed={channel === surface.channel}
          aria-keyshortcuts={channel === surface.channel ? undefined : "C"}
          onClick={() => switchChannel(surface, channel)}
        >
          <Icon name={lack(surface, channel) ? "blocked" : channel} />
          {text.strip.channels[channel]}
        </button>
      ))}
    </fieldset>
  );
}
