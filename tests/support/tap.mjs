import { once } from "node:events";
import { connect, createServer } from "node:net";
import { defer } from "./scope.mjs";

/** `desk` with a CDP address that records, in `received()`, every byte that its clients are sent. */
export async function tapCdp(scope, desk) {
  const address = new URL(desk.agent.cdp_url);
  const { hostname, port } = address;
  const streams = [];
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: hostname, port, noDelay: true });
    const chunks = [];
    streams.push(chunks);
    far.on("data", (chunk) => chunks.push(chunk));
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => server.close());
  address.port = server.address().port;
  const received = () => Buffer.concat(streams.flat());
  return { ...desk, agent: { ...desk.agent, cdp_url: address.href }, received };
}

/** Whether `bytes` hold `secret`, as text or in base64. */
export function holds(bytes, secret) {
  const base64 = (shift) =>
    Buffer.from(" ".repeat(shift) + secret)
      .toString("base64")
      .slice(4, -4);
  return [secret, base64(0), base64(1), base64(2)].some((spelling) => bytes.includes(spelling));
}
