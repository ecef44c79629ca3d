import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/**
 * A free port on loopback, for a program that cannot choose its own or must keep it over a restart.
 * It is below the range from which the system gives out ports, so nothing takes it meanwhile.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(10_000, 22_000);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
    } catch (error) {
      if (error.code === "EADDRINUSE") continue;
      throw error;
    }
    await once(server.close(), "close");
    return port;
  }
}
