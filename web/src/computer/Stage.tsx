import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { text } from "../messages.ts";
import type { Brief, Page } from "../protocol.ts";
import { Icon } from "../ui/Icon.tsx";
import type { Driver } from "./driver.ts";
import { Overlay } from "./Overlay.tsx";
import { Picture } from "./Picture.tsx";
import { phase } from "./readings.ts";
import type { Surface } from "./surface.ts";

export function Stage({ surface, driver }: { surface: Surface; driver: Driver }): VNode {
  const { state, agent, nodeName, brand } = surface;
  const label = text.computer.stage(agent.name, nodeName);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: focusing the stage announces its mode
    <section class="stage" aria-label={label} tabIndex={0} data-phase={phase(state)}>
      <div class="stage-room">
        <Picture driver={driver} bar={<PageBar page={state.view?.page} />} />
        <Overlay {...surface} />
      </div>
      <div class="caption">
        <BriefCard brief={state.view ? state.view.brief : agent.brief} />
        <p class="watermark">{text.computer.watermark(brand, agent.name, nodeName)}</p>
      </div>
    </section>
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
