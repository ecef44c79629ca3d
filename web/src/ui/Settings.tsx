import type { ComponentChildren, VNode } from "preact";
import { paths, SETTINGS_TABS, type SettingsTab } from "../addresses.ts";
import { text } from "../messages.ts";
import { Page } from "./page.tsx";
import { Tabs } from "./Tabs.tsx";

interface Props {
  tab: SettingsTab;
  children: ComponentChildren;
}

export function SettingsPage({ tab, children }: Props): VNode {
  const { title, tabs } = text.settings;
  const items = SETTINGS_TABS.map((name) => ({ href: paths.settings(name), label: tabs[name] }));
  return (
    <Page title={tabs[tab]}>
      <h1>{title}</h1>
      <Tabs label={title} items={items} />
      {children}
    </Page>
  );
}
