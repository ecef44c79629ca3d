import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { text } from "../messages.ts";
import type { Toolbar as Frame, Input, Tab } from "../protocol.ts";
import { Icon, type IconName } from "../ui/Icon.tsx";
import { focusAddress, focusStage } from "./input/capture.ts";
import type { Surface } from "./surface.ts";
import { TypeText } from "./TypeText.tsx";

type Send = (input: Input) => void;

const words = text.toolbar;

/** A click leaves the keyboard with the computer. */
const keepFocus = (event: Event) => {
  event.preventDefault();
  focusStage();
};

/** Takes the page bar's place and height, so that the picture stays where it is. */
export function Toolbar({ state, dispatch }: Surface): VNode {
  const { toolbar } = state.control;
  const send: Send = (input) => dispatch({ type: "input", input });
  const tool = (icon: IconName, label: string, input: Input, able = true) => (
    <Tool icon={icon} label={label} disabled={!able} onClick={() => send(input)} />
  );
  const newTab = () => {
    send({ type: "new-tab" });
    focusAddress();
  };
  return (
    <div class="page-bar toolbar">
      {tool("back", words.back, { type: "back" }, toolbar?.can_go_back ?? false)}
      {tool("forward", words.forward, { type: "forward" }, toolbar?.can_go_forward ?? false)}
      {tool(toolbar?.loading ? "spinner" : "refresh", words.reload, { type: "reload" })}
      <Address url={toolbar?.url ?? state.view?.page?.url ?? ""} send={send} />
      {toolbar && toolbar.tabs.length > 0 && <Tabs toolbar={toolbar} send={send} />}
      <Tool icon="plus" label={words.newTab} onClick={newTab} />
      <TypeText onType={(typed) => send({ type: "text", text: typed, secret: true })} />
    </div>
  );
}

interface ToolProps {
  icon: IconName;
  label: string;
  disabled?: boolean;
  onClick(): void;
}

function Tool({ icon, label, ...button }: ToolProps): VNode {
  return (
    <button
      type="button"
      class="tool"
      aria-label={label}
      title={label}
      onMouseDown={keepFocus}
      {...button}
    >
      <Icon name={icon} />
    </button>
  );
}

function Address({ url, send }: { url: string; send: Send }): VNode {
  // What the person is typing, which the page's own navigations must not overwrite.
  const [draft, setDraft] = useState<string | null>(null);
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (draft === null && document.activeElement === field.current) field.current?.select();
  }, [url, draft]);
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLInputElement }) => {
    if (event.isComposing || !["Enter", "Escape", "F6"].includes(event.key)) return;
    const typed = event.currentTarget.value.trim();
    if (event.key === "Enter" && typed) send({ type: "navigate", url: typed });
    keepFocus(event);
  };
  return (
    <input
      ref={field}
      type="text"
      placeholder={words.addressHint}
      class="address"
      aria-label={words.address}
      autocomplete="off"
      spellcheck={false}
      value={draft ?? (url === "about:blank" ? "" : url)}
      onFocus={({ currentTarget }) => currentTarget.select()}
      onInput={({ currentTarget }) => setDraft(currentTarget.value)}
      onBlur={() => setDraft(null)}
      onKeyDown={onKeyDown}
    />
  );
}

function Tabs({ toolbar: { tabs, current }, send }: { toolbar: Frame; send: Send }): VNode {
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const tab = row.current?.querySelector(".current");
    if (!row.current || !tab) return;
    // This also fires once at the start.
    const resizes = new ResizeObserver(() =>
      tab.scrollIntoView({ block: "nearest", inline: "nearest" }),
    );
    resizes.observe(row.current);
    return () => resizes.disconnect();
  }, [current, tabs.length]);
  // The row has no scroll bar, and most mice have no sideways wheel.
  const onWheel = ({ deltaY }: WheelEvent) => row.current?.scrollBy(deltaY, 0);
  const onKeyDown = ({ key }: KeyboardEvent, at: number) => {
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[key];
    const all = [...(row.current?.querySelectorAll<HTMLElement>("[role=tab]") ?? [])];
    if (to !== undefined) all.at(to % all.length)?.focus();
  };
  const titleOf = ({ title }: Tab) =>
    title === "about:blank" ? words.blank : title || text.computer.untitled;
  return (
    <div ref={row} class="tab-row" onWheel={onWheel}>
      {/* A tab list may hold only tabs, so it owns them from beside their close buttons. */}
      <div
        role="tablist"
        aria-label={words.tabs}
        aria-owns={tabs.map(({ id }) => `tab-${id}`).join(" ")}
      />
      {tabs.map((tab, at) => (
        <div key={tab.id} class={tab.id === current ? "tab current" : "tab"}>
          <button
            type="button"
            role="tab"
            id={`tab-${tab.id}`}
            class="clip"
            title={titleOf(tab)}
            aria-selected={tab.id === current}
            onMouseDown={keepFocus}
            onKeyDown={(event) => onKeyDown(event, at)}
            onClick={() => send({ type: "select-tab", id: tab.id })}
          >
            {titleOf(tab)}
          </button>
          <Tool
            icon="close"
            label={words.closeTab(titleOf(tab))}
            onClick={() => send({ type: "close-tab", id: tab.id })}
          />
        </div>
      ))}
    </div>
  );
}
