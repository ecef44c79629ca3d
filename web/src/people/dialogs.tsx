import type { VNode } from "preact";
import { useState } from "preact/hooks";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import type { Invitation, Member, Role } from "../protocol.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Field, Select } from "../ui/Field.tsx";
import { people } from "./api.ts";
import { SecretDialog } from "./parts.tsx";

const words = text.people;
const ROLES: Role[] = ["member", "admin", "owner"];

/** The roles that a person may invite and remove. */
export const managedBy = (role: Role): Role[] => (role === "owner" ? ROLES : ["member"]);

interface Props {
  /** Also reads the page's data again. */
  onClose(): void;
}

interface PersonProps extends Props {
  person: Member;
}

function RoleField({ roles, initial }: { roles: Role[]; initial: Role }): VNode {
  const [role, setRole] = useState(initial);
  return (
    <Select
      label={words.role}
      hint={words.roleHints[role]}
      name="role"
      options={roles.map((one) => [one, text.roles[one]] as const)}
      value={role}
      onPick={setRole}
    />
  );
}

function LinkDialog({ made, ...dialog }: Props & { title: string; made: Invitation }): VNode {
  const hint = words.linkHint(format.dateTime(made.expires_at));
  return <SecretDialog {...dialog} label={words.link} value={made.link ?? ""} hint={hint} />;
}

export function InviteDialog({ roles, onClose }: Props & { roles: Role[] }): VNode {
  const [made, setMade] = useState<Invitation | null>(null);
  const dialog = { title: words.inviteTitle, onClose };
  if (made) return <LinkDialog {...dialog} made={made} />;
  const invite = (form: FormData) => people.invite(form).then(setMade);
  return (
    <FormDialog {...dialog} submit={words.makeLink} onSubmit={invite}>
      <Field
        label={words.inviteEmail}
        hint={words.inviteEmailHint}
        name="email"
        inputMode="email"
        autocapitalize="none"
        spellcheck={false}
      />
      <RoleField roles={roles} initial="member" />
    </FormDialog>
  );
}

export function RoleDialog({ person, onClose }: PersonProps): VNode {
  const save = (form: FormData) =>
    people.setRole(person.id, form.get("role") as Role).then(onClose);
  return (
    <FormDialog
      title={words.roleOf(person.name)}
      submit={text.save}
      onSubmit={save}
      onClose={onClose}
    >
      <RoleField roles={ROLES} initial={person.role} />
    </FormDialog>
  );
}

export function ResetDialog({ person, onClose }: PersonProps): VNode {
  const [made, setMade] = useState<Invitation | null>(null);
  const dialog = { title: words.resetTitle(person.name), onClose };
  if (made) return <LinkDialog {...dialog} made={made} />;
  const make = () => people.resetLink(person.id).then(setMade);
  return (
    <FormDialog {...dialog} submit={words.makeLink} onSubmit={make}>
      <p>{words.resetBody}</p>
    </FormDialog>
  );
}

export function RemoveDialog({ person, onClose }: PersonProps): VNode {
  return (
    <FormDialog
      title={words.removeTitle(person.name)}
      submit={words.remove}
      danger
      onSubmit={() => people.remove(person.id).then(onClose)}
      onClose={onClose}
    >
      <p>{words.removeBody}</p>
    </FormDialog>
  );
}
