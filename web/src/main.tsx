import { render, type VNode } from "preact";
import { ActivityPage } from "./activity/Activity.tsx";
import { NotificationsPage } from "./ask/Notifications.tsx";
import { notifyOfAsks } from "./ask/notify.ts";
import { ComputerPage } from "./computer/Computer.tsx";
import { DecisionsPage } from "./decisions/Decisions.tsx";
import { HealthPage } from "./health/Health.tsx";
import { HomePage } from "./home/Home.tsx";
import { text } from "./messages.ts";
import { NodesPage } from "./nodes/Nodes.tsx";
import { AgentPage } from "./pages/agents/AgentPage.tsx";
import { TaskPage } from "./pages/task.tsx";
import { AccountPage } from "./people/Account.tsx";
import { PeoplePage } from "./people/People.tsx";
import { RecordingPage, RecordingsPage } from "./recordings/Recordings.tsx";
import { ReceiptPage } from "./runs/Receipt.tsx";
import { RunsPage } from "./runs/Runs.tsx";
import { DemonstrationPage } from "./teach/Review.tsx";
import { Failure } from "./ui/page.tsx";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/forms.css";
import "./styles/pages.css";
import "./activity/activity.css";
import "./styles/computer.css";
import "./styles/picker.css";
import "./styles/connection.css";
import "./styles/control.css";
import "./styles/browser.css";
import "./styles/vitals.css";
import "./teach/teach.css";
import "./conversation/conversation.css";
import "./recordings/recordings.css";

const ROUTES: Record<string, (id: string) => VNode> = {
  "/": () => <HomePage />,
  "/activity": () => <ActivityPage />,
  "/agents/:id": (id) => <AgentPage id={id} />,
  "/agents/:id/capabilities": (id) => <AgentPage id={id} tab="capabilities" />,
  "/agents/:id/tools": (id) => <AgentPage id={id} tab="tools" />,
  "/agents/:id/journal": (id) => <AgentPage id={id} tab="journal" />,
  "/agents/:id/skills": (id) => <AgentPage id={id} tab="skills" />,
  "/agents/:id/settings": (id) => <AgentPage id={id} tab="settings" />,
  "/agents/:id/computer": (id) => <ComputerPage id={id} />,
  "/decisions": () => <DecisionsPage />,
  "/demonstrations/:id": (id) => <DemonstrationPage id={id} />,
  "/recordings": () => <RecordingsPage />,
  "/recordings/:id": (id) => <RecordingPage id={id} />,
  "/runs": () => <RunsPage />,
  "/runs/:id": (id) => <ReceiptPage id={id} />,
  "/settings/account": () => <AccountPage />,
  "/settings/people": () => <PeoplePage />,
  "/settings/nodes": () => <NodesPage />,
  "/settings/notifications": () => <NotificationsPage />,
  "/settings/health": () => <HealthPage />,
  "/tasks/:id": (id) => <TaskPage id={id} />,
};

function route(path: string): VNode {
  const parts = path.split("/");
  const id = parts[2] ?? "";
  const page = ROUTES[path] ?? ROUTES[id ? parts.with(2, ":id").join("/") : path];
  return page ? page(id) : <Failure words={text.notFound} />;
}

render(route(location.pathname), document.body);
notifyOfAsks();
