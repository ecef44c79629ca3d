import assert from "node:assert/strict";
import { test } from "node:test";
import { addAgent, addPerson } from "./support/fleet.mjs";
import { launch, up } from "./support/index.mjs";
import { drafted, leaveSteps, THUMBNAIL } from "./support/lessons.mjs";

test("a take-over's steps become a Skill that agents and the command line can read", async (t) => {
  const desk = await up(t);
  const { id, decision_id } = await drafted(desk, await leaveSteps(desk));
  const { subject } = await desk.api(`decisions/${decision_id}/approve`, { json: {} });
  const skill = `skills/${subject.adopted.skill_id}`;
  const exported = await (await desk.fetch(`/api/v1/${skill}/SKILL.md`)).text();

  await t.test("only those who may watch the node see the demonstration", async () => {
    const thumbnail = await desk.fetch(`/api/v1/demonstrations/${id}/thumbnails/0`);
    assert.deepEqual(Buffer.from(await thumbnail.arrayBuffer()), THUMBNAIL);
    const admin = await addPerson(desk, "Admin", "admin");
    const member = await addPerson(desk, "Member");
    const seen = async (person) => (await person.desk.api("demonstrations")).items.length;
    for (const [watch_policy, ...counts] of [
      ["owner", 0, 0],
      ["admins", 1, 0],
      ["members", 1, 1],
    ]) {
      await desk.api(`nodes/${desk.node.id}`, { method: "PATCH", json: { watch_policy } });
      assert.deepEqual([await seen(admin), await seen(member)], counts, watch_policy);
    }
  });

  await t.test("another agent has the Skill only while it is shared", async () => {
    const other = await addAgent(desk, { name: "Other" });
    const { token } = other;
    for (const shared of [true, false]) {
      await desk.api(skill, { method: "PATCH", json: { shared } });
      const { items } = await desk.api(`agents/${other.id}/skills`, { token });
      assert.equal(items.length, Number(shared));
      const answer = await desk.fetch(`/api/v1/${skill}/SKILL.md`, { token });
      assert.equal(answer.status, shared ? 200 : 403);
    }
  });

  await t.test("deskside skills lists and exports it", async (t) => {
    const skills = async (...args) => {
      const run = launch(t, ["skills", ...args, "--data", desk.data]);
      return { ...(await run.exit()), stdout: run.stdout, stderr: run.stderr };
    };
    const list = await skills("list", desk.agent.id);
    assert.match(list.stdout, /^file-an-invoice +File an invoice /m);
    assert.match(exported, /^---\nname: file-an-invoice\n/);
    assert.equal((await skills("export", desk.agent.id, "file-an-invoice")).stdout, exported);
    const unknown = await skills("export", desk.agent.id, "nothing");
    assert.equal(unknown.code, 1);
    assert.match(unknown.stderr, /no Skill is called "nothing"/);
  });
});
