import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { all, call } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { View } from "../pages/agents/view.ts";
import type { Demonstration, Skill } from "../protocol.ts";
import { ofAgent } from "../teach/api.ts";
import { factsOf } from "../teach/Review.tsx";
import { FormDialog } from "../ui/Dialog.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { MenuItem, RowMenu } from "../ui/Menu.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Section } from "../ui/Section.tsx";
import { DraftBody } from "./DraftBody.tsx";

const words = text.skills;

export interface Learned {
  skills: Skill[];
  demonstrations: Demonstration[];
}

export async function readLearned(agent: string): Promise<Learned> {
  const [skills, demonstrations] = await Promise.all([
    all<Skill>(`agents/${agent}/skills`),
    ofAgent(agent),
  ]);
  return { skills, demonstrations: demonstrations.filter(({ state }) => state !== "adopted") };
}

export function Skills({ skills, demonstrations, ...view }: View & Learned): VNode {
  const { agent } = view;
  return (
    <>
      {skills.length === 0 && (
        <Notice icon="teach" {...words.none(agent.name)}>
          <a class="button" href={paths.computer(agent.id)}>
            {text.ask.open}
          </a>
        </Notice>
      )}
      {skills.map((skill) => (
        <SkillCard key={skill.id} {...view} skill={skill} />
      ))}
      {demonstrations.length > 0 && (
        <Section title={text.review.list} hint={text.review.listHint}>
          <ul class="items listing">
            {demonstrations.map((shown) => (
              <li key={shown.id}>
                <div class="grow">
                  <a class="row-name" dir="auto" href={paths.demonstration(shown.id)}>
                    {shown.intent}
                  </a>
                  <p class="muted">{factsOf(shown)}</p>
                </div>
                <span class="badge">{text.review.states[shown.state]}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function SkillCard({ skill, agent, manages, me, reload }: View & { skill: Skill }): VNode {
  const path = `skills/${skill.id}`;
  const own = skill.agent_id === agent.id;
  const [removing, setRemoving] = useState(false);
  const { run, error } = useAction();
  const details = useRef<HTMLDetailsElement>(null);
  useLayoutEffect(() => {
    if (location.hash !== `#${skill.id}` || !details.current) return;
    details.current.open = true;
    details.current.parentElement?.scrollIntoView({ block: "nearest" });
  }, [skill.id]);
  const share = () => run(() => call("PATCH", path, { shared: !skill.shared }).then(reload));
  return (
    <article class="card skill" aria-label={skill.title}>
      <div class="row">
        <div class="grow">
          <h2 dir="auto">{skill.title}</h2>
          <p class="hint">
            <code>{skill.name}</code>
            {` · ${words.approved(skill.approved_by.name, format.date(skill.created_at))}`}
          </p>
          {skill.shared && (
            <span class="chip">{own ? words.shared : words.from(skill.agent_name)}</span>
          )}
        </div>
        <div class="actions">
          <a class="button" href={`/api/v1/${path}/SKILL.md`} download="SKILL.md">
            <Icon name="download" />
            {words.export}
          </a>
          {own && (manages || skill.approved_by.id === me.id) && (
            <RowMenu name={words.actions(skill.name)}>
              {manages && (
                <MenuItem {...(skill.shared ? words.unshare : words.share)} onPick={share} />
              )}
              <MenuItem danger label={words.remove.label} onPick={() => setRemoving(true)} />
            </RowMenu>
          )}
        </div>
      </div>
      <p dir="auto">{skill.description}</p>
      <details ref={details}>
        <summary>{words.instructions(skill.instructions.length)}</summary>
        <DraftBody draft={skill} />
      </details>
      <Alert>{error}</Alert>
      {removing && (
        <FormDialog
          danger
          title={words.remove.title(skill.title)}
          submit={words.remove.submit}
          onSubmit={() => call("DELETE", path).then(reload)}
          onClose={() => setRemoving(false)}
        >
          <p>{words.remove.body}</p>
        </FormDialog>
      )}
    </article>
  );
}
