import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { canTeach } from "../teach/TeachDialog.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Menu, MenuItem } from "../ui/Menu.tsx";
import { ChannelSwitch } from "./ChannelSwitch.tsx";
import { canBrowse } from "./Files.tsx";
import { hasSocket } from "./machine.ts";
import { phase, qualities, quality } from "./readings.ts";
import type { Surface } from "./surface.ts";

interface Props {
  surface: Surface;
  onConnection(): void;
}

const { controls } = text;

export function Controls({ surface, onConnection }: Props): VNode {
  const { state, dispatch, show, node, channel } = surface;
  const external = Boolean(node?.external_agent_id);
  // Until an external screen has said what it has, nothing is offered for it.
  const choice = node && qualities(state).length > 1 && (!external || state.view !== null);
  return (
    <div class="controls">
      {node && !external && <ChannelSwitch {...surface} />}
      {choice && <QualityMenu {...surface} />}
      {channel === "screen" && (
        <button
          type="button"
          class="button"
          aria-keyshortcuts="R"
          disabled={!hasSocket(state)}
          onClick={() => dispatch({ type: "refresh" })}
        >
          <Icon name="refresh" />
          {controls.refresh}
        </button>
      )}
      {document.fullscreenEnabled && <FullScreen {...surface} />}
      <Menu
        name={controls.more}
        face={
          <>
            <span class="unseen">{`${controls.more} ⋯`}</span>
            <Icon name="more" />
          </>
        }
      >
        {canBrowse(surface) && <MenuItem label={text.files.open} onPick={() => show("files")} />}
        {node && !external && (
          <MenuItem label={text.profile.title} onPick={() => show("profile")} />
        )}
        {canTeach(surface) && <MenuItem label={text.teach.open} onPick={() => show("teach")} />}
        <MenuItem label={controls.copyLink} onPick={() => copyLink(surface)} />
        <MenuItem label={controls.shortcuts} onPick={() => show("shortcuts")} />
        <MenuItem label={text.activity} onPick={() => openActivity(surface)} />
        <MenuItem label={text.recordings.title} onPick={() => openRecordings(surface)} />
        <MenuItem label={text.connection.open} onPick={onConnection} />
        <MenuItem label={controls.bandwidth(format.bytes(state.bytes))} />
        {state.session && phase(state) !== "stopped" && (
          <MenuItem label={controls.end} danger onPick={() => dispatch({ type: "end" })} />
        )}
      </Menu>
    </div>
  );
}

function QualityMenu({ state, dispatch }: Surface): VNode {
  const { chosen } = quality(state);
  const face = (
    <>
      {text.quality[chosen]}
      <Icon name="chevron" />
    </>
  );
  return (
    <div class="quality">
      <Menu name={controls.quality} face={face}>
        {qualities(state).map((tier) => (
          <MenuItem
            key={tier}
            label={text.quality[tier]}
            hint={text.qualityHints[tier]}
            checked={tier === chosen}
            onPick={() => dispatch({ type: "choose", quality: tier })}
          />
        ))}
      </Menu>
    </div>
  );
}

/** In a new tab, since leaving this one would end the view. */
function openActivity({ agent }: Surface): void {
  open(paths.activity(new URLSearchParams({ agent: agent.id })), "_blank", "noopener");
}

function openRecordings({ agent }: Surface): void {
  open(paths.recordings({ agent: agent.id }), "_blank", "noopener");
}

async function copyLink({ node, channel, dispatch }: Surface): Promise<void> {
  const link = new URL(location.pathname, location.origin);
  if (node) link.searchParams.set("node", node.id);
  link.searchParams.set("channel", channel);
  try {
    await navigator.clipboard.writeText(link.href);
    dispatch({ type: "note", text: text.notes.copied });
  } catch {
    dispatch({ type: "note", text: text.notes.notCopied });
  }
}

/** The whole page goes full screen, so that the strip and the mode stay in sight. */
function FullScreen({ dispatch }: Surface): VNode {
  const [full, setFull] = useState(false);
  useEffect(() => {
    const update = () => setFull(document.fullscreenElement !== null);
    document.addEventListener("fullscreenchange", update);
    return () => document.removeEventListener("fullscreenchange", update);
  }, []);
  const toggle = () =>
    (full ? document.exitFullscreen() : document.documentElement.requestFullscreen()).catch(() =>
      dispatch({ type: "note", text: text.notes.noFullScreen }),
    );
  const label = full ? text.controls.exitFullScreen : text.controls.fullScreen;
  return (
    <button type="button" class="button" aria-label={label} title={label} onClick={toggle}>
      <Icon name={full ? "shrink" : "expand"} />
    </button>
  );
}
