import type { VNode } from "preact";
import { api, call } from "../api.ts";
import { text } from "../messages.ts";
import type { LastHour } from "../protocol.ts";
import { Loaded } from "../ui/page.tsx";
import { Section } from "../ui/Section.tsx";
import { SettingsPage } from "../ui/Settings.tsx";
import { Chart, clock } from "./Chart.tsx";
import { MINUTES, plots } from "./plots.ts";
import "./health.css";

const words = text.health;

const load = async () =>
  (await api.me()).role === "member" ? null : call<LastHour>("GET", "figures");

export function HealthPage(): VNode {
  return (
    <Loaded live load={load}>
      {(hour) => (
        <SettingsPage tab="health">
          {hour ? <Hour hour={hour} /> : <Section title={words.title} hint={words.adminsOnly} />}
        </SettingsPage>
      )}
    </Loaded>
  );
}

function Hour({ hour }: { hour: LastHour }): VNode {
  const isYoung = hour.now - hour.since < MINUTES;
  const hint = isYoung ? `${words.hint} ${words.since(clock(hour.since))}` : words.hint;
  return (
    <>
      <Section title={words.title} hint={hint} />
      <div class="charts">
        {plots(hour).map((plot) => (
          <Chart key={plot.title} plot={plot} hour={hour} />
        ))}
      </div>
    </>
  );
}
