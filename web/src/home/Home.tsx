import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import { NotifyMe } from "../ask/Notifications.tsx";
import { locale, text } from "../messages.ts";
import { Archived } from "../pages/agents/Archived.tsx";
import { NewAgent } from "../pages/agents/NewAgent.tsx";
import type { Agent, Me, Node } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { AgentRow } from "./AgentRow.tsx";
import { StopSwitch } from "./StopSwitch.tsx";
import "./home.css";

/** A longer list gets a search field. */
const SHORT_LIST = 8;
const words = text.home;

const needsPerson = ({ state }: Agent): boolean => state === "needs-person";

/** Only a call for help moves a row, so that the list holds still under the pointer. */
const inOrder = (agents: Agent[]): Agent[] =>
  agents.toSorted(
    (a, b) =>
      Number(needsPerson(b)) - Number(needsPerson(a)) ||
      a.name.localeCompare(b.name, locale, { numeric: true }),
  );

export function HomePage(): VNode {
  return (
    <Loaded live load={() => Promise.all([api.me(), api.agents(), api.nodes()])}>
      {([me, agents, nodes], reload) => (
        <Home me={me} agents={agents} nodes={nodes} reload={reload} />
      )}
    </Loaded>
  );
}

interface Props {
  me: Me;
  agents: Agent[];
  nodes: Node[];
  reload(): void;
}

function Home({ me, agents, nodes, reload }: Props): VNode {
  const [adding, setAdding] = useState(false);
  const manages = me.role !== "member";
  const machines = nodes.filter((node) => !node.external_agent_id);
  const summary = [
    me.organization,
    agents.length > 0 && words.agents(agents.length),
    machines.length > 0 &&
      words.online(machines.filter(({ online }) => online).length, machines.length),
  ];
  const added = () => {
    setAdding(false);
    reload();
  };
  return (
    <Page title={agents.some(needsPerson) ? text.ask.flagged(text.fleet) : text.fleet}>
      <div class="row home-heading">
        <div class="grow">
          <h1>{text.fleet}</h1>
          <p class="muted">{summary.filter(Boolean).join(" · ")}</p>
        </div>
        {manages && (
          <div class="actions">
            <StopSwitch />
            <button
              type="button"
              class={agents.length === 0 && machines.length > 0 ? "button primary" : "button"}
              onClick={() => setAdding(true)}
            >
              <Icon name="plus" />
              {words.addAgent}
            </button>
          </div>
        )}
      </div>
      {agents.length > 0 ? (
        <Agents me={me} agents={agents} nodes={nodes} reload={reload} />
      ) : (
        <Nobody manages={manages} hasComputer={machines.length > 0} />
      )}
      {agents.length > 0 && <NotifyMe />}
      {manages && <Archived />}
      {adding && <NewAgent onClose={added} />}
    </Page>
  );
}

function Agents({ me, agents, nodes, reload }: Props): VNode {
  const [search, setSearch] = useState("");
  const wanted = search.trim().toLocaleLowerCase(locale);
  const rows = inOrder(agents)
    .map((agent) => ({ agent, node: nodes.find(({ id }) => id === agent.node_id) }))
    .filter(({ agent, node }) =>
      [agent.name, agent.brief?.title, node?.name].some((field) =>
        field?.toLocaleLowerCase(locale).includes(wanted),
      ),
    );
  return (
    <>
      {(agents.length > SHORT_LIST || search) && (
        <input
          type="search"
          class="field"
          aria-label={words.search}
          placeholder={words.search}
          value={search}
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
      )}
      {rows.length > 0 ? (
        <ul class="card fleet">
          {rows.map((row) => (
            <AgentRow key={row.agent.id} me={me.user} {...row} reload={reload} />
          ))}
        </ul>
      ) : (
        <p class="muted" role="status">
          {words.noMatch}
        </p>
      )}
    </>
  );
}

function Nobody({ manages, hasComputer }: { manages: boolean; hasComputer: boolean }): VNode {
  const next = hasComputer ? words.thenAgent : words.firstComputer;
  return (
    <div class="card home-empty">
      <Icon name="screen" />
      <h2>{words.none}</h2>
      <p class="muted">{manages ? next : words.askAdmin}</p>
      {manages && !hasComputer && (
        <a class="button primary" href={paths.addComputer}>
          {text.noComputer.add}
        </a>
      )}
    </div>
  );
}
