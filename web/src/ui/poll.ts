/**
 * Runs `work` now and every `ms` while the page is in sight, one run at a time, until the returned
 * function is called. A failure waits for the next run.
 */
export function poll(work: () => Promise<unknown>, ms: number): () => void {
  let running = false;
  const run = async () => {
    if (running || document.hidden) return;
    running = true;
    await work().catch(() => {});
    running = false;
  };
  void run();
  const timer = setInterval(run, ms);
  document.addEventListener("visibilitychange", run);
  return () => {
    clearInterval(timer);
    document.removeEventListener("visibilitychange", run);
  };
}
