import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { poll } from "../ui/poll.ts";
import type { Driver } from "./driver.ts";
import { hasPassed } from "./obstacles.ts";
import { phase } from "./readings.ts";
import { keepOrder, type Roster, readRoster } from "./roster.ts";

const POLL_MS = 3000;
/** Opens are rationed, so a list that the server keeps contradicting is not believed for ever. */
const MAX_REVIVALS = 2;

/** Keeps the roster fresh while it is looked at, and opens a stopped view once it can be opened. */
export function useRoster(first: Roster, driver: Driver, picking: boolean): Roster {
  const [roster, setRoster] = useState(first);
  const revivals = useRef(0);
  const now = phase(driver.state);
  const stopped = now === "stopped";
  if (now === "live") revivals.current = 0;

  useLayoutEffect(() => {
    const refresh = async () => {
      const { link } = driver.state;
      const fresh = await readRoster(driver.target.agentId);
      // The server's order follows heartbeats, and would move rows from under the pointer.
      setRoster(({ nodes }) =>
        picking ? { ...fresh, nodes: keepOrder(nodes, fresh.nodes) } : fresh,
      );
      // Only an answer that was asked for after the stop says anything about it.
      if (link.step !== "stopped" || link !== driver.state.link) return;
      const nodeId = driver.target.request.node_id ?? fresh.agent.node_id;
      if (!hasPassed(link.why, fresh, nodeId, driver.state.channel)) revivals.current = 0;
      else if (revivals.current++ < MAX_REVIVALS) driver.dispatch({ type: "start" });
    };
    return stopped || picking ? poll(refresh, POLL_MS) : undefined;
  }, [driver, stopped, picking]);
  return roster;
}
