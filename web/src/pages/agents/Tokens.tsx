import type { ComponentChildren, VNode } from "preact";
import { text } from "../../messages.ts";
import type { AgentWithTokens } from "../../protocol.ts";
import { Configuration } from "../../tools/Configuration.tsx";
import { CopyBox } from "../../ui/CopyBox.tsx";
import { Dialog } from "../../ui/Dialog.tsx";

interface Props {
  agent: AgentWithTokens;
  onClose(): void;
  /** More actions. */
  children?: ComponentChildren;
}

/** An agent's credentials, on the one occasion that they are known. */
export function Tokens({ agent, onClose, children }: Props): VNode {
  const words = text.agents.tokens;
  return (
    <Dialog title={words.connect(agent.name)} onClose={onClose}>
      <p>{words.once}</p>
      <Configuration url={agent.mcp_url} token={agent.token} />
      <CopyBox label={words.cdp} hint={words.cdpHint} value={agent.cdp_url} />
      <CopyBox label={words.token} hint={words.tokenHint} value={agent.token} />
      <div class="actions">
        {children}
        <button type="button" class="button primary" onClick={onClose}>
          {text.done}
        </button>
      </div>
    </Dialog>
  );
}
