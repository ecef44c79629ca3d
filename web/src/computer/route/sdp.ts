import type { Ice } from "../../protocol.ts";

export const credentialsOf = (sdp: string): { ufrag: string; password: string } => ({
  ufrag: /^a=ice-ufrag:(\S+)/m.exec(sdp)?.[1] ?? "",
  password: /^a=ice-pwd:(\S+)/m.exec(sdp)?.[1] ?? "",
});

/** The server's last answer, with the credentials and candidates of a restart. */
export function withIce(sdp: string, { ufrag, password, candidates }: Ice): string {
  const lines = candidates.map((candidate) => `a=${candidate}\r\n`).join("");
  return sdp
    .replace(/^a=candidate:.*\r\n/gm, "")
    .replace(/^a=ice-ufrag:.*/gm, () => `a=ice-ufrag:${ufrag}`)
    .replace(/^a=ice-pwd:.*/gm, () => `a=ice-pwd:${password}`)
    .replace(/^a=mid:.*\r\n/m, (mid) => mid + lines);
}

/** Whether an answer has only addresses that lead nowhere from another machine. */
export function isLoopbackOnly(sdp: string): boolean {
  const addresses = [...sdp.matchAll(/^a=candidate:(?:\S+ ){4}(\S+)/gm)].map((line) => line[1]);
  return addresses.length > 0 && addresses.every((at) => at === "::1" || at?.startsWith("127."));
}
