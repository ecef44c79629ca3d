import type { VNode } from "preact";
import { useState } from "preact/hooks";
import * as format from "../../format.ts";
import { text } from "../../messages.ts";
import type { Dialog, PromptKind, Rect } from "../../protocol.ts";
import { Panel, type Reply } from "./Panel.tsx";

type Props<T> = Extract<PromptKind, { type: T }> & { anchor: Rect | null; reply: Reply };

const words = text.prompts;
const PICKERS = ["date", "time", "datetime-local", "month", "week", "color"] as const;

export function PageDialog({ dialog, reply }: { dialog: Dialog; reply: Reply | null }): VNode {
  const { kind, origin, message } = dialog;
  const leaving = kind === "beforeunload";
  return (
    <Panel
      alert
      title={leaving ? words.leaveTitle : words.says(origin)}
      submit={leaving ? words.leave : words.ok}
      cancel={kind === "alert" ? null : leaving ? words.stay : words.cancel}
      reply={reply}
      answer={(form) => ({ type: "accept", text: form.get("answer")?.toString() ?? null })}
    >
      <p id="page-says" class="says" dir="auto">
        {leaving ? words.leaveBody : message}
      </p>
      {!reply && <p class="muted">{words.watcher}</p>}
      {reply && kind === "prompt" && (
        <input
          type="text"
          name="answer"
          class="field"
          aria-label={words.answer}
          autocomplete="off"
          defaultValue={dialog.default_text}
        />
      )}
    </Panel>
  );
}

export function Picker({ input, value, min, max, step, anchor, reply }: Props<"picker">): VNode {
  const type = PICKERS.find((known) => known === input) ?? "date";
  return (
    <Panel
      title={words.pick[type]}
      anchor={anchor}
      submit={words.set}
      reply={reply}
      answer={(form) => ({ type: "accept", text: `${form.get("value")}` })}
    >
      <input
        {...({ type } as { type: "date" })}
        name="value"
        class="field"
        aria-label={words.value}
        defaultValue={value}
        min={min || undefined}
        max={max || undefined}
        step={step || undefined}
      />
    </Panel>
  );
}

export function Files({ files, multiple, more, reply }: Props<"files">): VNode {
  const [any, setAny] = useState(false);
  return (
    <Panel
      title={words.chooseFile}
      submit={words.choose}
      disabled={!any}
      reply={reply}
      answer={(form) => ({ type: "files", paths: form.getAll("path").map(String) })}
    >
      <p class="muted">{files.length > 0 ? words.filesHelp : words.noFiles}</p>
      {files.length > 0 && (
        <div
          class="files"
          onChange={({ currentTarget }) => setAny(currentTarget.querySelector(":checked") !== null)}
        >
          {files.map(({ path, bytes }) => (
            <label key={path} title={path}>
              <input
                {...({ type: multiple ? "checkbox" : "radio" } as { type: "radio" })}
                name="path"
                value={path}
                aria-label={path}
              />
              <span class="clip">{path}</span>
              <small class="muted">{format.bytes(bytes && Math.max(bytes, 1000))}</small>
            </label>
          ))}
        </div>
      )}
      {more && <p class="muted">{words.moreFiles}</p>}
    </Panel>
  );
}

export function SignIn({ origin, realm, reply }: Props<"sign-in">): VNode {
  return (
    <Panel
      title={words.signInTo(origin)}
      submit={words.signIn}
      reply={reply}
      answer={(form) => ({
        type: "sign-in",
        username: `${form.get("username")}`,
        password: `${form.get("password")}`,
      })}
    >
      {realm && <p class="muted says">{words.realm(realm)}</p>}
      <label>
        {words.username}
        <input type="text" name="username" class="field" autocomplete="off" spellcheck={false} />
      </label>
      <label>
        {words.password}
        <input type="password" name="password" class="field" autocomplete="off" />
      </label>
    </Panel>
  );
}
