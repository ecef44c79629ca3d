// The server's own TLS.
import assert from "node:assert/strict";
import { copyFile, readdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { enrolNode, serve } from "./support/fleet.mjs";
import { launch, temporaryFolder, until } from "./support/index.mjs";
import { freePort } from "./support/ports.mjs";
import { ask, authority, pebble, STRANGER } from "./support/tls.mjs";

test("a certificate in files is served", async (t) => {
  const { ca, file, issue } = await authority(t);
  const settings = issue("first");
  const desk = await serve(t, { settings });
  const plain = desk.url.replace("https", "http");
  const headers = { authorization: `Bearer ${desk.token}` };
  const api = async (path, { json } = {}) =>
    JSON.parse((await ask(`${desk.url}/api/v1/${path}`, { ca, headers, json })).body);
  const shown = async () => (await ask(`${desk.url}/healthz`, { ca })).certificate.subject.CN;

  await t.test("with secure cookies, and its end as a metric", async () => {
    const answer = await ask(desk.login_url, { ca });
    assert.match(answer.headers["set-cookie"][0], /SameSite=Lax; Secure$/);
    const end = Date.parse(answer.certificate.valid_to) / 1000;
    const { body } = await ask(`${plain}/metrics`, { headers, localAddress: STRANGER });
    assert.ok(body.includes(`\ndeskside_tls_expiry_timestamp_seconds ${end}\n`));
  });

  await t.test("and plain HTTP is only for this machine and for probes", async () => {
    const from = { localAddress: STRANGER };
    const page = await ask(`${plain}/runs?a=b`, from);
    assert.deepEqual([page.status, page.headers.location], [307, `${desk.url}/runs?a=b`]);
    const claim = { ...headers, "x-forwarded-proto": "https" };
    const call = await ask(`${plain}/api/v1/me`, { ...from, headers: claim });
    assert.equal(call.status, 400);
    assert.match(call.body, /only HTTPS/);
    assert.equal((await ask(`${plain}/readyz`, from)).status, 200);
    assert.equal((await launch(t, ["nodes", "list", "--data", desk.data]).exit()).code, 0);
  });

  await t.test("to a node and a command line that trust its authority", async (t) => {
    const list = ["nodes", "list", "--url", desk.url, "--token", desk.token];
    const enrol = ["node", "enrol", desk.url, "CODE", "--data", await temporaryFolder(t)];
    for (const doubting of [launch(t, list), launch(t, enrol)]) {
      assert.equal((await doubting.exit()).code, 1);
      assert.match(doubting.stderr, /SSL_CERT_FILE/);
    }
    const env = { SSL_CERT_FILE: file };
    await enrolNode(t, { ...desk, api }, { name: "trusting", env });
    const trusting = launch(t, list, { env });
    await trusting.exit();
    assert.match(trusting.stdout, /trusting/);
  });

  await t.test("and replaced once both files are, with no restart", async () => {
    const next = issue("second");
    await copyFile(next.tls_certificate, settings.tls_certificate);
    await until("the complaint", () => desk.process.stderr.includes("key does not belong"));
    assert.equal(await shown(), "first");
    await copyFile(next.tls_key, settings.tls_key);
    await until("the new certificate", async () => (await shown()) === "second");
  });

  await t.test("but settings that cannot work stop the start, and doctor", async (t) => {
    const folder = await temporaryFolder(t);
    const [damaged, data] = [join(folder, "damaged"), join(folder, "data")];
    await writeFile(damaged, "-----BEGIN PRIVATE KEY-----\nhunter2");
    const acme_directory = "https://127.0.0.1:1/dir";
    for (const [given, code, says, command = "serve"] of [
      [{ ...settings, tls_key: damaged }, 1, /the key is not a PEM/],
      [{ ...settings, tls_certificate: settings.tls_key }, 1, /no `BEGIN CERTIFICATE`/],
      [{ ...settings, tls_key: `${damaged}-not` }, 1, /cannot read `tls_key`/],
      [{ tls_key: damaged }, 2, /go together/],
      [{ ...settings, acme_directory }, 2, /only one/],
      [{ acme_directory }, 2, /needs a `public_url`/],
      [{ ...settings, public_url: "http://desk.test" }, 2, /must start with https/],
      [{ trusted_proxies: "10.0.0.0/8, 0.0.0.0/0" }, 2, /entry 2/],
      [{ ...settings, tls_key: damaged, browser: "none" }, 1, /FAIL +tls/, "doctor"],
    ]) {
      const flags = ["--data", data, "--listen", "127.0.0.1:0"];
      const run = launch(t, [command, ...flags], { settings: given });
      assert.equal((await run.exit()).code, code, run.stderr);
      assert.match(run.stderr + run.stdout, says);
      assert.doesNotMatch(run.stderr + run.stdout, /hunter2/);
    }
  });
});

test("an ACME authority gives a certificate, which is renewed and kept", async (t) => {
  const port = await freePort();
  const { directory, env, root } = await pebble(t, port, 6);
  const settings = {
    acme_directory: directory,
    acme_email: "operator@example.com",
    public_url: "https://desk.test",
  };
  const options = { listen: `127.0.0.1:${port}`, settings, env };
  const desk = await serve(t, options);
  const health = (more) =>
    ask(`https://127.0.0.1:${port}/healthz`, { ca: root, servername: "desk.test", ...more });
  const first = await until("a certificate", health);
  assert.match(first.headers["strict-transport-security"], /^max-age=\d+$/);
  const serial = (answer) => answer.certificate.serialNumber;
  await until("another", async () => serial(await health()) !== serial(first));
  await desk.process.stop();
  const [folder] = await readdir(join(desk.data, "acme"));
  for (const name of ["account.json", "desk.test.pem"]) {
    assert.equal((await stat(join(desk.data, "acme", folder, name))).mode & 0o77, 0);
  }

  // Without `env` it cannot trust the authority, so it has only what it kept.
  const again = await serve(t, { ...options, env: {}, data: desk.data });
  assert.notEqual(serial(await health({ rejectUnauthorized: false })), serial(first));
  await again.process.stop();

  const elsewhere = await serve(t, { settings, env });
  await until("the authority's reason", () =>
    /no certificate for desk\.test .*Failed to connect.* port 443/.test(elsewhere.process.stderr),
  );
});
