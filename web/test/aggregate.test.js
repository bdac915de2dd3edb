// Tests sample selection and the sums by symbol and time.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  sumCallersAndCallees,
  sumMatches,
  sumSelection,
  sumSymbols,
  sumTimeBins,
} from "#model/aggregate.js";
import { matchNames } from "#model/search.js";
import { DEFAULT_STATE } from "#state.js";
import { createProfile } from "./fixtures.js";

const mixedProfile = await createProfile([
  { stack: "main;run", weight: 1, timeStep: 10 },
  { stack: "main;run", weight: 2, timeStep: 60, thread: 1 },
  { stack: "main;wait", weight: 40, timeStep: 40, timeKind: "blocked" },
  { stack: "main;wait", weight: 8, timeStep: 80, timeKind: "runnable" },
  { stack: "main;run", weight: 100, side: "before" },
]);

/** @type {[Partial<import("#model/aggregate.js").Selection>, number][]} */
const SELECTION_CASES = [
  [{}, 51],
  [{ kind: "on" }, 3],
  [{ kind: "off" }, 48],
  [{ kind: "blocked" }, 40],
  [{ kind: "runnable" }, 8],
  [{ threads: [1] }, 2],
  [{ side: "before" }, 100],
  // The span contains the first sample and a quarter of the blocked time.
  [{ span: [0, 0.5] }, 11],
];
for (const [selection, expectedWeight] of SELECTION_CASES) {
  test(`sumSelection with ${JSON.stringify(selection)} has weight ${expectedWeight}`, () => {
    const sums = sumSelection(mixedProfile, { ...DEFAULT_STATE, ...selection });
    assert.equal(sums.totalWeight, expectedWeight);
  });
}

test("sumSelection reduces the effective sample count for unequal weights", () => {
  const sums = sumSelection(mixedProfile, { ...DEFAULT_STATE, kind: "on" });
  assert.equal(sums.sampleCount, 2);
  assert.equal(sums.effectiveSampleCount, 9 / 5);
});

test("sumTimeBins distributes a wait over the bins that it overlaps", () => {
  const histograms = sumTimeBins(mixedProfile, [[0], [1]], 2);
  const blockedBins = histograms[mixedProfile.rows.timeKind.labels.indexOf("blocked")];
  assert.deepEqual([...blockedBins], [10, 30, 0, 0]);
});

// The symbols are main, visit and emit, in this order.
const recursiveProfile = await createProfile([
  { stack: "main;visit;visit;visit", weight: 1 },
  { stack: "main;visit;emit", weight: 2 },
  { stack: "main;emit;visit", weight: 4 },
  { stack: "main", weight: 8 },
]);
const recursiveSums = sumSelection(recursiveProfile, DEFAULT_STATE);

test("sumSymbols counts a recursive function once per sample", () => {
  const { self, total } = sumSymbols(recursiveProfile, recursiveSums);
  assert.deepEqual([...self], [8, 5, 2]);
  assert.deepEqual([...total], [15, 7, 6]);
});

test("sumCallersAndCallees counts a recursive call once per sample", () => {
  const { callers, callees } = sumCallersAndCallees(recursiveProfile, recursiveSums, 1);
  assert.deepEqual([...callers], [3, 1, 4]);
  assert.deepEqual([...callees], [0, 1, 2]);
});

test("sumMatches counts a stack with several matches once", () => {
  const matchMask = matchNames(recursiveProfile.names, "visit|EMIT");
  assert.equal(sumMatches(recursiveProfile, recursiveSums, matchMask), 7);
});

test("matchNames treats an invalid regular expression as a substring", () => {
  assert.deepEqual([...matchNames(["Operator()", "main"], "operator(")], [1, 0]);
});
