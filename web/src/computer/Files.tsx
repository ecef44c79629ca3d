import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import * as format from "../format.ts";
import { text } from "../messages.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { Alert } from "../ui/Form.tsx";
import { Icon } from "../ui/Icon.tsx";
import { usePages } from "../ui/usePages.ts";
import type { Surface } from "./surface.ts";

const words = text.files;

interface Entry {
  path: string;
  kind: "file" | "folder" | "other";
  size: number;
  modified_at: string;
}

/** The API serves the files of the agent's own computer, to those who may control it. */
export const canBrowse = ({ agent, node }: Surface): boolean =>
  node?.id === agent.node_id && node.may_control;

export function FilesPanel({ agent, show }: Surface): VNode {
  const [folder, setFolder] = useState("");
  const trail = useRef<HTMLElement>(null);
  const query = new URLSearchParams({ path: folder });
  const { items, more, error } = usePages<Entry>(`agents/${agent.id}/files?${query}`);
  const enter = (path: string) => {
    // The pressed button is about to go.
    trail.current?.focus();
    setFolder(path);
  };
  const close = () => show(null);
  const names = folder ? folder.split("/") : [];
  return (
    <Dialog title={words.title(agent.name)} onClose={close}>
      <nav ref={trail} class="trail" aria-label={words.folders} tabIndex={-1}>
        {[words.root, ...names].map((name, depth) => (
          <span key={depth}>
            {depth > 0 && " / "}
            {depth === names.length ? (
              <b aria-current="location">{name}</b>
            ) : (
              <button
                type="button"
                class="link"
                onClick={() => enter(names.slice(0, depth).join("/"))}
              >
                {name}
              </button>
            )}
          </span>
        ))}
      </nav>
      <div class="folder">
        <Alert>{error}</Alert>
        {items?.length ? (
          <table>
            <thead>
              <tr>
                <th>{words.name}</th>
                <th>{words.size}</th>
                <th>{words.changed}</th>
              </tr>
            </thead>
            <tbody>
              {items.map((entry) => (
                <Row key={entry.path} agent={agent.id} entry={entry} onEnter={enter} />
              ))}
            </tbody>
          </table>
        ) : (
          !error && <p class="muted">{items ? words.empty : words.loading}</p>
        )}
        {more && (
          <button type="button" class="button" onClick={more}>
            {words.more}
          </button>
        )}
      </div>
      <div class="row">
        <p class="grow hint">{words.hint}</p>
        <button type="button" class="button" autofocus onClick={close}>
          {text.close}
        </button>
      </div>
    </Dialog>
  );
}

function Row(props: { agent: string; entry: Entry; onEnter(path: string): void }): VNode {
  const { path, kind, size, modified_at: changed } = props.entry;
  const name = <bdi>{path.split("/").at(-1)}</bdi>;
  return (
    <tr>
      <td>
        <div class="file-name">
          <Icon name={kind === "other" ? "blocked" : kind} />
          {kind === "folder" && (
            <button type="button" class="link" onClick={() => props.onEnter(path)}>
              {name}
            </button>
          )}
          {kind === "file" && (
            <a
              href={`/api/v1/agents/${props.agent}/file?${new URLSearchParams({ path })}`}
              download
            >
              {name}
            </a>
          )}
          {kind === "other" && name}
        </div>
      </td>
      <td>{kind === "file" && format.size(size)}</td>
      <td>{format.since(changed)}</td>
    </tr>
  );
}
