import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { text } from "../messages.ts";
import { CopyBox } from "../ui/CopyBox.tsx";
import "./tools.css";

const PLACEHOLDER = "AGENT_TOKEN";
const words = text.tools.connect;

const SERVERS = {
  http: (url: string, token: string) => ({
    type: "http",
    url,
    headers: { Authorization: `Bearer ${token}` },
  }),
  stdio: (url: string, token: string) => ({
    command: "deskside",
    args: ["mcp", url],
    env: { DESKSIDE_AGENT_TOKEN: token },
  }),
};

/** What to paste into an MCP client. Without the token, it has a placeholder. */
export function Configuration({ url, token }: { url: string; token?: string }): VNode {
  const [transport, setTransport] = useState<keyof typeof SERVERS>("http");
  const deskside = SERVERS[transport](url, token ?? PLACEHOLDER);
  const hints = [
    !token && words.placeholder(PLACEHOLDER),
    transport === "stdio" && words.stdioHint,
  ];
  return (
    <div class="configuration">
      <fieldset class="switch" aria-label={words.transport}>
        {(["http", "stdio"] as const).map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === transport}
            onClick={() => setTransport(name)}
          >
            {words[name]}
          </button>
        ))}
      </fieldset>
      <CopyBox
        label={words.configuration}
        value={JSON.stringify({ mcpServers: { deskside } }, null, 2)}
        hint={hints.filter(Boolean).join(" ")}
      />
    </div>
  );
}
