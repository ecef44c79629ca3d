import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { freePort } from "./ports.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

/** An address of this machine that the server takes for another's. */
export const STRANGER = "127.0.0.2";

/** A private authority. `issue` gives the settings for a new certificate of `address`. */
export async function authority(scope) {
  const folder = await temporaryFolder(scope);
  const make = (name, flags) => {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30";
    const all = `${request} -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${flags}`;
    execFileSync("openssl", all.trim().split(/\s+/), { cwd: folder, stdio: "pipe" });
    return { tls_certificate: join(folder, `${name}.pem`), tls_key: join(folder, `${name}.key`) };
  };
  const file = make("authority", "").tls_certificate;
  const signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE";
  return {
    file,
    ca: readFileSync(file),
    issue: (name, address = "127.0.0.1") =>
      make(name, `${signed} -addext subjectAltName=IP:${address}`),
  };
}

/** One request on a connection of its own. `options` go to `http.request`; `json` is a body. */
export async function ask(url, { json, headers, ...options } = {}) {
  const request = (url.startsWith("https") ? https : http).request(url, {
    agent: false,
    method: json ? "POST" : "GET",
    headers: { ...(json && { "content-type": "application/json" }), ...headers },
    ...options,
  });
  const [response] = await once(request.end(json && JSON.stringify(json)), "response");
  const certificate = response.socket.getPeerCertificate?.();
  const { statusCode: status } = response;
  return { status, headers: response.headers, certificate, body: await text(response) };
}

/**
 * Runs Pebble, an ACME authority for tests, with a DNS server for which every name is 127.0.0.1. It
 * checks challenges at `tlsPort`, and its certificates last for `seconds`.
 */
export async function pebble(scope, tlsPort, seconds) {
  const [own, folder] = [await authority(scope), await temporaryFolder(scope)];
  const at = async () => `127.0.0.1:${await freePort()}`;
  const [acme, management, dns] = [await at(), await at(), await at()];
  const { tls_certificate: certificate, tls_key: privateKey } = own.issue("pebble");
  const listen = { listenAddress: acme, managementListenAddress: management, tlsPort };
  const config = { ...listen, certificate, privateKey, certificateValidityPeriod: seconds };
  writeFileSync(join(folder, "config"), JSON.stringify({ pebble: config }));
  const env = { ...process.env, PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0" };
  const start = async (program, flags) => {
    const child = spawn(program, flags, { env, stdio: "ignore" });
    await once(child, "spawn");
    defer(scope, () => child.kill());
  };
  const off = ["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="];
  const manager = await at();
  await start("pebble-challtestsrv", [...off, `-dns01=${dns}`, `-management=${manager}`]);
  await start("pebble", ["-config", join(folder, "config"), "-dnsserver", dns]);
  const directory = `https://${acme}/dir`;
  await until("Pebble's DNS", () => ask(`http://${manager}/`));
  await until("Pebble", () => ask(directory, { ca: own.ca }));
  const root = await until("its root", () => ask(`https://${management}/roots/0`, { ca: own.ca }));
  return { directory, env: { SSL_CERT_FILE: own.file }, root: root.body };
}
