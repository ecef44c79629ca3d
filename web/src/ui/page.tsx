import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api, problemOf } from "../api.ts";
import logo from "../icon.svg";
import { type Explanation, text } from "../messages.ts";
import type { Problem } from "../protocol.ts";
import { Notice } from "./Notice.tsx";

const RELOAD_MS = 5_000;

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = text.documentTitle(title);
  }, [title]);
}

/** The frame of every page but the computer surface. */
export function Page({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const [stuck, setStuck] = useState(false);
  useTitle(title);
  const signOut = () =>
    api.signOut().then(
      () => location.assign(paths.signIn(paths.agents)),
      () => setStuck(true),
    );
  return (
    <>
      <header class="masthead">
        <a class="brand" href={paths.agents}>
          <img src={logo} alt="" width={22} height={22} />
          {text.product}
        </a>
        {stuck && (
          <p class="danger" role="alert">
            {text.signOutFailed}
          </p>
        )}
        <div class="masthead-links">
          <a
            class="button quiet"
            href={paths.activity()}
            aria-current={location.pathname === paths.activity() ? "page" : undefined}
          >
            {text.activity}
          </a>
          <button type="button" class="button quiet" onClick={signOut}>
            {text.signOut}
          </button>
        </div>
      </header>
      <main class="page">{children}</main>
    </>
  );
}

export function Failure({ words, retry }: { words: Explanation; retry?: boolean }): VNode {
  return (
    <Page title={words.title}>
      <h1 class="unseen">{text.product}</h1>
      <Notice alert icon="warning" {...words}>
        <a class="button" href={retry ? location.href : paths.agents}>
          {retry ? text.tryAgain : text.agents.all}
        </a>
      </Notice>
    </Page>
  );
}

interface Props<T> {
  load(): Promise<T>;
  /** Keeps the data current while the page is in sight. */
  live?: boolean;
  children(data: T): VNode;
}

/** Shows its children once their data has come, or else why it has not. */
export function Loaded<T>({ load, live, children }: Props<T>): VNode | null {
  const [result, setResult] = useState<{ data: T } | { problem: Problem | null } | null>(null);
  const loader = useRef(load);

  useLayoutEffect(() => {
    const fail = (error: unknown) => {
      const problem = problemOf(error);
      if (problem?.code === "unauthenticated") {
        location.replace(paths.signIn(location.pathname + location.search));
      } else {
        setResult({ problem });
      }
    };
    const reload = () => loader.current().then((data) => setResult({ data }), fail);
    void reload();
    if (!live) return;
    const timer = setInterval(() => document.hidden || reload(), RELOAD_MS);
    return () => clearInterval(timer);
  }, [live]);

  if (!result) return null;
  if ("data" in result) return children(result.data);
  const { problem } = result;
  if (!problem) return <Failure words={text.unreachable} retry />;
  if (problem.status === 404 || problem.status === 400) return <Failure words={text.notFound} />;
  return <Failure words={{ title: text.notLoaded, body: problem.detail }} retry />;
}
