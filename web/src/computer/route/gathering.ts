// A browser stops gathering once any path works. Its own addresses wait for an mDNS name, so TURN
// can connect first, and a direct route is then never tried.

/** For a browser that will give no UDP address, while a silent TURN server keeps it gathering. */
const PATIENCE_MS = 1000;
/** Chromium turns to TCP 100 ms after UDP, and does not announce that address. */
const TCP_WITHIN_MS = 250;

const UDP_HOST = /^candidate:\S+ \d+ udp .* typ host\b/i;

/**
 * Follows the gathering that is about to begin. The function that it returns resolves once ICE
 * may start its checks: the direct routes have had their time to be gathered.
 */
export function followGathering(connection: RTCPeerConnection): () => Promise<void> {
  const hasTurn = Boolean(connection.getConfiguration().iceServers?.length);
  const ready = new Promise<void>((resolve) => {
    connection.onicecandidate = ({ candidate }) => {
      if (candidate && !UDP_HOST.test(candidate.candidate)) return;
      if (candidate && hasTurn) setTimeout(resolve, TCP_WITHIN_MS);
      else resolve();
    };
  });
  return () => Promise.race([ready, new Promise<void>((end) => setTimeout(end, PATIENCE_MS))]);
}
