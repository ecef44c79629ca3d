export const container = {
  title: "Container",
  hint: (agent: string) =>
    `Hide more of the computer from ${agent}, give it one folder to work in, and stop it on time.`,
  inside: (agent: string) =>
    `${agent} sees its own home, its workspace and the system's programs, and no other files.`,
  offline: (node: string) => `${node} is offline. A container can be changed once it is back.`,
  unable: (node: string) => `${node} cannot make containers: they need Linux with bubblewrap.`,
  create: "Create container",
  createFor: (agent: string) => `A container for ${agent}`,
  restarts: "Its commands end, and its browser starts again. It keeps its logins and files.",
  state: "State",
  states: { running: "Running", stopped: "Stopped" },
  runsUntil: (time: string) => `Running until ${time}`,
  timedOut: (time: string) => `Stopped by its time-out, ${time}`,
  workspace: "Workspace",
  modes: {
    none: "None",
    mounted: "A folder that it can change",
    "read-only": "A folder that it can only read",
    copied: "A copy of a folder",
  },
  modeHints: {
    none: "It works in its home alone.",
    mounted: "It appears as ~/workspace. Changes are made in the folder itself.",
    "read-only": "It appears as ~/workspace.",
    copied: "It is copied to ~/workspace once. The folder itself is never changed.",
  },
  folder: "Folder",
  folderHint: (node: string) =>
    `A whole path on ${node}, within the folders that its owner lists in workspace_folders.`,
  timeout: "Time-out",
  minutes: "Time-out in minutes",
  minutesHint: "It stops this long after each start. Leave it empty for none.",
  stop: "Stop",
  start: "Start",
  remove: "Remove",
  confirm: (agent: string) => `Remove the container of ${agent}?`,
  warning: (agent: string) =>
    `What runs in it ends, and ${agent} goes on in the computer's ordinary sandbox. A mounted folder is never deleted.`,
  deleteHome: "Delete its logins and home too",
  deleteHomeHint: "A copied workspace goes with them. This cannot be undone.",
};
