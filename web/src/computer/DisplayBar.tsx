import type { VNode } from "preact";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import { yours } from "./readings.ts";
import type { Surface } from "./surface.ts";
import { TypeText } from "./TypeText.tsx";

const words = text.screens;

/** A display has no address or tabs to show. Whoever may type there is warned first. */
export function DisplayBar(surface: Surface & { screen: "desktop" | "machine" }): VNode {
  const { state, dispatch, agent, nodeName, screen } = surface;
  const inControl = yours(state) !== null;
  const type = (typed: string) =>
    dispatch({ type: "input", input: { type: "text", text: typed, secret: true } });
  return (
    <div class="page-bar display-bar">
      <Icon name="screen" />
      <bdi class="page-title clip">
        {words.bar[screen](screen === "desktop" ? agent.name : nodeName)}
      </bdi>
      {(inControl || state.view?.recording.type === "on") && (
        <span class="clip grow" title={words.unmasked[screen]}>
          {words.unmasked[screen]}
        </span>
      )}
      {inControl && <TypeText onType={type} />}
    </div>
  );
}
