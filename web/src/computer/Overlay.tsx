import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { type Explanation, text } from "../messages.ts";
import type { Problem } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import { Notice } from "../ui/Notice.tsx";
import { hasSocket } from "./machine.ts";
import { frameAgeSeconds, isSlowToStart, phase } from "./readings.ts";
import type { Stop } from "./state.ts";
import type { Surface } from "./surface.ts";

/** Says why the picture is not live, whenever it is not. */
export function Overlay(surface: Surface): VNode | null {
  const { state, nodeName } = surface;
  if (phase(state) === "live") return null;
  const failure = state.view?.failure;
  const { link } = state;
  return (
    <div class="overlay">
      {failure ? (
        <Notice
          alert
          icon="warning"
          title={text.waiting.browserFailed(nodeName)}
          body={format.sentence(failure)}
        >
          {link.step === "stopped" && <Restart {...surface} label={text.tryAgain} />}
        </Notice>
      ) : link.step === "stopped" ? (
        <Stopped {...surface} why={link.why} />
      ) : (
        <Waiting {...surface} />
      )}
    </div>
  );
}

function Waiting({ state, dispatch, agent, nodeName }: Surface): VNode {
  if (phase(state) === "connecting") {
    const line = isSlowToStart(state) ? text.waiting.slow : text.waiting.asking;
    return (
      <Notice icon="spinner" title={text.waiting.title} body={line(nodeName)}>
        <button type="button" class="button" onClick={() => location.assign(paths.agent(agent.id))}>
          {text.waiting.cancel}
        </button>
      </Notice>
    );
  }
  if (phase(state) === "reconnecting") {
    return <Notice icon="spinner" title={text.waiting.reconnecting} />;
  }
  return (
    <Notice
      icon="warning"
      title={text.waiting.stalled(frameAgeSeconds(state))}
      body={state.link.step === "connected" ? undefined : text.waiting.reconnecting}
    >
      <button
        type="button"
        class="button"
        onClick={() => dispatch({ type: hasSocket(state) ? "refresh" : "online" })}
      >
        <Icon name="refresh" />
        {text.waiting.refreshNow}
      </button>
    </Notice>
  );
}

function Stopped({ why, ...surface }: Surface & { why: Stop }): VNode {
  if (why.kind === "refused") return <Refused {...surface} problem={why.problem} />;
  if (why.kind === "ended") {
    const { node, nodeName } = surface;
    const ended = text.stopped.ended(nodeName);
    if (node?.external_agent_id) {
      ended["node-unavailable"] = text.external.offline(nodeName);
      ended.abandoned = text.external.noPicture(nodeName);
      ended.stalled = ended.abandoned;
    }
    const words = ended[why.reason];
    const label = why.reason === "abandoned" ? text.tryAgain : text.stopped.reconnect;
    return (
      <Notice alert icon="screen" {...words}>
        {why.reason !== "access-revoked" && <Restart {...surface} label={label} />}
      </Notice>
    );
  }
  const words = {
    unreachable: surface.state.picture.kind === "seen" ? text.stopped.cutOff : text.unreachable,
    undecodable: text.stopped.noH264,
  }[why.kind];
  const label = why.kind === "unreachable" ? text.stopped.reconnect : text.tryAgain;
  return (
    <Notice alert icon="warning" {...words}>
      <Restart {...surface} label={label} />
    </Notice>
  );
}

function Refused({ problem, ...surface }: Surface & { problem: Problem }): VNode {
  const { agent, node, nodeName } = surface;
  const { stopped } = text;
  let words: Explanation = { title: stopped.refused, body: problem.detail };
  let action = <Restart {...surface} label={text.tryAgain} />;
  const sessions = problem.sessions ?? [];

  switch (problem.code) {
    case "unauthenticated":
      words = stopped.signedOut;
      action = <Go to={paths.signIn(location.pathname + location.search)} label={stopped.signIn} />;
      break;
    case "no-terminal":
      action = <Go to={paths.computer(agent.id)} label={stopped.watchScreen} />;
      break;
    case "bad-request":
    case "not-found":
      if (node || !agent.node_id) break;
      words = stopped.badLink;
      action = <Go to={paths.computer(agent.id)} label={stopped.watchOwn} />;
      break;
    case "no-browser":
      words = stopped.noBrowser(agent.name, nodeName);
      break;
    case "node-offline": {
      const seen = node?.last_seen_at;
      const heard = seen ? [stopped.lastHeard(format.ago(seen), format.dateTime(seen))] : [];
      words = { title: stopped.offline(nodeName), body: [...heard, stopped.bringBack].join(" ") };
      if (node?.external_agent_id) words = text.external.offline(nodeName);
      break;
    }
    case "node-session-limit":
      words = { title: stopped.nodeFull(nodeName, sessions.length), body: stopped.closeOne };
      break;
    case "org-session-limit":
      words = { title: stopped.organizationFull(sessions.length), body: stopped.closeOne };
      break;
  }
  const holders = sessions.map(({ user, opened_at, spans }) => {
    const open = spans.find((span) => !span.ended_at);
    return open
      ? stopped.controller(user.name, format.time(open.started_at))
      : stopped.holder(user.name, format.time(opened_at));
  });
  return (
    <Notice alert icon="warning" {...words} items={holders}>
      {action}
    </Notice>
  );
}

function Restart({ dispatch, label }: Surface & { label: string }): VNode {
  const restart = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    // The button is about to go, and the keyboard's place should not go with it.
    currentTarget.closest<HTMLElement>(".stage")?.focus();
    dispatch({ type: "start" });
  };
  return (
    <button type="button" class="button primary" onClick={restart}>
      {label}
    </button>
  );
}

function Go({ to, label }: { to: string; label: string }): VNode {
  return (
    <a class="button primary" href={to}>
      {label}
    </a>
  );
}
