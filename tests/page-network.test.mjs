import assert from "node:assert/strict";
import { takeOver } from "./support/control.mjs";
import { anotherHost, blockUdp, FIRST, shell, testInNamespace, until } from "./support/index.mjs";
import { sees } from "./support/page.mjs";
import { details, drives, remoteScene } from "./support/routes.mjs";

testInNamespace(import.meta, "when the video's path dies, the page finds a new one", async (t) => {
  const { prefix } = await anotherHost(t);
  const settings = { media_listen: "0.0.0.0:7421" };
  const { open } = await remoteScene(t, { prefix, settings });
  // Or ICE would move to TCP, which it keeps in reserve.
  shell(`nft add table inet no_tcp
    nft add chain inet no_tcp input '{ type filter hook input priority 0; }'
    nft add rule inet no_tcp input tcp sport 7421 drop`);
  const viewer = await open(t);
  const { page } = viewer;
  await viewer.shows(FIRST);

  await t.test("ICE restarts on the same connection, and control stays", async () => {
    const person = await takeOver(viewer);
    const answer = () => page.evaluate(() => testPeers[0].remoteDescription.sdp);
    const before = await answer();
    const ports = await page.evaluate(async () =>
      [...(await testPeers[0].getStats()).values()]
        .filter(({ type }) => type === "local-candidate")
        .map(({ port }) => port),
    );
    // As when a NAT on the way forgets its mapping.
    blockUdp(`udp dport '{ ${[...new Set(ports)]} }'`);
    await until("new credentials", async () => (await answer()) !== before);
    await sees(page, "LIVE");
    await drives(viewer, person);
    assert.equal((await viewer.stats()).connections, 1);
  });

  await t.test("a new address, which ends the socket too, rejoins the session", async () => {
    shell(`ip -4 address flush dev lan
      ip address add 192.0.2.3/24 dev lan
      ip route add default via 192.0.2.254`);
    await until("a new connection", async () => (await viewer.stats()).connections > 1);
    await sees(page, "LIVE");
    await drives(viewer);
    await details(viewer, "Direct, over UDP");
    const sessions = await page.evaluate(async () => (await fetch("/api/v1/sessions")).json());
    assert.equal(sessions.items.length, 1);
  });
});
