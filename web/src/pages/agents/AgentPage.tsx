import type { VNode } from "preact";
import { paths } from "../../addresses.ts";
import { api } from "../../api.ts";
import { Conversation, openConversation } from "../../conversation/Conversation.tsx";
import { send } from "../../conversation/useMessages.ts";
import { Armings } from "../../decisions/Armings.tsx";
import { date } from "../../format.ts";
import { AgentJournal } from "../../journal/Journal.tsx";
import { text } from "../../messages.ts";
import { readLearned, Skills } from "../../skills/Skills.tsx";
import { Tools } from "../../tools/Tools.tsx";
import { Alert, useAction } from "../../ui/Form.tsx";
import { Loaded, Page } from "../../ui/page.tsx";
import { Tabs } from "../../ui/Tabs.tsx";
import { change, restore } from "./api.ts";
import { Capabilities } from "./Capabilities.tsx";
import { Overview } from "./Overview.tsx";
import { Avatar, StateBadge, Watch } from "./parts.tsx";
import { Settings } from "./Settings.tsx";
import type { View } from "./view.ts";
import "./agents.css";

const TABS = {
  overview: Overview,
  tools: Tools,
  journal: AgentJournal,
  capabilities: Capabilities,
  settings: Settings,
};

interface Props {
  id: string;
  tab?: keyof typeof TABS | "skills";
}

export function AgentPage({ id, tab = "overview" }: Props): VNode {
  const Tab = tab === "skills" ? null : TABS[tab];
  const load = () =>
    Promise.all([api.agent(id), api.nodes(), api.me(), tab === "skills" && readLearned(id)]);
  const tabs = [
    { href: paths.agent(id), label: text.agents.overview },
    { href: paths.computer(id), label: text.agents.computer },
    { href: paths.agentTab(id, "tools"), label: text.tools.title },
    { href: paths.agentTab(id, "journal"), label: text.journal.title },
    { href: paths.agentTab(id, "skills"), label: text.skills.title },
    { href: paths.agentTab(id, "capabilities"), label: text.agents.capabilities },
    { href: paths.agentTab(id, "settings"), label: text.agents.settings },
  ];
  return (
    <Loaded live load={load}>
      {([agent, nodes, me, learned], reload) => {
        const view = { agent, nodes, me: me.user, manages: me.role !== "member", reload };
        return (
          <Page title={agent.ask ? text.ask.flagged(agent.name) : agent.name}>
            <Head {...view} />
            {!agent.archived_at && (
              <>
                <Tabs label={text.agents.sections} items={tabs} />
                {tab === "overview" && <Armings agent={id} />}
                {Tab && <Tab {...view} />}
                {learned && <Skills {...view} {...learned} />}
                {tab === "overview" && <Conversation {...view} />}
              </>
            )}
          </Page>
        );
      }}
    </Loaded>
  );
}

function Head({ agent, manages, reload }: View): VNode {
  const { id, name, paused, archived_at: archivedAt } = agent;
  const { run, error } = useAction();
  const toggle = () => run(() => change(id, { paused: !paused }).then(reload));
  const nudge = () => run(() => send(id, { nudge: true }).then(() => openConversation(id)));
  const bringBack = () =>
    run(() => restore(id).then(() => location.assign(paths.agentTab(id, "settings"))));
  const note = archivedAt
    ? text.agents.archive.since(name, date(archivedAt))
    : paused && text.agents.pausedNote(name);
  return (
    <div class="agent-head">
      <div class="row">
        <Avatar agent={agent} />
        <h1 dir="auto">{name}</h1>
        <StateBadge agent={agent} announced />
      </div>
      <div class="actions">
        {!archivedAt && (
          <>
            <button type="button" class="button" onClick={() => openConversation(id)}>
              <span class="clip">{text.conversation.message(name)}</span>
            </button>
            <Watch agent={agent} primary />
            <button
              type="button"
              class="button"
              title={text.conversation.nudgeHint(name)}
              onClick={nudge}
            >
              {text.conversation.nudge}
            </button>
          </>
        )}
        {manages && !archivedAt && (
          <>
            <button type="button" class="button" onClick={toggle}>
              {paused ? text.agents.resume : text.agents.pause}
            </button>
            <a class="button" href={paths.agentTab(id, "capabilities")}>
              {text.agents.configure}
            </a>
          </>
        )}
        {manages && archivedAt && (
          <button type="button" class="button" onClick={bringBack}>
            {text.agents.archive.restore}
          </button>
        )}
      </div>
      {note && <p class="muted">{note}</p>}
      <Alert>{error}</Alert>
    </div>
  );
}
