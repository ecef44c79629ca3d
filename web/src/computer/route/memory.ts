// Remembers that WebRTC found no path, so that the next view does not wait for it.

const KEY = "deskside.socket-since";
/** A laptop may be on another network by then. */
const KEPT_MS = 3_600_000;

export function wasBlocked(): boolean {
  try {
    return Math.abs(Date.now() - Number(localStorage.getItem(KEY))) < KEPT_MS;
  } catch {
    return false;
  }
}

export function remember(blocked: boolean): void {
  try {
    if (blocked) localStorage.setItem(KEY, `${Date.now()}`);
    else localStorage.removeItem(KEY);
  } catch {
    // With storage turned off, each view finds out for itself.
  }
}
