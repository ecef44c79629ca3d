import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import { Notice } from "../ui/Notice.tsx";
import { hasSocket } from "./machine.ts";
import { frameAgeSeconds, isSlowToStart, phase } from "./readings.ts";
import { Stopped } from "./Stopped.tsx";
import type { Surface } from "./surface.ts";
import { Restart } from "./ways.tsx";

/** Says why the picture is not live, whenever it is not. */
export function Overlay(surface: Surface): VNode | null {
  const { state, nodeName, screen } = surface;
  if (phase(state) === "live") return null;
  const failure = state.channel === "screen" && !surface.stop && state.view?.failure;
  const { link } = state;
  return (
    <div class="overlay">
      {failure ? (
        <Notice
          alert
          icon="warning"
          title={
            screen === "browser"
              ? text.waiting.browserFailed(nodeName)
              : text.screens.failed(nodeName)[screen]
          }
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

function Waiting({ state, dispatch, agent, nodeName, screen }: Surface): VNode {
  if (phase(state) === "connecting") {
    const slow = state.unopened > 0 ? text.unwatchable.socketSlow : text.waiting.slow(nodeName);
    const asking = state.channel === "screen" ? text.waiting.asking : text.waiting.askingShell;
    const asksOwner = screen === "own-browser" && state.channel === "screen" && state.view;
    const usual = isSlowToStart(state) ? slow : asking(nodeName);
    return (
      <Notice
        icon="spinner"
        title={text.waiting.title}
        body={asksOwner ? text.screens.consent(nodeName) : usual}
      >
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
