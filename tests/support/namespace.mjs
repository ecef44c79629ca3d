import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { defer } from "./scope.mjs";
import { until } from "./wait.mjs";

/** In a range kept for documentation (RFC 5737), and only ever inside the test's namespace. */
export const THIS_HOST = "192.0.2.1";

const INSIDE = "DESKSIDE_TEST_NAMESPACE";
const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };

/** Runs a script that changes the network, here or on the host of `prefix`. */
export function shell(script, prefix = []) {
  assert.ok(process.env[INSIDE], "the network may be changed only inside testInNamespace");
  const [program, ...args] = [...prefix, "sh", "-ec", script];
  execFileSync(program, args, { env });
}

/**
 * Declares a test that runs in a network namespace of its own, which looks like a laptop on a
 * LAN: loopback, one address and a default route. It runs the file again in there, so the file
 * should hold only such tests, and start nothing at its top level.
 */
export function testInNamespace(meta, title, body) {
  if (process.env[INSIDE] === title) {
    test(title, (t) => {
      shell(`ip link set lo up
        ip link add lan type veth peer name far
        ip address add ${THIS_HOST}/24 dev lan
        ip link set lan up
        ip link set far up
        ip route add default via 192.0.2.254`);
      return body(t);
    });
  } else if (!process.env[INSIDE]) {
    test(title, async () => {
      const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
      const node = [process.execPath, "--test-reporter=tap", fileURLToPath(meta.url)];
      const child = spawn("unshare", [...asRoot, "--net", ...node], {
        env: { ...env, [INSIDE]: title, NODE_TEST_CONTEXT: undefined },
        stdio: ["ignore", "pipe", "inherit"],
      });
      const [report, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
      assert.ok(code === 0 && /^# pass [1-9]/m.test(report), report);
    });
  }
}

/** A second host on the namespace's LAN. Give its `prefix` to `up` to run Deskside there. */
export async function anotherHost(scope) {
  const holder = spawn("unshare", ["--net", "sh", "-c", "echo ready; exec cat"]);
  defer(scope, () => holder.kill());
  await once(holder.stdout, "data");
  const address = "192.0.2.2";
  const prefix = ["nsenter", `--net=/proc/${holder.pid}/ns/net`];
  shell(`ip link set far netns ${holder.pid}`);
  shell(
    `ip link set lo up
    ip address add ${address}/24 dev far
    ip link set far up
    ip route add default via 192.0.2.254`,
    prefix,
  );
  return { address, prefix };
}

/** Runs a server on the host of `prefix`, and waits until it listens on the TCP port `port`. */
export async function daemon(scope, prefix, port, command) {
  const child = spawn(prefix[0], [...prefix.slice(1), ...command], { env });
  const closed = once(child, "close");
  defer(scope, () => {
    child.kill("SIGKILL");
    return closed;
  });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (log += data));
  await until(`${command[0]} (see scripts/setup) to listen`, () => {
    assert.equal(child.exitCode, null, log);
    const query = [...prefix.slice(1), "ss", "-Htln", `sport = ${port}`];
    return execFileSync(prefix[0], query, { env }).length > 0;
  });
}

/** Lets nothing reach this host from the LAN but replies from these TCP ports, for `scope`. */
export function allowOnlyTcp(scope, ...ports) {
  shell(`nft add table inet firewall
    nft add chain inet firewall input '{ type filter hook input priority 0; }'
    nft add rule inet firewall input tcp sport '{ ${ports} }' accept
    nft add rule inet firewall input iifname lan drop`);
  defer(scope, () => shell("nft delete table inet firewall"));
}

/** Drops all UDP in the namespace, until the returned function is called. `match` narrows it. */
export function blockUdp(match = "meta l4proto udp") {
  shell(`nft add table inet blocked
    nft add chain inet blocked input '{ type filter hook input priority 0; }'
    nft add rule inet blocked input ${match} drop`);
  return () => shell("nft delete table inet blocked");
}
