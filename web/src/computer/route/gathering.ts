// A browser stops gathering once any path works. Its UDP address waits for an mDNS name, so on a
// busy computer TURN can connect first, and UDP is then never tried.

/** For a browser that will give no UDP address, while a silent TURN server keeps it gathering. */
const PATIENCE_MS = 1000;

const UDP_HOST = /^candidate:\S+ \d+ udp .* typ host\b/i;

/**
 * Follows the gathering that is about to begin. The function that it returns resolves once ICE
 * may start its checks: there is a UDP address, or none is coming.
 */
export function followGathering(connection: RTCPeerConnection): () => Promise<void> {
  const ready = new Promise<void>((resolve) => {
    connection.onicecandidate = ({ candidate }) => {
      if (!candidate || UDP_HOST.test(candidate.candidate)) resolve();
    };
  });
  return () => Promise.race([ready, new Promise<void>((end) => setTimeout(end, PATIENCE_MS))]);
}
