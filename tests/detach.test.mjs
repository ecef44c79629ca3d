// A server in the background.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { browserProcesses, defer, launch, temporaryFolder, until } from "./support/index.mjs";

test("up --detach returns once it is ready, status finds it, and down stops it alone", async (t) => {
  const data = join(await temporaryFolder(t), "data");
  const run = async (command, settings) => {
    const process = launch(t, [...command.split(" "), "--data", data], { settings });
    return { ...(await process.exit()), out: process.stdout, error: process.stderr };
  };
  const status = async () => {
    const { code, out } = await run("status --json");
    return { code, ...JSON.parse(out) };
  };
  defer(t, () => run("down"));
  assert.deepEqual(await status(), { code: 3, running: false, ready: false });
  assert.equal((await run("down")).code, 0);

  const started = await run("up --detach --json --listen 127.0.0.1:0");
  assert.equal(started.code, 0, started.error);
  const { url, token } = JSON.parse(started.out);
  const headers = { authorization: `Bearer ${token}` };
  assert.equal(
    (await (await fetch(`${url}/api/v1/nodes`, { headers })).json()).items[0].online,
    true,
  );
  const { pid, ...found } = await status();
  assert.deepEqual(found, { code: 0, running: true, ready: true, cause: null, url: `${url}/` });
  const session = (await readFile(`/proc/${pid}/stat`, "utf8")).split(" ")[5];
  assert.equal(Number(session), pid, "it has left the terminal's session");
  assert.match((await run("up --detach")).error, new RegExp(`already in use .*process ${pid}`));

  // As when the server is in a container, and its number means another process here.
  const bystander = spawn("sleep", ["600"]);
  defer(t, () => bystander.kill());
  const lock = join(data, "lock");
  await writeFile(lock, String(bystander.pid));
  const refused = await run("down");
  await writeFile(lock, String(pid));
  assert.equal(refused.code, 1);
  assert.match(refused.error, /nothing was stopped/);

  await until("the browser", () => browserProcesses({ data }).length > 0);
  assert.deepEqual(JSON.parse((await run("down --json")).out), { stopped: true, pid });
  await assert.rejects(fetch(url));
  await until("the browser to end", () => browserProcesses({ data }).length === 0);
  const log = await readFile(join(data, "deskside.log"), "utf8");
  assert.ok(log.includes("stopping") && !log.includes(token), log);

  // As after a crash, once the number has been given to another process.
  await writeFile(lock, String(bystander.pid));
  assert.match((await run("down")).out, /No server is running/);
  assert.deepEqual([bystander.exitCode, bystander.signalCode], [null, null]);

  const failed = await run("serve --detach", { tls_certificate: "absent", tls_key: "absent" });
  assert.equal(failed.code, 1);
  assert.match(failed.error, /cannot read `tls_certificate`/);
  assert.match(
    (await run("serve -d --listen 127.0.0.1:0")).out,
    /To stop it: deskside down --data/,
  );
});
