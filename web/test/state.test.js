// Tests the conversion between the view state and the URL fragment.

import assert from "node:assert/strict";
import { test } from "node:test";

import { DEFAULT_STATE, parseState, serializeState } from "#state.js";

const PROFILE = { names: ["main", "parse"], threads: ["main", "worker"] };

test("the default state has an empty fragment", () => {
  assert.equal(serializeState(DEFAULT_STATE), "");
  assert.deepEqual(parseState("", PROFILE), DEFAULT_STATE);
});

test("a fragment with every key round-trips", () => {
  const fragment =
    "view=table&zoom=0_3&search=a%26b&inverted=true&colour=image&kind=off&side=before" +
    "&span=0.25_0.5&threads=1_0&symbol=1&sort=name&ascending=true&theme=dark";
  const state = parseState(fragment, PROFILE);
  assert.equal(state.search, "a&b");
  assert.deepEqual(state.span, [0.25, 0.5]);
  assert.equal(serializeState(state), fragment);
});

for (const fragment of [
  "view=x",
  "zoom=-1_1.5_",
  "colour=red",
  "kind=constructor",
  "side=",
  "span=0.5",
  "span=0.6_0.4",
  "span=0_2",
  "span=a_b",
  "threads=2",
  "symbol=2",
  "symbol=length",
  "sort=toString",
  "theme=x",
  "inverted=1",
]) {
  test(`the invalid value in ${fragment} becomes the default`, () => {
    assert.deepEqual(parseState(fragment, PROFILE), DEFAULT_STATE);
  });
}
