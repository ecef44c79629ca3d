import type { VNode } from "preact";
import { paths } from "../addresses.ts";
import { duration } from "../format.ts";
import { text } from "../messages.ts";
import type { AuditRow } from "../protocol.ts";
import * as format from "./format.ts";
import { sessionAddress, shortId } from "./query.ts";

const words = text.audit;

export function Rows({ rows }: { rows: AuditRow[] }): VNode {
  const { kind, person, session } = words.fields;
  return (
    <div class="card activity-rows">
      <table aria-label={text.activity}>
        <thead>
          <tr>
            {[words.when, kind, person, words.where, words.duration, session].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <Row key={row.id} row={row} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Row({ row }: { row: AuditRow }): VNode {
  return (
    <tr data-kind={row.kind}>
      <td class="figures">
        <time dateTime={row.at} title={row.at}>
          {format.clock(row.at)} <small>{format.day(row.at)}</small>
        </time>
      </td>
      <td class="event">
        <b>{words.kinds[row.kind]}</b>{" "}
        {row.subject && <bdi class="breaks">{format.subject(row)} </bdi>}
        <small>{format.reason(row)}</small>
      </td>
      <td class="who breaks">
        <bdi>{row.actor?.name ?? words.blank}</bdi>
      </td>
      <td class="breaks">
        {row.agent_id && (
          <a href={paths.agent(row.agent_id)}>
            <bdi>{row.agent_name ?? shortId(row.agent_id)}</bdi>
          </a>
        )}{" "}
        <small>{row.node_name}</small>
      </td>
      <td class="span figures">
        {row.duration_ms !== null && row.started_at && (
          <>
            {duration(row.duration_ms)} <small>{words.since(format.clock(row.started_at))}</small>
          </>
        )}
      </td>
      <td class="session">
        {row.session_id && (
          <a
            href={sessionAddress(row.session_id)}
            aria-label={words.showSession(shortId(row.session_id))}
          >
            {shortId(row.session_id)}
          </a>
        )}
      </td>
    </tr>
  );
}
