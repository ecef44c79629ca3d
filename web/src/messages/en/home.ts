const and = new Intl.ListFormat("en-GB");

export const home = {
  agents: (count: number) => (count === 1 ? "1 agent" : `${count} agents`),
  online: (online: number, all: number) =>
    `${online} of ${all} ${all === 1 ? "computer" : "computers"} online`,
  addAgent: "Add an agent",
  search: "Find an agent, a task or a computer",
  noMatch: "No agent matches that.",
  none: "There are no agents yet",
  firstComputer:
    "Agents work on machines you own. Add a computer first, then an agent to work on it.",
  thenAgent: "Your computer is ready. Add an agent to get the address that it connects to.",
  askAdmin: "An owner or admin of your organization can add one.",
  noNode: "No computer yet",
  closedNode: "A computer that you may not watch",
  controls: (person: string | null) => (person ? `${person} has control` : "You have control"),
  watching: (others: string[], you: boolean) =>
    `${and.format(you ? ["You", ...others] : others)} ${!you && others.length === 1 ? "is" : "are"} watching`,
};

export const stopSwitch = {
  banner: (reason: string, since: string) =>
    `All computers are stopped — "${reason}" · since ${since}`,
  closed: "Live views are closed while the stop is in force.",
  by: (person: string, when: string) => `Stopped by ${person}, ${when}`,
  stop: "Stop all computers",
  stopTitle: "Stop all computers?",
  stopHelp:
    "Every live view in your organization ends, and agents' new calls are refused until an owner or admin lifts the stop. Logins and files are kept.",
  reason: "Reason",
  reasonHint: "Everybody sees this, on every page.",
  resume: "Lift the stop",
  resumeTitle: "Lift the stop?",
  resumeHelp: "Agents can act again at once, and people can open live views.",
};
