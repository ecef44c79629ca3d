// xterm.js, set up for a terminal that several people see. Only this file loads it.

import "@xterm/xterm/css/xterm.css";
import { Terminal } from "@xterm/xterm";
import type { FromTerminal } from "../protocol.ts";
import { WIDTHS } from "./widths.ts";

export interface Size {
  cols: number;
  rows: number;
}

export interface Words {
  input: string;
  tooMuchOutput: string;
}

const FONT = { full: 14, least: 8 };
const SCROLLBAR_PX = 14;
const SCROLLBACK_LINES = 5000;
/** xterm.js draws no cursor until it has had the focus, or has been to the alternate screen. */
const RESET = "\x1bc\x1b[?47h\x1b[?47l\x1b[?25h";
const HIDE_CURSOR = "\x1b[?25l";
const WRITES = { screen: RESET, resize: "", exit: HIDE_CURSOR, error: HIDE_CURSOR };
const PASTE = { start: "\x1b[200~", end: "\x1b[201~" };

/** Dark in both themes, which is what programs choose their colours for. */
const THEME = {
  background: "#121514",
  foreground: "#e2e6e3",
  cursor: "#6fcfb2",
  selectionBackground: "#2f5a4e",
  black: "#212524",
  red: "#ff8a80",
  green: "#7fd6a4",
  yellow: "#f0c064",
  blue: "#86b4f7",
  magenta: "#d9a0ef",
  cyan: "#6fd0d6",
  white: "#cfd5d1",
  brightBlack: "#8d9691",
  brightRed: "#ffaaa2",
  brightGreen: "#a3e8c0",
  brightYellow: "#f8d895",
  brightBlue: "#abcbfb",
  brightMagenta: "#e8c0f7",
  brightCyan: "#9de4e8",
  brightWhite: "#ffffff",
};

export class Display {
  readonly #terminal: Terminal;
  readonly #room: HTMLElement;
  #typable = false;

  constructor(room: HTMLElement, words: Words, onTyped: (text: string) => void) {
    Terminal.strings.promptLabel = words.input;
    Terminal.strings.tooMuchOutput = words.tooMuchOutput;
    const terminal = new Terminal({
      theme: THEME,
      fontFamily: "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
      fontSize: FONT.full,
      lineHeight: 1.1,
      minimumContrastRatio: 4.5,
      scrollback: SCROLLBACK_LINES,
      disableStdin: true,
      allowProposedApi: true,
      // A link that a program prints is the agent's, and may not be what it says.
      linkHandler: { activate() {} },
    });
    this.#terminal = terminal;
    this.#room = room;
    terminal.unicode.register(WIDTHS);
    terminal.unicode.activeVersion = WIDTHS.version;
    answerNoQuestions(terminal);
    terminal.attachCustomKeyEventHandler((event) => this.#takesKey(event));
    terminal.onData((typed) => onTyped(keepInBrackets(typed)));
    // The oldest kind of mouse report. Past column 95 it is not text.
    terminal.onBinary((bytes) => /[\x80-\xff]/.test(bytes) || onTyped(bytes));
    terminal.open(room);
    // It ignores dictated and picked text while a key is down, and the focus can leave with one down.
    const { textarea } = terminal;
    textarea?.addEventListener("blur", () => textarea.dispatchEvent(new KeyboardEvent("keyup")));
  }

  draw(frame: FromTerminal, drawn: () => void): void {
    const terminal = this.#terminal;
    const text = frame.type === "stdout" ? frame.data : WRITES[frame.type];
    // Output is parsed later, so a change of size must take its turn.
    terminal.write(text, () => {
      if ("cols" in frame) {
        terminal.resize(frame.cols, frame.rows);
        this.fit();
      }
      drawn();
    });
  }

  setTypable(typable: boolean): void {
    this.#typable = typable;
    this.#terminal.options.disableStdin = !typable;
    this.fit();
  }

  setScreenReader(isOn: boolean): void {
    this.#terminal.options.screenReaderMode = isOn;
  }

  focus(): void {
    this.#terminal.focus();
  }

  /** A watcher has no say in the size, so the letters shrink until the terminal fits. */
  fit(): void {
    const { options } = this.#terminal;
    for (let size = FONT.full; size >= FONT.least; size--) {
      options.fontSize = size;
      const { cols, rows } = this.roomFor();
      if (this.#typable || (cols >= this.#terminal.cols && rows >= this.#terminal.rows)) return;
    }
  }

  /** How much fits at the present size of letters. */
  roomFor(): Size {
    const { cols, rows } = this.#terminal;
    const screen = this.#room.querySelector(".xterm-screen")?.getBoundingClientRect();
    if (!screen?.width || !screen.height) return { cols, rows };
    const { width, height } = this.#room.getBoundingClientRect();
    return {
      cols: Math.max(1, Math.floor(((width - SCROLLBAR_PX) * cols) / screen.width)),
      rows: Math.max(1, Math.floor((height * rows) / screen.height)),
    };
  }

  close(): void {
    this.#terminal.dispose();
  }

  /** A key that the terminal does not take goes to the page and the browser. */
  #takesKey({ key, ctrlKey, shiftKey }: KeyboardEvent): boolean {
    if (!key) return false;
    if (!this.#typable) return shiftKey && (key === "PageUp" || key === "PageDown");
    const copies = ctrlKey && key === "c" && this.#terminal.hasSelection();
    if (copies) setTimeout(() => this.#terminal.clearSelection());
    return !copies;
  }
}

/** An escape in pasted text could close the paste's brackets early, and the rest would run. */
function keepInBrackets(typed: string): string {
  const { start, end } = PASTE;
  if (!typed.startsWith(start)) return typed;
  return start + typed.slice(start.length, -end.length).replaceAll("\x1b", "") + end;
}

/** The node answers programs. An answer from here would be a second one, typed into the shell. */
function answerNoQuestions({ parser }: Terminal): void {
  const questions = [
    { final: "c" },
    { prefix: ">", final: "c" },
    { final: "n" },
    { prefix: "?", final: "n" },
    { prefix: ">", final: "q" },
    { intermediates: "$", final: "p" },
    { prefix: "?", intermediates: "$", final: "p" },
  ];
  for (const question of questions) parser.registerCsiHandler(question, () => true);
  parser.registerDcsHandler({ intermediates: "$", final: "q" }, () => true);
  // Setting a colour is passed over too, since a later viewer would not learn of it.
  for (const colours of [4, 10, 11, 12]) parser.registerOscHandler(colours, () => true);
}
