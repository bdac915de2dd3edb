// Tests the Wilson interval with the vectors that tests/unit/analysis/wilson_test.c also uses.

import assert from "node:assert/strict";
import { test } from "node:test";

import { computeWilsonInterval } from "#model/statistics.js";
import vectors from "../../tests/files/wilson_intervals.json" with { type: "json" };

const TOLERANCE = 1e-7;

for (const { fraction, sample_count: sampleCount, ...expected } of vectors) {
  test(`the Wilson interval of ${fraction} in ${sampleCount} samples matches its vector`, () => {
    const { low, high } = computeWilsonInterval(fraction, sampleCount);
    assert.ok(Math.abs(low - expected.low) < TOLERANCE, `low is ${low}, expected ${expected.low}`);
    assert.ok(
      Math.abs(high - expected.high) < TOLERANCE,
      `high is ${high}, expected ${expected.high}`,
    );
  });
}
