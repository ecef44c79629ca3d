import { spawn } from "node:child_process";
import { once } from "node:events";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort } from "./ports.mjs";
import { condaProgram } from "./programs.mjs";
import { defer, temporaryFolder } from "./scope.mjs";
import { until } from "./wait.mjs";

const BUCKET = "deskside";
const PARTS = ["master", "volume", "filer", "s3"];
const KEY = { accessKey: "test-access-key", secretKey: "test-secret-key" };

/** A SeaweedFS of the test's own on loopback, with one bucket. */
export async function seaweed(scope) {
  const folder = await temporaryFolder(scope);
  const identities = [{ name: "test", credentials: [KEY], actions: ["Read", "Write", "List"] }];
  await writeFile(join(folder, "s3.json"), JSON.stringify({ identities }));
  const ports = {};
  for (const part of PARTS) {
    for (const name of [`${part}.port`, `${part}.port.grpc`]) {
      do ports[name] = await freePort();
      while (new Set(Object.values(ports)).size < Object.keys(ports).length);
    }
  }
  const flags = {
    ...ports,
    dir: folder,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    "master.telemetry": false,
    "master.peers": "none",
    "master.volumeSizeLimitMB": 1024,
    "volume.max": 32,
    "volume.minFreeSpace": "10MiB",
    "filer.localSocket": join(folder, "filer.sock"),
    s3: true,
    "s3.config": join(folder, "s3.json"),
    "s3.localSocket": join(folder, "s3.sock"),
    "s3.port.iceberg": 0,
  };
  const args = ["server", ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)];
  const endpoint = `http://127.0.0.1:${ports["s3.port"]}`;
  const filer = (path, init) =>
    fetch(`http://127.0.0.1:${ports["filer.port"]}/buckets/${BUCKET}/${path}`, init);

  const store = {
    /** What makes Deskside use it. Add a `/prefix` to `s3_bucket` for a second installation. */
    settings: {
      s3_endpoint: endpoint,
      s3_bucket: BUCKET,
      s3_access_key_id: KEY.accessKey,
      s3_secret_access_key: KEY.secretKey,
    },
    /** The keys under `prefix`, which is empty or ends in `/`. */
    async keys(prefix = "") {
      const listing = await filer(`${prefix}?limit=10000`, {
        headers: { accept: "application/json" },
      });
      const entries = listing.ok ? ((await listing.json()).Entries ?? []) : [];
      const found = entries.map(({ FullPath, Mode }) => {
        const key = FullPath.slice(`/buckets/${BUCKET}/`.length);
        return Mode >= 2 ** 31 ? store.keys(`${key}/`) : [key];
      });
      return (await Promise.all(found)).flat();
    },
  };
  // It makes seven volumes for a bucket unless told.
  const env = { PATH: process.env.PATH, HOME: folder, WEED_MASTER_VOLUME_GROWTH_COPY_1: "1" };
  const options = { cwd: folder, env, stdio: "ignore" };
  const child = spawn(condaProgram("seaweedfs", "weed"), args, options);
  await once(child, "spawn");
  const exited = once(child, "exit");
  defer(scope, async () => {
    child.kill("SIGKILL");
    await exited;
    for (const part of PARTS) {
      await rm(`/tmp/seaweedfs-${part}-grpc-${ports[`${part}.port.grpc`]}.sock`, { force: true });
    }
  });
  // The first write makes the bucket, and shows that there is a volume to write to.
  await until("SeaweedFS to take a write", async () => {
    const written = await filer("ready", { method: "PUT", body: "ready".repeat(1000) });
    return written.ok && (await fetch(`${endpoint}/healthz`)).ok;
  });
  await filer("ready", { method: "DELETE" });
  return store;
}
