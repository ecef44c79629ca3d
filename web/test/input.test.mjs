import assert from "node:assert/strict";
import { test } from "node:test";
import { source } from "./source.mjs";

const { doubleEscape, isComposing, isReserved, Keys } = await source("computer/input/keys.ts");
const { buttonOf, Pacer, pointOf, scrollOf } = await source("computer/input/pointer.ts");
const { moveIn, seek } = await source("computer/prompts/choices.ts");

const press = (key, { altGraph = false, ...more } = {}) => ({
  key,
  code: key,
  getModifierState: () => altGraph,
  ...more,
});
const BOX = { left: 100, top: 50, width: 800, height: 400 };

test("a key types what the viewer's layout says, and a shortcut types nothing", () => {
  for (const [event, mac, text, modifiers] of [
    [press("a", { code: "KeyQ" }), false, "a", 0],
    [press("Ж", { shiftKey: true }), false, "Ж", 8],
    [press("لا"), false, "لا", 0],
    [press("@", { ctrlKey: true, altKey: true, altGraph: true }), false, "@", 0],
    [press("@", { altKey: true }), true, "@", 0],
    [press("Enter"), false, "\r", 0],
    [press("d", { altKey: true }), false, null, 1],
    [press("a", { ctrlKey: true }), false, null, 2],
    [press("a", { metaKey: true }), true, null, 4],
    [press("F5"), false, null, 0],
  ]) {
    const [key] = new Keys(mac).down(event);
    assert.deepEqual([key.text, key.modifiers], [text, modifiers], event.key);
  }
});

test("only a key that went down comes up, once, even one that a Mac never releases", () => {
  const keys = new Keys(true);
  assert.deepEqual([...keys.down(press("t", { repeat: true })), ...keys.up(press("t"))], []);
  keys.down(press("Meta", { metaKey: true }));
  const both = keys.down(press("a", { metaKey: true })).map(({ down }) => down);
  assert.deepEqual(both, [true, false]);
  assert.deepEqual(keys.up(press("a")), []);
  assert.deepEqual([keys.clear(), keys.clear(), keys.up(press("Meta"))], [true, false, []]);
});

test("keys of an input method, and the browser's own shortcuts, are left alone", () => {
  const composing = [
    press("Dead"),
    press("a", { isComposing: true }),
    press("a", { keyCode: 229 }),
  ];
  assert.ok(composing.every(isComposing));
  assert.ok(!isComposing(press("a")));
  assert.ok(isReserved(press("w", { ctrlKey: true }), false));
  assert.ok(isReserved(press("t", { metaKey: true }), true));
  assert.ok(!isReserved(press("t", { ctrlKey: true }), true));
  assert.ok(!isReserved(press("Tab", { shiftKey: true }), false));
});

test("Escape Escape is two quick presses with nothing between", () => {
  const last = (...events) => events.map(doubleEscape()).at(-1);
  const esc = (timeStamp, more) => press("Escape", { timeStamp, ...more });
  assert.ok(last(esc(0), esc(300)));
  assert.ok(!last(esc(0), esc(2000)));
  assert.ok(!last(esc(0), press("a"), esc(300)));
  assert.ok(!last(esc(0), esc(300, { repeat: true })));
  assert.ok(!last(esc(0, { isComposing: true }), esc(300)));
});

test("points are fractions of the picture, and wheels turn in pixels", () => {
  assert.deepEqual(pointOf({ clientX: 300, clientY: 350 }, BOX), { x: 0.25, y: 0.75 });
  assert.deepEqual(pointOf({ clientX: 0, clientY: 900 }, BOX), { x: 0, y: 1 });
  const turned = [0, 1, 2].map(
    (deltaMode) => scrollOf({ deltaMode, deltaX: 0, deltaY: 3 }, BOX).dy,
  );
  assert.deepEqual(turned, [3, 120, 1200]);
  assert.equal(buttonOf({ button: 0, ctrlKey: true }, true), "right");
  assert.equal(buttonOf({ button: 0, ctrlKey: true }, false), "left");
});

test("a move goes at once, a flood is thinned to its newest, and a click never waits", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const sent = [];
  const pacer = new Pacer(({ x }) => sent.push(x));
  for (const x of [1, 2, 3]) pacer.send({ type: "move", x });
  assert.deepEqual(sent, [1]);
  pacer.send({ type: "button", x: "click" });
  assert.deepEqual(sent.splice(0), [1, 3, "click"]);
  for (let x = 1; x <= 1000; x++) {
    pacer.send({ type: "move", x });
    t.mock.timers.tick(1);
  }
  assert.deepEqual([sent.length, sent.at(-1)], [125, 1000]);
});

test("a list's keys pass over disabled choices, and letters find one", () => {
  const labels = ["Austria", "Belgium", "Brazil", "Bulgaria", "Chile"];
  const choices = labels.map((label) => ({ label, disabled: label === "Belgium" }));
  const moves = ["ArrowDown", "ArrowUp", "End", "x"].map((key) => moveIn(choices, 0, key));
  assert.deepEqual(moves, [2, 0, 4, null]);
  assert.equal(moveIn(choices, -1, "ArrowDown"), 0);
  const found = ["b", "bb", "br", "z"].map((letters) => seek(choices, 2, letters));
  assert.deepEqual(found, [3, 3, 2, 2]);
});
