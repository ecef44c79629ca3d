import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, problemOf } from "../api.ts";
import { ago, bytes, date } from "../format.ts";
import { text } from "../messages.ts";
import type { Agent, Node, Profile } from "../protocol.ts";
import { Dialog, FormDialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { Alert, useAction } from "../ui/Form.tsx";
import "./profile.css";

const DOCTOR = "deskside doctor";
const MINUTE_MS = 60_000;

interface Props {
  agent: Pick<Agent, "id" | "name">;
  node: Pick<Node, "id" | "name" | "may_control">;
  onClose(): void;
}

/** An agent's logins and files on one computer, and their reset. */
export function ProfilePanel({ agent, node, onClose }: Props): VNode {
  const words = text.profile;
  const path = `agents/${agent.id}/profiles/${node.id}`;
  const [profile, setProfile] = useState<Profile | null>(null);
  const [step, setStep] = useState<"figures" | "confirming" | "reset">("figures");
  const { run, error } = useAction();
  const load = () => run(async () => setProfile(await call<Profile>("GET", path)));
  useEffect(() => void load(), [path]);

  const reset = async (name: string) => {
    try {
      setProfile(await call<Profile>("POST", `${path}/reset`, { name }));
    } catch (failure) {
      throw problemOf(failure)?.code === "run-live"
        ? new Error(words.working(agent.name))
        : failure;
    }
    setStep("reset");
  };

  if (step === "confirming") {
    const sites = profile?.signed_in_sites ?? null;
    return <Confirm {...{ agent, node, sites, reset }} onClose={() => setStep("figures")} />;
  }
  const isFull = profile?.isolation === "full";
  return (
    <Dialog title={words.title} onClose={onClose}>
      <div class="profile">
        <p>
          {words.own(agent.name, node.name)} {isFull && words.isolation.full}
        </p>
        {profile && !isFull && (
          <p class="warning">
            {words.isolation[profile.isolation]} {words.remedy[0]} <code>{DOCTOR}</code>{" "}
            {words.remedy[1]}
          </p>
        )}
        {profile && <Figures profile={profile} />}
        <Alert>{error}</Alert>
        <p role="status" class="muted">
          {step === "reset" ? words.wasReset : !profile && !error && words.measuring}
        </p>
        {profile && !node.may_control && <p class="muted">{words.mayNotReset}</p>}
        <div class="actions">
          {error && (
            <button type="button" class="button" onClick={load}>
              {text.tryAgain}
            </button>
          )}
          {profile && node.may_control && (
            <button type="button" class="button" onClick={() => setStep("confirming")}>
              {words.reset}
            </button>
          )}
          <button type="button" class="button primary" autofocus onClick={onClose}>
            {text.close}
          </button>
        </div>
      </div>
    </Dialog>
  );
}

function Figures({ profile }: { profile: Profile }): VNode {
  const words = text.profile;
  const since = (instant: string | null) => {
    if (instant === null) return words.never;
    return Date.now() - Date.parse(instant) < MINUTE_MS ? words.justNow : ago(instant);
  };
  const { created_at, signed_in_sites } = profile;
  return (
    <dl class="facts">
      <dt>{words.created}</dt>
      <dd>{created_at ? date(created_at) : words.notYet}</dd>
      <dt>{words.lastUsed}</dt>
      <dd>{since(profile.last_used_at)}</dd>
      <dt>{words.signedIn}</dt>
      <dd>{signed_in_sites === null ? words.uncounted : words.sites(signed_in_sites)}</dd>
      <dt>{words.disk}</dt>
      <dd>{bytes(profile.disk_bytes)}</dd>
      <dt>{words.lastReset}</dt>
      <dd>{since(profile.last_reset_at)}</dd>
    </dl>
  );
}

interface ConfirmProps extends Props {
  sites: number | null;
  reset(name: string): Promise<void>;
}

function Confirm({ agent, node, sites, reset, onClose }: ConfirmProps): VNode {
  const words = text.profile.confirm;
  const [name, setName] = useState("");
  return (
    <FormDialog
      title={words.title(agent.name, node.name)}
      submit={words.submit}
      danger
      disabled={name.trim() !== agent.name.trim()}
      onSubmit={() => reset(name)}
      onClose={onClose}
    >
      <p>
        {words.loses(agent.name, sites)} {words.final}
      </p>
      <Field
        label={words.name}
        value={name}
        spellcheck={false}
        autocapitalize="off"
        onInput={({ currentTarget }) => setName(currentTarget.value)}
      />
    </FormDialog>
  );
}
