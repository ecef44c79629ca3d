import { text } from "./messages.ts";
import type {
  Agent,
  Ask,
  List,
  Me,
  Node,
  OpenSession,
  Problem,
  Receipt,
  SessionTicket,
  SignIn,
  TaskDetail,
} from "./protocol.ts";

const TIMEOUT_MS = 10_000;
const MAX_LIST_PAGES = 50;

/** A failed request. `problem` is null when the server did not answer, or a proxy did instead. */
export class ApiError extends Error {
  constructor(readonly problem: Problem | null) {
    super(problem?.detail);
  }
}

export const problemOf = (error: unknown): Problem | null =>
  error instanceof ApiError ? error.problem : null;

export const explainProblem = ({ code, detail }: Problem): string =>
  text.problems[code] ?? detail.replaceAll("`", "");

/** Any failure, in words. A plain `Error` is the page's own refusal, and says it itself. */
export function explain(error: unknown): string {
  const problem = problemOf(error);
  if (problem) return explainProblem(problem);
  if (error instanceof Error && error.constructor === Error) return error.message;
  return `${text.unreachable.title}. ${text.unreachable.body}`;
}

export async function call<T>(
  method: string,
  path: string,
  body?: object,
  patienceMs = TIMEOUT_MS,
): Promise<T> {
  const response = await fetch(`/api/v1/${path}`, {
    method,
    signal: AbortSignal.timeout(patienceMs),
    ...(body && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
  });
  if (response.ok) {
    const answer = await response.text();
    return answer ? JSON.parse(answer) : (undefined as T);
  }
  const isProblem = response.headers.get("content-type")?.includes("problem+json");
  throw new ApiError(isProblem ? await response.json() : null);
}

export async function all<T>(path: string): Promise<T[]> {
  const items: T[] = [];
  let query = "";
  for (let pages = 0; pages < MAX_LIST_PAGES; pages++) {
    const page = await call<List<T>>("GET", path + query);
    items.push(...page.items);
    if (!page.next) break;
    query = `${path.includes("?") ? "&" : "?"}${new URLSearchParams({ cursor: page.next })}`;
  }
  return items;
}

export const api = {
  signIn: (body: SignIn) => call<void>("POST", "sign-in", body),
  signOut: () => call<void>("POST", "sign-out"),
  me: () => call<Me>("GET", "me"),
  agents: () => all<Agent>("agents?limit=1000"),
  agent: (id: string) => call<Agent>("GET", `agents/${id}`),
  control: (agent: string) =>
    call<{ paused: boolean; ask: Ask | null }>("GET", `agents/${agent}/control`),
  dismissAsk: (agent: string) => call<unknown>("DELETE", `agents/${agent}/ask`),
  nodes: () => all<Node>("nodes?limit=1000"),
  nodesFor: (agent: string, newest?: number) =>
    all<Node>(`agents/${agent}/nodes${newest ? `?newest=${newest}` : ""}`),
  task: (id: string) => call<TaskDetail>("GET", `tasks/${id}`),
  receipt: (run: string) => call<Receipt>("GET", `runs/${run}/receipt`),
  openSession: (agent: string, body: OpenSession) =>
    call<SessionTicket>("POST", `agents/${agent}/sessions`, body),
  ticket: (session: string) => call<SessionTicket>("POST", `sessions/${session}/tickets`),
  endSession: (session: string) => call<unknown>("DELETE", `sessions/${session}`),
};

export function socketUrl({ id, ticket }: SessionTicket): string {
  const origin = location.origin.replace(/^http/, "ws");
  return `${origin}/api/v1/sessions/${id}/socket?${new URLSearchParams({ ticket })}`;
}
