import { render, type VNode } from "preact";
import { ActivityPage } from "./activity/Activity.tsx";
import { ComputerPage } from "./computer/Computer.tsx";
import { text } from "./messages.ts";
import { AgentPage, AgentsPage } from "./pages/agents.tsx";
import { TaskPage } from "./pages/task.tsx";
import { Failure } from "./ui/page.tsx";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/pages.css";
import "./activity/activity.css";
import "./styles/computer.css";
import "./styles/connection.css";
import "./styles/control.css";
import "./styles/browser.css";

function route(path: string): VNode {
  const [, kind, id, part] = path.split("/");
  if (!kind) return <AgentsPage />;
  if (kind === "agents" && id && !part) return <AgentPage id={id} />;
  if (kind === "agents" && id && part === "computer") return <ComputerPage id={id} />;
  if (kind === "activity") return <ActivityPage />;
  if (kind === "tasks" && id) return <TaskPage id={id} />;
  return <Failure words={text.notFound} />;
}

render(route(location.pathname), document.body);
