import { once } from "node:events";
import { defer } from "../../tests/support/index.mjs";

/** Runs a TCP or HTTP server on loopback until `scope` ends, and returns its port. */
export async function listen(scope, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => server.close().closeAllConnections?.());
  return server.address().port;
}
