// Tests the top-down and the inverted flame tree.

import assert from "node:assert/strict";
import { test } from "node:test";

import { sumSelection } from "#model/aggregate.js";
import { FlameTree, getFramePath } from "#model/flame_tree.js";
import { getFrameSymbol } from "#model/frame.js";
import { DEFAULT_STATE } from "#state.js";
import { createProfile } from "./fixtures.js";

const profile = await createProfile([
  { stack: "main;parse;alloc", weight: 1 },
  { stack: "main;emit;alloc", weight: 4 },
  { stack: "main;parse", weight: 2 },
]);
const sums = sumSelection(profile, DEFAULT_STATE);

/**
 * @param {FlameTree} tree
 * @returns {string}
 */
function formatTree(tree, parent = tree.root) {
  return tree
    .getChildren(parent)
    .map(
      (box) =>
        `${profile.names[getFrameSymbol(box.frame)]}:${box.weight}(${formatTree(tree, box)})`,
    )
    .join(" ");
}

test("the top-down tree orders callees by descending weight", () => {
  assert.equal(
    formatTree(new FlameTree(profile, sums, false)),
    "main:7(emit:4(alloc:4()) parse:3(alloc:1()))",
  );
});

test("the inverted tree merges leaves and splits their callers", () => {
  assert.equal(
    formatTree(new FlameTree(profile, sums, true)),
    "alloc:5(emit:4(main:4()) parse:1(main:1())) parse:2(main:2())",
  );
});

test("findBox stops at the first frame that is not in the tree", () => {
  const tree = new FlameTree(profile, sums, false);
  assert.deepEqual(getFramePath(tree.findBox([0, 2, 99, 4])), [0, 2]);
});
