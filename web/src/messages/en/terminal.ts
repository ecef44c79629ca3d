export const terminal = {
  shellOn: (node: string) => `Shell on ${node}`,
  size: (cols: number, rows: number) => `${cols} × ${rows}`,
  input: "Terminal input",
  tooMuchOutput: "Too much output to read aloud. Move through the rows to read it.",
  screenReader: "Screen reader mode",
  chord: "Ctrl+Shift+Enter",
  hint: { inControl: "Ctrl+Shift+Enter gives back control" },
  ended: (code: number | null) =>
    code === null ? "The shell was stopped." : `The shell ended with code ${code}.`,
  pick: "Which terminal",
  command: (id: number, command: string, running: boolean) =>
    `${id}: ${command}${running ? "" : " (ended)"}`,
  commandEnded: (code: number | null) =>
    code === null ? "The command was stopped." : `The command ended with code ${code}.`,
  errors: {
    "no-shell": (node: string) => `${node} could not start a shell.`,
    "unknown-terminal": (node: string) => `${node} has no such terminal.`,
    "too-many-viewers": (node: string) =>
      `Too many pages are watching this shell on ${node}. This one joins when another leaves.`,
  },
  restart: "Start a new shell",
  takeToRestart: "Take over to start a new one.",
  notLoaded: "The terminal did not load. Reload the page to try again.",
  pasteTooLong: "That is too much to paste at once. Nothing was sent.",
};
