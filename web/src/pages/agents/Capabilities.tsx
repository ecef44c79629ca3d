import type { VNode } from "preact";
import { paths } from "../../addresses.ts";
import { text } from "../../messages.ts";
import { Field, Select } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { Section } from "../../ui/Section.tsx";
import { change, pin } from "./api.ts";
import { Container } from "./Container.tsx";
import { Screen } from "./Screen.tsx";
import { barred, field, hosts, nodeOf, type View } from "./view.ts";

export function Capabilities(view: View): VNode {
  return (
    <>
      <Pin {...view} />
      <Screen {...view} />
      <Container {...view} />
      <Browser {...view} />
    </>
  );
}

function Pin(view: View): VNode {
  const { agent, nodes, manages, reload } = view;
  const words = text.agents.pin;
  const options = hosts(nodes, agent.node_id);
  if (agent.node_id && !nodeOf(view)) options.push([agent.node_id, text.agents.otherComputer]);
  const save = async (form: FormData) => {
    const node = field(form, "node");
    if (node !== agent.node_id) await pin(agent.id, node).then(reload);
  };
  const add = manages && options.length === 0 && (
    <a class="button" href={`${paths.settings("nodes")}?add`}>
      {words.add}
    </a>
  );
  return (
    <Section title={words.title} hint={words.hint(agent.name)} action={add}>
      <Form submit={text.save} done={text.saved} disabled={!manages} onSubmit={save}>
        <Select
          name="node"
          label={words.label}
          {...(!manages && { hint: text.agents.adminsOnly })}
          options={[...options, ["", words.nowhere]]}
          defaultValue={agent.node_id ?? ""}
          disabled={!manages}
        />
      </Form>
    </Section>
  );
}

function Browser(view: View): VNode {
  const { agent, reload } = view;
  const words = text.agents.browser;
  const why = barred(view);
  const input = (name: keyof typeof agent.browser) => ({
    name,
    defaultValue: String(agent.browser[name] ?? ""),
    disabled: why !== null,
    spellcheck: false,
  });
  const save = (form: FormData) => {
    const pixels = (name: string) => Number(field(form, name)) || null;
    const browser = {
      proxy: field(form, "proxy"),
      locale: field(form, "locale"),
      time_zone: field(form, "time_zone"),
      width: pixels("width"),
      height: pixels("height"),
    };
    return change(agent.id, { browser }).then(reload);
  };
  return (
    <Section title={words.title} hint={why ?? words.hint}>
      <Form submit={text.save} done={text.saved} disabled={why !== null} onSubmit={save}>
        <Field label={words.proxy} hint={words.proxyHint} {...input("proxy")} />
        <div class="agent-pair">
          <Field label={words.locale} hint={words.localeHint} {...input("locale")} />
          <Field label={words.timeZone} hint={words.timeZoneHint} {...input("time_zone")} />
          <Field label={words.width} type="number" min={1} {...input("width")} />
          <Field label={words.height} type="number" min={1} {...input("height")} />
        </div>
      </Form>
    </Section>
  );
}
