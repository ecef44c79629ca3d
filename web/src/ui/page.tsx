import type { ComponentChildren, VNode } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { explainProblem, problemOf } from "../api.ts";
import { StopBanner } from "../home/StopBanner.tsx";
import { useFleetStop } from "../home/stop.ts";
import { type Explanation, text } from "../messages.ts";
import type { Problem } from "../protocol.ts";
import { Masthead } from "./Masthead.tsx";
import { Notice } from "./Notice.tsx";

const RELOAD_MS = 5_000;

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = text.documentTitle(title);
  }, [title]);
}

interface PageProps {
  title: string;
  wide?: boolean;
  children: ComponentChildren;
}

/** The frame of every page but the computer surface. */
export function Page({ title, wide, children }: PageProps): VNode {
  useTitle(title);
  const stop = useFleetStop();
  return (
    <>
      <Masthead />
      <StopBanner stop={stop} />
      <main class={wide ? "page wide" : "page"}>{children}</main>
    </>
  );
}

export function Failure({ words, retry }: { words: Explanation; retry?: boolean }): VNode {
  return (
    <Page title={words.title}>
      <h1 class="unseen">{text.product}</h1>
      <Notice alert icon="warning" {...words}>
        <a class="button" href={retry ? location.href : paths.agents}>
          {retry ? text.tryAgain : text.allAgents}
        </a>
      </Notice>
    </Page>
  );
}

type Result<T> = { data: T; stale?: boolean } | { problem: Problem | null };

interface Props<T> {
  load(): Promise<T>;
  /** Keeps the data current while the page is in sight. */
  live?: boolean;
  children(data: T, reload: () => Promise<void>): VNode;
}

/** Shows its children once their data has come, or else why it has not. */
export function Loaded<T>({ load, live, children }: Props<T>): VNode | null {
  const [result, setResult] = useState<Result<T> | null>(null);
  const loader = useRef(load);
  loader.current = load;
  const newest = useRef(0);
  const shown = useRef(0);

  const reload = useCallback(async () => {
    const turn = ++newest.current;
    const outcome = await loader.current().then(
      (data) => ({ data }),
      (error) => ({ problem: problemOf(error) }),
    );
    // A slow answer must not undo a later one.
    if (turn < shown.current) return;
    shown.current = turn;
    if ("data" in outcome) return setResult(outcome);
    const { problem } = outcome;
    if (problem?.code === "unauthenticated") {
      return location.replace(paths.signIn(location.pathname + location.search));
    }
    // A passing fault must not take away a half-filled form, or a token that is shown once.
    const passing = !problem || problem.status >= 500 || problem.status === 429;
    setResult((before) =>
      passing && before && "data" in before ? { ...before, stale: true } : outcome,
    );
  }, []);

  useLayoutEffect(() => {
    void reload();
    if (!live) return;
    const refresh = () => document.hidden || reload();
    const timer = setInterval(refresh, RELOAD_MS);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [live, reload]);

  if (!result) return null;
  if ("data" in result) {
    return (
      <>
        {children(result.data, reload)}
        {result.stale && (
          <p class="toast" role="alert">
            {text.outOfDate}
          </p>
        )}
      </>
    );
  }
  const { problem } = result;
  if (!problem) return <Failure words={text.unreachable} retry />;
  if (problem.status === 404 || problem.status === 400) return <Failure words={text.notFound} />;
  return <Failure words={{ title: text.notLoaded, body: explainProblem(problem) }} retry />;
}
