import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort } from "./ports.mjs";
import { defer, temporaryFolder } from "./scope.mjs";

export const SHIPPED = fileURLToPath(new URL("../../deploy/prometheus/", import.meta.url));

/** Prometheus on the shipped configuration, changed to scrape `targets` twice a second. */
export async function prometheus(scope, targets, token) {
  const [folder, port] = [await temporaryFolder(scope), await freePort()];
  const config = (await readFile(join(SHIPPED, "prometheus.yml"), "utf8"))
    .replace(/dns_sd_configs:.*/s, `static_configs: [${JSON.stringify({ targets })}]`)
    .replace("/run/secrets/", "")
    .replace("rules.yml", join(SHIPPED, "rules.yml"))
    .replaceAll("15s", "500ms");
  await writeFile(join(folder, "prometheus.yml"), config);
  await writeFile(join(folder, "metrics_token"), `${token}\n`);
  const flags = [
    `--config.file=${folder}/prometheus.yml`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=127.0.0.1:${port}`,
    "--log.level=error",
  ];
  const child = spawn("prometheus", flags, { stdio: ["ignore", "ignore", "inherit"] });
  await once(child, "spawn");
  const closed = once(child, "close");
  defer(scope, () => child.kill("SIGKILL") && closed);

  async function api(path, query = {}) {
    const url = `http://127.0.0.1:${port}/api/v1/${path}?${new URLSearchParams(query)}`;
    const { status, data, error } = await (await fetch(url)).json();
    assert.equal(status, "success", error);
    return data;
  }
  return {
    api,
    /** The query's values now. What a panel could not draw, such as 0/0, is left out. */
    async values(query) {
      const { result } = await api("query", { query });
      return result.map(({ value }) => Number(value[1])).filter(Number.isFinite);
    },
  };
}
