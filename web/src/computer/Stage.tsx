import type { ComponentChildren, VNode } from "preact";
import { paths } from "../addresses.ts";
import { text } from "../messages.ts";
import type { Brief, Page } from "../protocol.ts";
import { isDisplay } from "../screens.ts";
import { TerminalPane } from "../terminal/Pane.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Cards } from "./Cards.tsx";
import { takesInput } from "./control.ts";
import { DisplayBar } from "./DisplayBar.tsx";
import type { Driver } from "./driver.ts";
import { InputLayer } from "./input/InputLayer.tsx";
import { Overlay } from "./Overlay.tsx";
import { Picture } from "./Picture.tsx";
import { Prompts } from "./prompts/Prompts.tsx";
import { canTake, phase, yours } from "./readings.ts";
import type { Surface } from "./surface.ts";
import { Toolbar } from "./Toolbar.tsx";
import { VitalsLine } from "./Vitals.tsx";

interface Props {
  surface: Surface;
  driver: Driver;
  /** Lies over the picture. */
  children?: ComponentChildren;
}

export function Stage({ surface, driver, children }: Props): VNode {
  const { state, agent, nodeName, brand, screen } = surface;
  const inControl = yours(state) !== null;
  const label = text.computer.stage(agent.name, nodeName, inControl);
  const terminal = surface.channel === "terminal";
  const why = state.link.step === "stopped" ? state.link.why : null;
  const shutOut = why?.kind === "ended" && why.reason === "access-revoked";
  const bar = terminal ? null : surface.node?.external_agent_id ? (
    <ExternalBar name={nodeName} />
  ) : isDisplay(screen) ? (
    <DisplayBar {...surface} screen={screen} />
  ) : inControl ? (
    <Toolbar {...surface} />
  ) : (
    <PageBar page={state.view?.page} />
  );
  return (
    <section
      class="stage"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: focusing the stage announces its mode
      tabIndex={0}
      data-phase={phase(state)}
      onFocus={passFocus}
      onPointerDown={flashHint}
    >
      <div class="stage-room">
        <Picture driver={driver} away={terminal || shutOut} bar={bar}>
          {!terminal && takesInput(state.control) && (
            <InputLayer driver={driver} cursor={state.control.cursor} />
          )}
          {!terminal && <Prompts {...surface} />}
        </Picture>
        {terminal && !shutOut && <TerminalPane surface={surface} driver={driver} />}
        <Overlay {...surface} />
        {children}
        <Cards {...surface} />
      </div>
      <div class="caption">
        <BriefCard brief={state.view ? state.view.brief : agent.brief} />
        <Hint {...surface} />
        <div class="caption-end">
          <VitalsLine {...surface} />
          <p class="watermark">{text.computer.watermark(brand, agent.name, nodeName)}</p>
        </div>
      </div>
    </section>
  );
}

/**
 * A watcher's click on the picture does nothing, so it draws the eye to what would. An `:active`
 * rule would have the page restyled at each of a controller's clicks too.
 */
function flashHint({ currentTarget }: PointerEvent): void {
  if (!(currentTarget instanceof Element)) return;
  currentTarget.querySelector(".watching")?.animate([{ color: "var(--ink)", offset: 0 }], 600);
}

/** In control, the stage's focus belongs to an open question, or else to the computer. */
function passFocus({ target, currentTarget }: FocusEvent): void {
  if (target !== currentTarget || !(target instanceof HTMLElement)) return;
  const sink = target.querySelector<HTMLElement>(".sink");
  const question = target.querySelector<HTMLElement>(".panel :is(input, [type=submit]:enabled)");
  (question ?? sink)?.focus({ preventScroll: true });
}

function Hint({ state, agent, node, channel, touchOnly }: Surface): VNode | null {
  if (node?.external_agent_id) return null;
  const { view, toolbar } = state.control;
  const { hint } = text.control;
  if (!yours(state)) {
    if (!canTake(state) || view?.denied_by || view?.mode.type === "other") return null;
    return <p class="stage-hint watching clip">{touchOnly ? hint.touchOnly : hint.watching}</p>;
  }
  const warnings = [
    channel === "screen" && toolbar?.temporary && hint.temporary,
    view?.ask && hint.asked(agent.name, view.ask.reason),
  ].filter(Boolean);
  if (warnings.length === 0) {
    // The terminal's own bar names its release chord, at every width.
    return channel === "screen" ? <p class="stage-hint clip">{hint.inControl}</p> : null;
  }
  return (
    <p role="alert" class="stage-hint warning" title={warnings.join("\n")}>
      {warnings.join(" ")}
    </p>
  );
}

/** The address is text, never a link: it is the agent's page, with the agent's sign-ins. */
function PageBar({ page }: { page: Page | null | undefined }): VNode {
  return (
    <div class="page-bar">
      <Icon name="globe" />
      <bdi class="page-title clip" title={page?.title}>
        {page && (page.title || text.computer.untitled)}
      </bdi>
      <span class="page-address clip" title={page?.url}>
        {page?.url !== page?.title && page?.url}
      </span>
    </div>
  );
}

function ExternalBar({ name }: { name: string }): VNode {
  return (
    <div class="page-bar">
      <Icon name="screen" />
      <bdi class="page-title clip">{name}</bdi>
      <span class="clip">{text.external.origin}</span>
    </div>
  );
}

function BriefCard({ brief }: { brief: Brief | null }): VNode {
  if (!brief) return <p class="brief muted">{text.idle}</p>;
  return (
    <a class="brief" href={paths.task(brief.task_id)}>
      <span class="clip" title={brief.title}>
        <span class="eyebrow">{text.computer.brief}</span> · <b>{brief.title}</b>
      </span>
      {brief.mission && <span class="clip muted">{text.mission(brief.mission)}</span>}
    </a>
  );
}
