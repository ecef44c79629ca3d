import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import { text } from "../messages.ts";
import type { Agent, Channel, Me, Node } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import { Loaded, useTitle } from "../ui/page.tsx";
import { Connection } from "./Connection.tsx";
import { Controls } from "./Controls.tsx";
import { Driver, type Target } from "./driver.ts";
import { Handover } from "./Handover.tsx";
import { openAsk, QUALITIES, yours } from "./readings.ts";
import { Shortcuts } from "./Shortcuts.tsx";
import { Stage } from "./Stage.tsx";
import { StatusLine } from "./StatusLine.tsx";
import { Strip } from "./Strip.tsx";
import type { Surface } from "./surface.ts";

const COARSE = matchMedia("(any-pointer: coarse)");
const FINE = matchMedia("(any-pointer: fine)");

export function ComputerPage({ id }: { id: string }): VNode {
  return (
    <Loaded load={() => Promise.all([api.me(), api.agent(id), api.nodes()])}>
      {([me, agent, nodes]) => <Computer me={me} agent={agent} nodes={nodes} />}
    </Loaded>
  );
}

function targetOf(agent: Agent): Target {
  const query = new URLSearchParams(location.search);
  const channel: Channel = query.get("channel") === "terminal" ? "terminal" : "screen";
  return {
    agentId: agent.id,
    request: { node_id: query.get("node") || undefined, channel },
    quality: QUALITIES.find((quality) => quality === query.get("quality")) ?? null,
  };
}

function Computer({ me, agent, nodes }: { me: Me; agent: Agent; nodes: Node[] }): VNode {
  const [driver] = useState(() => new Driver(targetOf(agent)));
  const [state, setState] = useState(driver.state);
  const [sheetOpen, setSheetOpen] = useState(false);
  const [detailsOpen, setDetailsOpen] = useState(false);
  useLayoutEffect(() => driver.run(setState), [driver]);
  const title = text.computer.title(agent.name);
  useTitle(openAsk(state) ? text.ask.flagged(title) : title);

  const { request } = driver.target;
  const nodeId = state.session?.nodeId ?? request.node_id ?? agent.node_id;
  const node = nodes.find(({ id }) => id === nodeId);
  const surface: Surface = {
    state,
    dispatch: driver.dispatch,
    agent,
    node,
    nodeName: node?.name ?? text.computer.unknownNode,
    channel: request.channel ?? "screen",
    brand: me.brand,
    me: me.user,
    touchOnly: COARSE.matches && !FINE.matches,
  };

  return (
    <div class={yours(state) ? "computer in-control" : "computer"}>
      <header class="computer-head">
        <a class="button quiet back" href={paths.agent(agent.id)}>
          <Icon name="back" />
          <span class="clip">{agent.name}</span>
        </a>
        <h1 class="clip">{title}</h1>
        <Strip {...surface} />
      </header>
      <main>
        <Stage surface={surface} driver={driver}>
          {detailsOpen && (
            <Connection surface={surface} driver={driver} onClose={() => setDetailsOpen(false)} />
          )}
        </Stage>
        <div class="computer-foot">
          <StatusLine {...surface} />
          <Controls
            surface={surface}
            onShortcuts={() => setSheetOpen(true)}
            onConnection={() => setDetailsOpen(true)}
          />
          <Handover {...surface} />
        </div>
      </main>
      <Shortcuts
        driver={driver}
        touchOnly={surface.touchOnly}
        open={sheetOpen}
        setOpen={setSheetOpen}
      />
    </div>
  );
}
