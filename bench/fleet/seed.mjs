// Writes a year of history straight into a server's SQLite file, which takes seconds where the API
// would take an hour. The rows' hashes are made up: nothing that is timed reads them.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

const YEAR_MS = 365 * 86_400_000;
/** Old enough to sort before every real id. */
const id = (kind, n) => `printf('00000000-0000-7000-800${kind}-%012x', ${n})`;

/** Rare kinds, and the member's rows, are the oldest 200: a scan from the newest finds them last. */
export const RARE_KINDS = ["fleet.stopped", "fleet.resumed"];
export const OLD_SESSION = "00000000-0000-7000-8001-000000000014";

/** Each session has ten rows. Returns the time of the oldest. */
export async function seed(file, { rows, owner, member }) {
  const start = Date.now() - YEAR_MS - 86_400_000;
  const at = `${start} + n * ${Math.floor(YEAR_MS / rows)}`;
  const upTo = (last) => `WITH RECURSIVE numbers(n) AS
    (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last})`;
  const sql = `
    PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; BEGIN;
    CREATE TEMP TABLE places (place INTEGER PRIMARY KEY, org, agent, node);
    INSERT INTO places SELECT NULL, organization_id, id, node_id FROM agents ORDER BY id;

    -- The first agent has only the oldest sessions.
    ${upTo(rows / 10)}
    INSERT INTO sessions (id, organization_id, user_id, agent_id, node_id, channel, open_reason,
                          opened_at, closed_at, close_reason)
    SELECT ${id(1, "n")}, org, iif(n <= 60, '${member}', '${owner}'), agent, node, 'screen', 'watch',
           ${start} + n * ${Math.floor(YEAR_MS / rows) * 10}, ${start + YEAR_MS}, 'no-viewer'
    FROM numbers CROSS JOIN places
    ON place = iif(n <= 60, 1, 2 + n % ((SELECT MAX(place) FROM places) - 1));

    -- The rows that are there become the newest.
    UPDATE audit SET seq = -seq; UPDATE audit SET seq = ${rows} - seq;
    UPDATE audit_heads SET seq = seq + ${rows};
    ${upTo(rows)}
    INSERT INTO audit (organization_id, seq, id, kind, at, actor_id, actor_name, node_id, agent_id,
                       session_id, hash)
    SELECT organization_id, n, ${id(2, "n")},
           CASE WHEN n <= 200 THEN iif(n % 2, '${RARE_KINDS[0]}', '${RARE_KINDS[1]}')
                WHEN n % 10 = 1 THEN 'session.opened' WHEN n % 10 = 0 THEN 'session.closed'
                ELSE iif(n % 2, 'control.released', 'control.granted') END,
           ${at}, user_id, 'Seeded', node_id, agent_id, id, printf('%064x', n)
    FROM numbers CROSS JOIN sessions ON id = ${id(1, "(n + 9) / 10")};
    COMMIT; PRAGMA wal_checkpoint(TRUNCATE);`;
  const running = promisify(execFile)("sqlite3", ["-bail", "-cmd", ".timeout 10000", file]);
  running.child.stdin.end(sql);
  await running;
  return start;
}
