import { all, call } from "../../api.ts";
import type { Agent, AgentChange, AgentWithTokens, NewAgent } from "../../protocol.ts";

export const create = (body: NewAgent) => call<AgentWithTokens>("POST", "agents", body);
export const change = (id: string, body: AgentChange) => call<Agent>("PATCH", `agents/${id}`, body);
export const pin = (id: string, node: string | null) =>
  call<Agent>("PUT", `agents/${id}/node`, { node_id: node });
export const archive = (id: string) => call<Agent>("DELETE", `agents/${id}`);
export const restore = (id: string) => call<Agent>("POST", `agents/${id}/restore`);
export const replaceTokens = (id: string) => call<AgentWithTokens>("POST", `agents/${id}/tokens`);
export const wake = (id: string) => call<void>("POST", `agents/${id}/wake`);
export const restart = (id: string) => call<void>("POST", `agents/${id}/restart`);
export const archived = () => all<Agent>("agents?archived=true");
