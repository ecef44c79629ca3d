// The files in deploy/ and the packages, as far as they can be tried with no container engine.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { BINARY, temporaryFolder, up } from "./support/index.mjs";
import { condaProgram } from "./support/programs.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (...path) => readFileSync(join(root, ...path), "utf8");
const within = (folder) => readdirSync(join(root, folder)).map((name) => join(folder, name));
const run = (program, args, options) =>
  execFileSync(program, args, { cwd: root, encoding: "utf8", stdio: "pipe", ...options });
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** Fails unless these variables, and this file if there is one, are settings with no warning. */
function assertLoads(env, data, ...flags) {
  const args = ["status", "--data", data, ...flags];
  const { status, stderr } = spawnSync(BINARY, args, { env, encoding: "utf8" });
  assert.deepEqual([status, stderr], [3, ""]);
}

test("every setting and command that a deployment names exists", async (t) => {
  const folder = await temporaryFolder(t);
  const files = ["deploy/Dockerfile", "deploy/compose.yaml", "docs/production.md"];
  files.push(...within("deploy/kubernetes"), ...within("deploy/systemd"));
  const text = files.map((file) => read(file)).join("\n");
  const known = all(read("docs/settings.md"), /^\| `(\w+)`/gm);
  const named = all(text, /DESKSIDE_(\w+)/g).map((name) => name.toLowerCase());
  assert.ok(named.length > 10);
  assert.deepEqual(
    named.filter((name) => !known.includes(name)),
    [],
  );
  const values = text.matchAll(/^(?: +|ENV )(DESKSIDE_\w+)(?:: |=)([^$\s]+)$/gm);
  const secrets = { DESKSIDE_S3_ACCESS_KEY_ID: "id", DESKSIDE_S3_SECRET_ACCESS_KEY: "secret" };
  assertLoads({ ...Object.fromEntries([...values].map((it) => it.slice(1))), ...secrets }, folder);

  const samples = within("deploy/systemd").filter((file) => file.endsWith(".toml"));
  const examples = all(read("docs/production.md"), /```toml\n([^`]+)```/g);
  for (const toml of [
    ...samples.map((file) => read(file).replace(/^#(?=\w)/gm, "")),
    ...examples,
  ]) {
    writeFileSync(join(folder, "settings.toml"), toml);
    assertLoads({}, folder, "--config", join(folder, "settings.toml"));
  }

  const commands = all(text, /(?:ExecStart=\S+ |CMD \[(?:"deskside", )?|args: \[)([^\]\n]+)/g);
  assert.equal(commands.length, 7);
  for (const command of commands) run(BINARY, [...command.match(/[^\s",]+/g), "--help"]);
});

test("Compose reads its file, whose folders and settings are there", async (t) => {
  const env = { POSTGRES_PASSWORD: "a", METRICS_TOKEN: "b".repeat(32), GRAFANA_PASSWORD: "c" };
  const args = "-f deploy/compose.yaml --env-file /dev/null config --format json".split(" ");
  const compose = condaProgram("docker-compose", "docker-compose");
  const { services } = JSON.parse(run(compose, args, { env: { ...env, PATH: process.env.PATH } }));
  const { environment, build } = services.deskside;
  assertLoads(environment, await temporaryFolder(t));
  assert.match(read(build.dockerfile), new RegExp(` AS ${build.target}\n`));
  const mounts = Object.values(services).flatMap(({ volumes }) => volumes);
  for (const { source } of mounts.filter(({ type }) => type === "bind")) {
    assert.ok(existsSync(source), source);
  }
  assert.ok(
    read("deploy/prometheus/prometheus.yml").includes(services.prometheus.secrets[0].target),
  );
});

test("the Kubernetes manifests fit their schemas", () => {
  const files = within("deploy/kubernetes");
  const report = run(join(root, ".venv/bin/kubernetes-validate"), ["--strict", ...files]);
  const documents = files.flatMap((file) => all(read(file), /^kind: (\w+)/gm));
  assert.equal(all(report, /(passed) for/g).length, documents.length, report);
});

test("the archive and the Debian package run outside the checkout", async (t) => {
  const out = await temporaryFolder(t);
  const made = run("scripts/package", ["--uncompressed", BINARY, out]);
  const [archive, deb] = made.trim().split("\n");
  run("sha256sum", ["--check", "SHA256SUMS"], { cwd: out });
  const installed = join(out, "installed");
  run("tar", ["-xf", archive, "-C", out]);
  run("dpkg-deb", ["--extract", deb, installed]);

  const unpacked = archive.replace(/\.tar$/, "");
  for (const binary of [join(unpacked, "deskside"), join(installed, "usr/bin/deskside")]) {
    const desk = await up(t, { binary, prefix: ["env", "-C", "/"] });
    assert.match(await (await desk.fetch("/")).text(), /<script/);
    assert.equal((await desk.api("nodes")).items[0].online, true);
    assert.equal((await desk.process.stop()).code, 0);
  }
  assert.ok(existsSync(join(unpacked, "deploy/systemd/deskside.service")));
  assert.match(run("dpkg-deb", ["--field", deb, "Depends"]), /^libc6 \(>= /);
  assert.equal(statSync(join(installed, "etc/deskside/server.toml")).mode & 0o777, 0o640);

  run("systemd-sysusers", ["--root", installed, "--dry-run", "deskside.conf"]);
  const units = ["deskside.service", "deskside-node.service"].map((name) => {
    const unit = readFileSync(join(installed, "lib/systemd/system", name), "utf8");
    assert.ok(existsSync(installed + unit.match(/--config (\S+)/)[1]));
    writeFileSync(join(out, name), unit.replace("ExecStart=", `ExecStart=${installed}`));
    return join(out, name);
  });
  const verified = spawnSync("systemd-analyze", ["verify", ...units], { encoding: "utf8" });
  assert.equal(verified.status, 0, verified.stderr);
  assert.doesNotMatch(verified.stderr, /deskside/);
});
