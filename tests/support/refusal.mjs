import assert from "node:assert/strict";

/** Calls a route under /api/v1 that must fail with `code`, and returns the problem's detail. */
export async function refusal(desk, code, path, init) {
  const response = await desk.fetch(`/api/v1/${path}`, init);
  const body = await response.text();
  assert.ok(!response.ok, `${path} answered ${response.status}`);
  const problem = JSON.parse(body);
  assert.equal(problem.code, code, `${path}: ${body}`);
  return problem.detail;
}
