import assert from "node:assert/strict";

/** The ref of the element with this accessible name, in a snapshot. */
export function refOf(snapshot, name) {
  const line = snapshot.split("\n").find((it) => it.includes(`"${name}"`) && it.includes("[ref="));
  assert.ok(line, `no ${name} in:\n${snapshot}`);
  return line.match(/\[ref=(\w+)\]/)[1];
}

/** Does `work` within a Run that succeeds, and gives the Run's id. */
export async function inRun(desk, work, agent = desk.agent) {
  const { token } = agent;
  const json = { task: { title: "File the invoice" } };
  const { id } = await desk.api(`agents/${agent.id}/runs`, { token, json });
  await work(id);
  await desk.api(`runs/${id}`, { token, method: "PATCH", json: { state: "succeeded" } });
  return id;
}

/** The bytes of a row's `before` or `after` frame. */
export async function frameOf(desk, { agent_id, seq }, moment) {
  const response = await desk.fetch(`/api/v1/agents/${agent_id}/journal/${seq}/${moment}`);
  assert.equal(response.status, 200);
  return Buffer.from(await response.arrayBuffer());
}
