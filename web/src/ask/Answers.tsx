import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import { text } from "../messages.ts";
import type { Agent, Node } from "../protocol.ts";
import { Alert, useAction } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";

const KEY = "deskside.take-over";
const FRESH_MS = 30_000;

/** The wish travels in the tab's storage, not the address, so that no link can pause an agent. */
function takeOver(agent: string): void {
  try {
    sessionStorage.setItem(KEY, JSON.stringify({ agent, at: Date.now() }));
  } catch {
    // The computer's page has the same button.
  }
  location.assign(paths.computer(agent));
}

/** Whether Take over was pressed for this agent on the page before. It is true once. */
export function cameToTakeOver(agent: string): boolean {
  try {
    const wish = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
    sessionStorage.removeItem(KEY);
    return wish?.agent === agent && Date.now() - wish.at < FRESH_MS;
  } catch {
    return false;
  }
}

interface Props {
  agent: Agent;
  node: Node | undefined;
  reload(): unknown;
}

/** What can be done about an agent's request for a person. */
export function Answers({ agent, node, reload }: Props): VNode {
  const { run, busy, error } = useAction();
  if (!node?.may_control) {
    return (
      <a class="button" href={paths.computer(agent.id)}>
        {text.ask.open}
      </a>
    );
  }
  return (
    <div class="actions">
      <Alert>{error}</Alert>
      <button
        type="button"
        class="button primary"
        aria-description={agent.name}
        onClick={() => takeOver(agent.id)}
      >
        <Icon name="pointer" />
        {text.control.take}
      </button>
      <button
        type="button"
        class="button"
        title={text.ask.dismissHint(agent.name)}
        aria-busy={busy}
        onClick={() => run(() => api.dismissAsk(agent.id).finally(reload))}
      >
        {text.ask.dismiss}
      </button>
    </div>
  );
}
