import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api.ts";
import { text } from "../messages.ts";
import { Icon } from "../ui/Icon.tsx";
import { Loaded } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { SettingsPage } from "../ui/Settings.tsx";
import { standing, toggle } from "./notify.ts";
import { Webhook } from "./Webhook.tsx";

const words = text.notifications;

export function NotificationsPage(): VNode {
  return (
    <Loaded load={api.me}>
      {({ role }) => (
        <SettingsPage tab="notifications">
          <InThisBrowser />
          {role !== "member" && <Webhook />}
        </SettingsPage>
      )}
    </Loaded>
  );
}

function InThisBrowser(): VNode {
  const [now, setNow] = useState(standing);
  return (
    <Section title={words.title} hint={words.hint}>
      <div class="row">
        <p class="grow" role="status">
          {words[now]}
        </p>
        {(now === "on" || now === "off") && (
          <button type="button" class="button" onClick={() => toggle().then(setNow)}>
            {now === "on" ? words.turnOff : words.turnOn}
          </button>
        )}
      </div>
    </Section>
  );
}

/** Offers notifications until they are on, or refused. */
export function NotifyMe(): VNode | null {
  const [now, setNow] = useState(standing);
  const [offered] = useState(now === "off");
  if (!offered) return null;
  return (
    <div class="row">
      <p class="grow hint" role="status">
        {now === "off" ? words.hint : words[now]}
      </p>
      {now === "off" && (
        <button type="button" class="button" onClick={() => toggle().then(setNow)}>
          <Icon name="bell" />
          {words.offer}
        </button>
      )}
    </div>
  );
}
