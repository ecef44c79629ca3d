import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import { cameToTakeOver } from "../ask/Answers.tsx";
import { StopBanner } from "../home/StopBanner.tsx";
import { text } from "../messages.ts";
import { ProfilePanel } from "../profile/ProfilePanel.tsx";
import type { Channel, Me } from "../protocol.ts";
import { screenOn } from "../screens.ts";
import { TeachButton, TeachDialog } from "../teach/TeachDialog.tsx";
import { TeachStrip } from "../teach/TeachStrip.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Loaded, useTitle } from "../ui/page.tsx";
import { addressOn } from "./ChannelSwitch.tsx";
import { Connection } from "./Connection.tsx";
import { Controls } from "./Controls.tsx";
import { Driver } from "./driver.ts";
import { FilesPanel } from "./Files.tsx";
import { Handover } from "./Handover.tsx";
import { HowThisWorks } from "./NoComputer.tsx";
import { holdBack } from "./obstacles.ts";
import { Picker } from "./Picker.tsx";
import { canTake, openAsk, phase, QUALITIES, yours } from "./readings.ts";
import { type Roster, readFirstRoster } from "./roster.ts";
import { ShortcutSheet, useShortcuts } from "./Shortcuts.tsx";
import { Stage } from "./Stage.tsx";
import { StatusLine } from "./StatusLine.tsx";
import { Strip } from "./Strip.tsx";
import type { Panel, Surface } from "./surface.ts";
import { useRoster } from "./useRoster.ts";
import { useVitals } from "./Vitals.tsx";

const COARSE = matchMedia("(any-pointer: coarse)");
const FINE = matchMedia("(any-pointer: fine)");

export function ComputerPage({ id }: { id: string }): VNode {
  return (
    <Loaded load={() => Promise.all([api.me(), readFirstRoster(id)])}>
      {([me, roster]) => <Computer me={me} first={roster} />}
    </Loaded>
  );
}

const linkedChannel = (): Channel =>
  new URLSearchParams(location.search).get("channel") === "terminal" ? "terminal" : "screen";

function driverFor(roster: Roster): Driver {
  const query = new URLSearchParams(location.search);
  const request = { node_id: query.get("node") || undefined, channel: linkedChannel() };
  const quality = QUALITIES.find((quality) => quality === query.get("quality")) ?? null;
  const driver = new Driver({ agentId: roster.agent.id, request, quality });
  const why = holdBack(roster, request.node_id ?? roster.agent.node_id, request.channel);
  if (why) driver.state = { ...driver.state, link: { step: "stopped", why } };
  return driver;
}

function Computer({ me, first }: { me: Me; first: Roster }): VNode {
  const [driver] = useState(() => driverFor(first));
  const [state, setState] = useState(driver.state);
  const [panel, show] = useState<Panel | null>(null);
  const [detailsOpen, setDetailsOpen] = useState(false);
  useLayoutEffect(() => driver.run(setState), [driver]);
  const { agent, nodes, stop } = useRoster(first, driver, panel === "picker");
  const title = text.computer.title(agent.name);
  useTitle(openAsk(state) ? text.ask.flagged(title) : title);

  const { channel } = state;
  useLayoutEffect(() => {
    if (channel !== linkedChannel()) history.replaceState(null, "", addressOn(channel));
  }, [channel]);

  const nodeId = state.session?.nodeId ?? driver.target.request.node_id ?? agent.node_id;
  const node = nodes.find(({ id }) => id === nodeId);
  const reachable = node && !node.external_agent_id && phase(state) !== "stopped";
  const vitals = useVitals(agent.id, reachable ? node.id : null);
  const surface: Surface = {
    state,
    dispatch: driver.dispatch,
    show,
    agent,
    node,
    nodeName: node?.name ?? (nodeId ? text.computer.unknownNode : text.computer.noNode),
    nodes,
    stop: phase(state) === "stopped" ? stop : null,
    channel,
    screen: (phase(state) !== "stopped" && state.view?.screen) || screenOn(agent, nodeId),
    vitals,
    brand: me.brand,
    model: me.model,
    me: me.user,
    manages: me.role !== "member",
    touchOnly: COARSE.matches && !FINE.matches,
  };
  useShortcuts(surface, driver);

  const [toTakeOver, setToTakeOver] = useState(() => cameToTakeOver(agent.id));
  useLayoutEffect(() => {
    if (!toTakeOver || !canTake(state)) return;
    setToTakeOver(false);
    if (openAsk(state) && !surface.touchOnly) driver.dispatch({ type: "take" });
  });
  const close = () => show(null);

  return (
    <div class={yours(state) ? "computer in-control" : "computer"}>
      <div>
        <header class="computer-head">
          <a class="button quiet back" href={paths.agent(agent.id)}>
            <Icon name="back" />
            <span class="clip">{agent.name}</span>
          </a>
          <h1 class="clip">{title}</h1>
          <TeachButton {...surface} />
          <Strip {...surface} />
        </header>
        <StopBanner stop={surface.stop} />
      </div>
      <main>
        <TeachStrip {...surface} />
        <Stage surface={surface} driver={driver}>
          {detailsOpen && (
            <Connection surface={surface} driver={driver} onClose={() => setDetailsOpen(false)} />
          )}
        </Stage>
        <div class="computer-foot">
          <StatusLine {...surface} />
          <Controls surface={surface} onConnection={() => setDetailsOpen(true)} />
          <Handover {...surface} />
        </div>
      </main>
      {panel === "picker" && <Picker {...surface} />}
      {panel === "shortcuts" && <ShortcutSheet {...surface} />}
      {panel === "teach" && <TeachDialog {...surface} />}
      {panel === "files" && <FilesPanel {...surface} />}
      {panel === "how" && <HowThisWorks onClose={close} />}
      {panel === "profile" && node && <ProfilePanel agent={agent} node={node} onClose={close} />}
    </div>
  );
}
