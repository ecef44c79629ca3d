import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { test } from "node:test";
import { addPerson } from "./support/fleet.mjs";
import { defer, launch, scoped, until, up } from "./support/index.mjs";

const deskside = (args, env) =>
  scoped(async (scope) => {
    const run = launch(scope, args, { env });
    return { ...(await run.exit()), stdout: run.stdout, stderr: run.stderr };
  });

async function text(args, env) {
  const { code, stdout, stderr } = await deskside(args, env);
  assert.equal(code, 0, stderr);
  return stdout;
}

async function refused(args, code, detail, env) {
  const run = await deskside([...args, "--json"], env);
  assert.equal(run.code, 1, run.stderr);
  assert.equal(JSON.parse(run.stdout).code, code);
  assert.match(run.stderr, detail);
}

/** A server that is not Deskside, and the requests that it has had. */
async function stranger(scope, port, answer) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    answer(response);
  }).listen(port, "127.0.0.1");
  await once(server, "listening");
  defer(scope, () => server.close());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

test("the command line runs a fleet", async (t) => {
  const desk = await up(t, { settings: { node_name: "Studio", agent_name: "Scout" } });
  const local = (...args) => [...args, "--data", desk.data];
  const json = async (...args) => JSON.parse(await text(local(...args, "--json")));

  await t.test("agents are added, changed and put away, by name or id", async () => {
    const added = await json("agents", "add", "Bücher/../日本", "--node", "studio");
    assert.equal(added.node_id, desk.node.id);
    const control = (token) => desk.fetch(`/api/v1/agents/${added.id}/control`, { token });
    assert.equal((await control(added.token)).status, 200);

    assert.equal((await json("agents", "rename", "BÜCHER/../日本", "Books")).name, "Books");
    assert.equal((await json("agents", "pause", added.id)).paused, true);
    const list = await text(local("agents", "list"));
    assert.match(list, /^ID +NAME +STATE +NODE +WATCHING +TASK\n/);
    assert.match(list, new RegExp(`${added.id} +Books +paused +Studio +- +-\n`));
    assert.equal((await json("agents", "resume", "Books")).paused, false);
    assert.equal((await json("agents", "unpin", "Books")).node_id, null);
    assert.equal((await json("agents", "pin", "Books", "Studio")).node_id, desk.node.id);
    for (const [verb, state] of Object.entries({ wake: "running", sleep: "asleep" })) {
      await json("agents", verb, "Books");
      await until(
        state,
        async () => (await json("agents", "show", "Books")).browser_state === state,
      );
    }

    const [, token] = (await text(local("agents", "rotate", "Books"))).match(/^Token +(\S+)$/m);
    assert.equal((await control(added.token)).status, 401);
    assert.equal((await control(token)).status, 200);

    const names = async (...flags) =>
      (await json("agents", "list", ...flags)).items.map(({ name }) => name);
    await json("agents", "archive", "Books");
    assert.deepEqual([await names(), await names("--archived")], [["Scout"], ["Books"]]);
    await json("agents", "restore", "Books");
    assert.deepEqual(await names(), ["Books", "Scout"]);
  });

  await t.test("nodes are enrolled, governed and removed", async () => {
    const enrol = async (...args) => {
      const [, code] = (await text(local("nodes", "add", ...args))).match(/node enrol \S+ (\S+)/);
      return desk.api("node/enrol", { token: null, json: { code, name: "host" } });
    };
    const { node_id } = await enrol("Spare");
    assert.match(await text(local("nodes", "list")), /Spare +active +offline +offline/);
    const states = { pause: "paused", drain: "draining", disable: "disabled", resume: "active" };
    for (const [verb, state] of Object.entries(states)) {
      assert.equal((await json("nodes", verb, "Spare")).state, state);
    }
    const opened = await json("nodes", "allow", "Spare", "--watch", "members");
    assert.deepEqual([opened.watch_policy, opened.control_policy], ["members", "owner"]);
    const narrowed = ["nodes", "allow", "Spare", "--watch", "owner", "--control", "admins"];
    assert.match(await text(local(...narrowed)), /^May watch +admins$/m);
    const { change } = (await desk.api("audit?kind=node.changed")).items[0];
    assert.deepEqual([change.watch_policy, change.control_policy], ["owner", "admins"]);
    await json("nodes", "revoke", "Spare");
    assert.match(await text(local("nodes", "list")), /Spare +revoked/);
    await json("fleet", "stop", "A drill");
    assert.match(await text(local("nodes", "list")), /stopped the fleet at .*: A drill/);
    await json("fleet", "resume");
    await refused(local("nodes", "rename", "Spare", "\u200b \u200b"), "bad-request", /empty/);
    assert.equal((await json("nodes", "show", "Spare")).enrolled, false);
    assert.equal((await enrol("--again", "Spare")).node_id, node_id);

    await json("nodes", "rename", "Spare", "STUDIO");
    await refused(local("nodes", "remove", "studio"), "bad-request", new RegExp(node_id));
    await json("nodes", "remove", "STUDIO");
    const { items } = await json("nodes", "list");
    assert.deepEqual(
      items.map(({ id }) => id),
      [desk.node.id],
    );
  });

  await t.test("sessions are listed and closed, and the stop switch ends them", async () => {
    const open = () => desk.api(`agents/${desk.agent.id}/sessions`, { json: {} });
    const first = await open();
    assert.match(await text(local("sessions", "list", "--open")), /Owner +Scout +Studio +screen/);
    assert.equal((await json("sessions", "close", first.id)).close_reason, "closed-by-user");
    assert.deepEqual(await json("sessions", "list", "--open"), { items: [] });

    const second = await open();
    const stopped = await text(local("fleet", "stop", "Rotating", "keys"));
    assert.match(stopped, /^Owner stopped the fleet at \S+: Rotating keys\n/);
    assert.equal((await json("fleet", "status")).stop.reason, "Rotating keys");
    const { items } = await json("sessions", "list", "--limit", "1");
    assert.deepEqual(items, [await json("sessions", "show", second.id)]);
    assert.equal(items[0].close_reason, "stopped");
    assert.equal(await text(local("fleet", "resume")), "The fleet is running.\n");
  });

  await t.test("an address and a token act as that person, and mistakes are named", async (t) => {
    const { token } = await addPerson(desk, "Support", "member");
    const env = { DESKSIDE_URL: desk.url, DESKSIDE_TOKEN: token };
    assert.match(await text(["agents", "list"], env), /Scout/);
    await refused(["fleet", "stop", "No"], "forbidden", /admin/, env);
    await refused(["agents", "show", "Nobody"], "not-found", /no agent is called "Nobody"/, env);
    await refused(local("fleet", "status"), "bad-request", /Leave one out/, env);

    const status = (...flags) => ["fleet", "status", ...flags];
    await refused(status("--url", desk.url), "unauthenticated", /needs a token/);
    await refused(status("--token", "wrong"), "unauthenticated", /wrong or revoked/, env);
    await refused(status("--url", "localhost:1"), "bad-request", /must look like/, env);
    const other = await stranger(t, 0, (response) =>
      response.writeHead(302, { location: "/elsewhere" }).end(),
    );
    await refused(status("--url", other.url), "unreachable", /302 Found, and not as Deskside/, env);
    assert.deepEqual(other.requests, ["/api/v1/fleet"]);
    assert.ok(!(await text(["fleet", "--help"], env)).includes(token));
    assert.equal((await deskside(local("nodes", "allow", "Studio"))).code, 2);
  });

  await t.test("a stopped server's token is not sent to whoever has its port now", async (t) => {
    await desk.process.stop();
    const other = await stranger(t, Number(new URL(desk.url).port), (response) => response.end());
    await refused(local("agents", "list"), "unreachable", /no server is running on/);
    assert.deepEqual(other.requests, []);
  });
});

test("Bash completes every verb, and the manual lists each", async () => {
  const script = await text(["completions", "bash"]);
  const complete = (...words) => {
    const call = `COMP_WORDS=(deskside "$@"); COMP_CWORD=$#
      _deskside deskside "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"; echo "\${COMPREPLY[@]}"`;
    const input = `${script}\n${call}`;
    return execFileSync("bash", ["-s", "--", ...words], { input, encoding: "utf8" })
      .trim()
      .split(" ");
  };
  assert.deepEqual(complete("ses"), ["sessions"]);
  assert.deepEqual(complete("nodes", "allow", "Studio", "--watch", "m"), ["members"]);

  const manual = await readFile(new URL("../docs/cli.md", import.meta.url), "utf8");
  for (const noun of ["agents", "nodes", "sessions", "fleet"]) {
    const verbs = complete(noun, "").filter((word) => !/^(-|help$)/.test(word));
    assert.ok(verbs.length >= 3, verbs.join());
    for (const verb of verbs) assert.ok(manual.includes(`\`${noun} ${verb}`), `${noun} ${verb}`);
  }
});
