import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Invitation, Me, Member } from "../protocol.ts";
import { Field } from "../ui/Field.tsx";
import { Alert, Form, useAction } from "../ui/Form.tsx";
import { MenuItem, RowMenu } from "../ui/Menu.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Loaded } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { SettingsPage } from "../ui/Settings.tsx";
import { people } from "./api.ts";
import { InviteDialog, managedBy, RemoveDialog, ResetDialog, RoleDialog } from "./dialogs.tsx";
import { MAX_NAME_CHARS } from "./parts.tsx";

const words = text.people;

interface Team {
  me: Me;
  members: Member[];
  invitations: Invitation[];
}

type Props = Team & { reload(): unknown };

async function load(): Promise<Team> {
  const me = await api.me();
  if (me.role === "member") return { me, members: [], invitations: [] };
  const [members, invitations] = await Promise.all([people.members(), people.invitations()]);
  return { me, members: members.sort((a, b) => a.name.localeCompare(b.name)), invitations };
}

export function PeoplePage(): VNode {
  return (
    <Loaded load={load} live>
      {(team, reload) => (
        <SettingsPage tab="people">
          {team.me.role === "member" ? (
            <Notice icon="blocked" {...words.notYours} />
          ) : (
            <Members {...team} reload={reload} />
          )}
          {team.invitations.length > 0 && <Invitations {...team} reload={reload} />}
          {team.me.role === "owner" && <Organization name={team.me.organization} />}
        </SettingsPage>
      )}
    </Loaded>
  );
}

function Members({ me, members, reload }: Props): VNode {
  const [dialog, show] = useState<VNode | null>(null);
  const onClose = () => {
    show(null);
    void reload();
  };
  const roles = managedBy(me.role);
  const actions =
    me.role === "owner"
      ? ([
          [words.changeRole, RoleDialog],
          [words.resetLink, ResetDialog],
          [words.remove, RemoveDialog],
        ] as const)
      : ([[words.remove, RemoveDialog]] as const);
  const invite = (
    <button
      type="button"
      class="button primary"
      onClick={() => show(<InviteDialog roles={roles} onClose={onClose} />)}
    >
      {words.invite}
    </button>
  );
  return (
    <>
      <Section title={words.title} hint={words.hint} action={invite}>
        <ul class="items">
          {members.map((person) => (
            <li key={person.id}>
              <div class="grow breaks">
                <b>
                  <bdi>{person.name}</bdi>
                </b>{" "}
                {person.id === me.user.id && <span class="muted">{words.you}</span>}
                <p class="muted">{person.email ?? words.noEmail}</p>
              </div>
              <span class="badge">{text.roles[person.role]}</span>
              {roles.includes(person.role) && (
                <RowMenu name={words.actionsFor(person.name)}>
                  {actions.map(([label, Chosen]) => (
                    <MenuItem
                      key={label}
                      label={label}
                      danger={Chosen === RemoveDialog}
                      onPick={() => show(<Chosen person={person} onClose={onClose} />)}
                    />
                  ))}
                </RowMenu>
              )}
            </li>
          ))}
        </ul>
      </Section>
      {dialog}
    </>
  );
}

function Invitations({ me, invitations, reload }: Props): VNode {
  const { run, error } = useAction();
  return (
    <Section title={words.invitations}>
      <Alert>{error}</Alert>
      <ul class="items">
        {invitations.map(({ id, email, role, expires_at }) => (
          <li key={id}>
            <div class="grow breaks">
              <b>{email ?? words.anyone}</b>
              <p class="muted">{words.until(format.dateTime(expires_at))}</p>
            </div>
            <span class="badge">{text.roles[role]}</span>
            {managedBy(me.role).includes(role) && (
              <button
                type="button"
                class="button quiet"
                aria-label={words.withdrawFor(email ?? words.anyone)}
                onClick={() => run(() => people.withdraw(id).then(reload))}
              >
                {words.withdraw}
              </button>
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Organization({ name }: { name: string }): VNode {
  return (
    <Section title={words.organization}>
      <Form submit={text.save} done={text.saved} onSubmit={people.rename}>
        <Field
          label={words.organizationName}
          name="name"
          defaultValue={name}
          maxLength={MAX_NAME_CHARS}
          required
        />
      </Form>
    </Section>
  );
}
