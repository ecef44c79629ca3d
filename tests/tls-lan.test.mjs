// The server's own TLS, from another machine.
import assert from "node:assert/strict";
import { serve } from "./support/fleet.mjs";
import { allowOnlyTcp, anotherHost, testInNamespace, until } from "./support/index.mjs";
import { details, drives, remoteScene } from "./support/routes.mjs";
import { authority } from "./support/tls.mjs";

testInNamespace(import.meta, "TLS and video share a port, and their lack is named", async (t) => {
  const { address, prefix } = await anotherHost(t);
  const exposed = await serve(t, { listen: "0.0.0.0:0" });
  await until("the warning", () => /WARN.*no TLS.*passwords/.test(exposed.process.stderr));

  // The agent's client takes no authority after this process has started.
  process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
  const settings = (await authority(t)).issue("server", address);
  const { desk, open } = await remoteScene(t, { prefix, settings });
  assert.equal(desk.url, `https://${address}:7420`);
  allowOnlyTcp(t, 7420);
  const viewer = await open(t);
  await drives(viewer);
  await details(viewer, "Direct, over TCP");
  assert.doesNotMatch(desk.process.stderr, /no TLS/);
});
