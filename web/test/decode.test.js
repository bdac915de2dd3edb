// Tests the decoder with valid, truncated and inconsistent data.

import assert from "node:assert/strict";
import { test } from "node:test";

import { decodeProfile } from "#model/decode.js";
import { createProfile, encodeProfile } from "./fixtures.js";

const SAMPLES = [
  { stack: "main;parse", weight: 3 },
  { stack: "main;emit", weight: 5 },
];

test("decodeProfile finds columns by name and links the children", async () => {
  const { rows, nodes } = await createProfile(SAMPLES);
  assert.deepEqual([...rows.weight], [3, 5]);
  assert.deepEqual([...nodes.firstChild], [1, 2, 0, 0]);
  assert.deepEqual([...nodes.nextSibling], [0, 0, 3, 0]);
});

test("decodeProfile rejects truncated column data", async () => {
  const { description, columnData } = encodeProfile(SAMPLES);
  for (let length = 0; length < columnData.replace(/=+$/, "").length; length++)
    await assert.rejects(
      decodeProfile(JSON.stringify(description), columnData.slice(0, length)),
      /not a complete/,
    );
});

for (const { column, change, expectedMessage } of [
  { column: "row.weight", change: { name: "other" }, expectedMessage: /row.weight is missing/ },
  { column: "row.weight", change: { type: "int64" }, expectedMessage: /unknown type int64/ },
  { column: "row.weight", change: { length: 1 }, expectedMessage: /1 elements, expected 2/ },
  { column: "row.weight", change: { offset: 4000 }, expectedMessage: /ends at byte 4008/ },
  { column: "row.side", change: { labels: null }, expectedMessage: /has no labels/ },
  { column: "node.parent", change: { offset: 4 }, expectedMessage: /expected a lower index/ },
]) {
  test(`decodeProfile rejects ${column} with ${JSON.stringify(change)}`, async () => {
    const { description, columnData } = encodeProfile(SAMPLES);
    const columns = description.columns.map((entry) =>
      entry.name === column ? { ...entry, ...change } : entry,
    );
    await assert.rejects(
      decodeProfile(JSON.stringify({ ...description, columns }), columnData),
      expectedMessage,
    );
  });
}
