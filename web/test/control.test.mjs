import assert from "node:assert/strict";
import { test } from "node:test";
import { controlled, Desk, JOINED, message, OTHER, problem, readings, YOURS } from "./desk.mjs";

const TAKE = { type: "take" };
const GIVE_BACK = { type: "give-back" };
const CHANNEL_UP = { type: "channel-up" };
const FREE = { type: "free" };
const typed = (text) => ({ type: "input", input: { type: "text", text, secret: false } });
const node = (type, fields) => ({ type: "from-node", message: { type, ...fields } });
const notice = (type, fields) => message("notice", { notice: { type, ...fields } });
const refusal = (code) => message("problem", { problem: problem(code) });

/** Each message that the effects send, in a word. */
const sent = (effects) =>
  effects.flatMap(
    ({ message }) => message?.input?.text ?? message?.input?.type ?? message?.type ?? [],
  );

function watching() {
  const desk = Desk.live();
  desk.send(CHANNEL_UP);
  return desk;
}

function inControl() {
  const desk = watching();
  desk.send(TAKE, controlled(YOURS));
  return desk;
}

test("a watcher sends no input, and keys typed while the grant is on its way follow it", () => {
  const desk = watching();
  assert.deepEqual(desk.send(typed("early")), []);
  assert.deepEqual(sent(desk.send(TAKE, TAKE, typed("a"))), ["take-control"]);
  assert.deepEqual(desk.send(controlled(FREE), controlled({ type: "taking" }), typed("b")), []);
  assert.deepEqual(sent(desk.send(controlled(YOURS), typed("c"))), ["sync", "a", "b", "c"]);
});

test("keys typed for a grant that was refused are never sent", () => {
  const desk = watching();
  desk.send(controlled(OTHER), TAKE, typed("a"), refusal("control-held"));
  assert.deepEqual(desk.state.control.card, { type: "held" });
  assert.deepEqual(sent(desk.send(controlled(YOURS))), ["sync"]);
  assert.equal(desk.state.control.card, null);
});

test("a policy that leaves the person out is named, and the server is not asked", () => {
  const desk = watching();
  assert.deepEqual(desk.send(controlled(FREE, { denied_by: "owner" }), TAKE), []);
  assert.equal(desk.state.note.text, "Only the owner of this computer can take control.");
});

test("a take-over that gets no answer can be tried again", () => {
  const desk = watching();
  desk.send(TAKE);
  desk.wait(15);
  assert.match(desk.state.note.text, /did not answer/);
  assert.deepEqual(sent(desk.send(TAKE)), ["take-control"]);
});

test("giving back waits for the node to confirm the last input, and carries the note once", () => {
  const desk = inControl();
  desk.send({ type: "write-note", text: " Signed in. " });
  const [letGo] = desk.send(GIVE_BACK);
  assert.equal(letGo.message.input.type, "let-go");
  const { id } = letGo.message;
  assert.deepEqual(desk.send(typed("late"), GIVE_BACK, node("done", { id: id + 1 })), []);
  assert.deepEqual(desk.send(node("done", { id })), [
    { type: "send", message: { type: "give-back", note: "Signed in." } },
  ]);
  desk.send(controlled(FREE), notice("released", { reason: "given-back", yours: true }));
  assert.equal(desk.state.control.note, "");
  assert.equal(desk.state.control.card, null);
});

test("a silent node holds up a give-back for 300 ms at most", () => {
  const desk = inControl();
  assert.deepEqual(desk.send(GIVE_BACK).at(-1), { type: "alarm", ms: 300 });
  assert.deepEqual(desk.wait(0.25, 0.25), []);
  assert.deepEqual(desk.wait(0.05, 0.05), [{ type: "send", message: { type: "give-back" } }]);
});

test("input waits briefly for a new channel, and the person is told when it is dropped", () => {
  const desk = inControl();
  assert.deepEqual(sent(desk.send({ type: "media-down" }, typed("a"))), []);
  assert.deepEqual(sent(desk.send(CHANNEL_UP)), ["sync", "a"]);
  desk.send({ type: "media-up" }, { type: "media-down" }, typed("b"));
  desk.wait(5);
  assert.match(desk.state.note.text, /did not reach the computer/);
  assert.deepEqual(sent(desk.send(CHANNEL_UP)), ["sync"]);
});

test("text over the limit is refused whole, in words", () => {
  const desk = inControl();
  assert.equal(desk.send(typed("é".repeat(2048))).length, 1);
  assert.deepEqual(desk.send(typed("é".repeat(2049))), []);
  assert.match(desk.state.note.text, /too long/);
});

test("a lost socket ends input, and is explained until the grant is gone", () => {
  const desk = inControl();
  desk.send(node("prompt", { prompt: { id: 1 } }), { type: "lost" });
  assert.equal(readings.yours(desk.state), null);
  assert.equal(desk.state.control.prompt, null);
  desk.wait(0.5);
  assert.deepEqual(sent(desk.send(JOINED, controlled(OTHER), CHANNEL_UP, typed("a"))), []);
  assert.equal(desk.state.control.card.type, "cut-off");
  desk.send(controlled(FREE));
  assert.equal(desk.state.control.card.reason, "disconnected");
});

test("each automatic release is explained until the person closes it", () => {
  for (const reason of ["idle", "disconnected", "ceiling", "revoked", "session-ended"]) {
    const desk = inControl();
    desk.send(notice("released", { reason, yours: true }), controlled(FREE));
    desk.wait(10);
    assert.equal(desk.state.control.card.reason, reason);
    desk.send({ type: "close-card" });
    assert.equal(desk.state.control.card, null);
  }
});

test("the timer runs down between views", () => {
  const desk = inControl();
  desk.wait(3);
  assert.equal(readings.left(desk.state, YOURS.ends_in_ms), 3_597_000);
});

test("whatever happens, input goes out only under a grant, in order, and never twice", () => {
  let delivered = 0;
  for (let seed = 1; seed <= 200; seed++) {
    let random = seed * 7919;
    const pick = (choices) => {
      random = (Math.imul(random, 1664525) + 1013904223) >>> 0;
      return choices[Math.floor((random / 2 ** 32) * choices.length)];
    };
    const desk = watching();
    let granted = false;
    let last = 0;
    for (let step = 1; step <= 200; step++) {
      const mode = pick([YOURS, YOURS, YOURS, FREE, OTHER, { type: "taking" }]);
      const event = pick([
        ...Array(5).fill(typed(`${step}`)),
        ...Array(2).fill(controlled(mode)),
        ...[TAKE, GIVE_BACK, CHANNEL_UP, { type: "tick" }, { type: "frame" }],
        node("done", { id: pick([1, 2, 3]) }),
        refusal(pick(["control-held", "rate-limited"])),
        pick([{ type: "lost" }, JOINED, JOINED]),
      ]);
      desk.now += pick([0, 10, 400]);
      if (event.message?.type === "view") granted = mode === YOURS;
      if (event.type === "lost") granted = false;
      const before = desk.state;
      const copy = JSON.stringify(before);
      for (const { type, message } of desk.send(event)) {
        if (type === "relay" || message?.type === "give-back") assert.ok(granted, `seed ${seed}`);
        if (!message?.input?.text) continue;
        assert.ok(Number(message.input.text) > last, `seed ${seed}`);
        last = Number(message.input.text);
        delivered += 1;
      }
      assert.equal(JSON.stringify(before), copy, "the old state is left as it was");
    }
    desk.send({ type: "frame" });
    desk.wait(16);
    const { intent, waiting } = desk.state.control;
    assert.deepEqual([intent.type, waiting], ["none", []], `seed ${seed}: nothing waits for ever`);
  }
  assert.ok(delivered > 1000);
});
