import type { RunState } from "../../protocol.ts";

export const task = {
  kind: "Task",
  agent: "Agent",
  address: "Address",
  runs: "Runs",
  state: "State",
  mission: "Mission",
  started: "Started",
  finished: "Finished",
  blank: "—",
  states: {
    running: "Running",
    succeeded: "Succeeded",
    failed: "Failed",
    cancelled: "Cancelled",
    expired: "Expired",
  } satisfies Record<RunState, string>,
};
