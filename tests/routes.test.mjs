// Routes that WebRTC finds by itself, to a server on another host.
import assert from "node:assert/strict";
import {
  allowOnlyTcp,
  anotherHost,
  blockUdp,
  defer,
  FIRST,
  shell,
  testInNamespace,
} from "./support/index.mjs";
import { inspect } from "./support/page.mjs";
import { coturn, details, drives, remoteScene } from "./support/routes.mjs";

const SECRET = "a-secret-shared-with-coturn";

const remoteAddress = ({ page }) =>
  page.evaluate(async () => {
    const stats = await testPeers.at(-1).getStats();
    const transport = [...stats.values()].find(({ type }) => type === "transport");
    return stats.get(stats.get(transport.selectedCandidatePairId).remoteCandidateId).address;
  });

testInNamespace(import.meta, "video and input find a way to the default port", async (t) => {
  const { address, prefix } = await anotherHost(t);
  shell("ip address add 2001:db8::2/64 dev far nodad", prefix);
  const outside = "198.51.100.2";
  const settings = { public_url: `http://${address}:7420`, public_addresses: outside };
  const { open } = await remoteScene(t, { listen: "[::]:7420", prefix, settings });

  await t.test("with UDP blocked, over TCP", async (t) => {
    allowOnlyTcp(t, 7420);
    const viewer = await open(t);
    await drives(viewer);
    await details(viewer, "Direct, over TCP");
  });

  await t.test("through a 1:1 NAT, at the public address", async (t) => {
    shell(`nft add table ip nat
      nft add chain ip nat out '{ type nat hook output priority -100; }'
      nft add rule ip nat out ip daddr ${outside} dnat to ${address}
      nft add chain ip nat private '{ type filter hook output priority -150; }'
      nft add rule ip nat private ip daddr ${address} drop
      ip route add ${outside} via ${address}`);
    defer(t, () => shell("nft delete table ip nat"));
    const viewer = await open(t, `http://${outside}:7420`);
    await viewer.shows(FIRST);
    await details(viewer, "Direct, over UDP");
    assert.equal(await remoteAddress(viewer), outside);
  });

  await t.test("with IPv4 blocked, over IPv6", async (t) => {
    blockUdp("iifname lan meta nfproto ipv4");
    shell(`ip address add 2001:db8::1/64 dev lan nodad
      ip -6 route add default via 2001:db8::ffff`);
    const viewer = await open(t, "http://[2001:db8::2]:7420");
    await viewer.shows(FIRST);
    const panel = await details(viewer, "Direct, over UDP");
    assert.equal(await remoteAddress(viewer), "2001:db8::2");
    for (const figure of [/^(Under )?\d+ ms$/, /^[\d.]+%$/, /^[\d.]+ [kM]bit\/s$/]) {
      await panel.getByText(figure).waitFor();
    }
    await inspect(viewer.page, "connection");
  });
});

testInNamespace(import.meta, "a TURN server is used only when it is needed", async (t) => {
  const host = await anotherHost(t);
  const turn_urls = [`turn:${host.address}:3478?transport=tcp`];
  const settings = { media_listen: "0.0.0.0:7421", turn_urls, turn_secret: SECRET };
  const [{ desk, open }] = await Promise.all([
    remoteScene(t, { prefix: host.prefix, settings }),
    coturn(t, host, SECRET),
  ]);

  const direct = await open(t);
  await details(direct, "Direct, over UDP");
  await direct.page.close();
  allowOnlyTcp(t, 7420, 3478);
  const relayed = await open(t);
  await drives(relayed);
  await details(relayed, "Relayed by TURN");

  const session = await desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
  const [expiry, id] = session.ice_servers[0].username.split(":");
  assert.equal(id, session.id);
  assert.equal(Math.round((expiry * 1000 - Date.now()) / 3_600_000), 4);
  assert.ok(!(JSON.stringify(session) + desk.process.stderr).includes(SECRET));
  assert.doesNotMatch(desk.process.stderr, /WARN.*SRTCP/, "a choice of routes is no cause to warn");
});
