import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { call } from "../api.ts";
import { text } from "../messages.ts";
import { barred, nodeOf, type View } from "../pages/agents/view.ts";
import type { AccessLevel, AgentTools, Destructive, Switches } from "../protocol.ts";
import { CopyBox } from "../ui/CopyBox.tsx";
import { Check } from "../ui/Field.tsx";
import { Alert, Form } from "../ui/Form.tsx";
import { Section } from "../ui/Section.tsx";
import { useRead } from "../ui/useRead.ts";
import { Logins } from "../vault/Logins.tsx";
import { Configuration } from "./Configuration.tsx";
import { PARTS } from "./Switches.tsx";

const words = text.tools;
const LEVELS = Object.keys(words.access.levels) as AccessLevel[];
const CLASSES = Object.keys(words.classes) as Destructive[];

export function Tools(view: View): VNode {
  const { agent } = view;
  const node = nodeOf(view);
  const path = `agents/${agent.id}/tools`;
  const load = () =>
    Promise.all([
      call<AgentTools>("GET", path),
      node && call<Switches>("GET", `nodes/${node.id}/switches`),
    ]);
  const { data, error, reload } = useRead(load, `${path} ${node?.id}`);
  if (!data) return <Alert>{error}</Alert>;
  const [tools, switches] = data;
  const off = PARTS.filter((part) => switches?.[part] === false).map((part) => words.parts[part]);
  const why = barred(view);
  const withheld = tools.vault_withheld && words.withheld[tools.vault_withheld](agent.name);
  const keepsLogins = node ? node.may_control : !why && !agent.node_id;
  const save = (form: FormData) =>
    call("PATCH", path, {
      access: form.get("access"),
      raw_cdp: form.has("raw_cdp"),
      needs_approval: form.getAll("needs_approval"),
    }).then(reload);
  const newToken = !why && (
    <a class="button" href={paths.agentTab(agent.id, "settings")}>
      {words.connect.newToken}
    </a>
  );
  return (
    <>
      <Section title={words.connect.title} hint={words.connect.hint(agent.name)} action={newToken}>
        <CopyBox label={words.connect.address} value={tools.mcp_url} />
        <Configuration url={tools.mcp_url} />
      </Section>
      <Section title={words.access.title} hint={why ?? words.access.hint}>
        <Form submit={text.save} done={text.saved} disabled={why !== null} onSubmit={save}>
          <Access tools={tools} disabled={why !== null} />
        </Form>
        <div class="offered">
          <h3>{words.offered(tools.tools.length)}</h3>
          <ul>
            {tools.tools.map((name) => (
              <li key={name} class="chip">
                {name}
              </li>
            ))}
          </ul>
          {node && off.length > 0 && (
            <p class="warning">{words.switchedOff(node.name, off.join(", "))}</p>
          )}
          {withheld && !keepsLogins && <p class="warning">{withheld}</p>}
        </div>
      </Section>
      {keepsLogins && <Logins agent={agent} withheld={withheld} />}
    </>
  );
}

function Access({ tools, disabled }: { tools: AgentTools; disabled: boolean }): VNode {
  const { access } = words;
  return (
    <>
      <fieldset class="labelled" disabled={disabled}>
        <legend>{access.level}</legend>
        <div class="options">
          {LEVELS.map((level) => (
            <Check
              key={level}
              type="radio"
              name="access"
              value={level}
              defaultChecked={level === tools.access}
              {...access.levels[level]}
            />
          ))}
        </div>
      </fieldset>
      <fieldset class="labelled" disabled={disabled}>
        <legend>{access.approval}</legend>
        <div class="options">
          {CLASSES.map((name) => (
            <Check
              key={name}
              name="needs_approval"
              value={name}
              label={words.classes[name]}
              defaultChecked={tools.needs_approval.includes(name)}
            />
          ))}
        </div>
        <p class="hint">{access.approvalHint}</p>
      </fieldset>
      <Check
        name="raw_cdp"
        label={access.rawCdp}
        hint={access.rawCdpHint}
        defaultChecked={tools.raw_cdp}
        disabled={disabled}
      />
    </>
  );
}
