// Encodes small profiles in the format that the page embeds.

import { deflateSync } from "node:zlib";

import { decodeProfile } from "#model/decode.js";

/** @import { ColumnEntry } from "#model/decode.js" */

/**
 * @typedef {object} Sample
 * @property {string} stack Names from the root to the leaf, separated by semicolons.
 * @property {number} weight
 * @property {number} [timeStep] From 0 to 100. A step is 1 ns.
 * @property {number} [thread]
 * @property {string} [timeKind]
 * @property {string} [side]
 */

// The order differs from the C enums, because the viewer must use the labels only.
const TIME_KINDS = ["runnable", "onCpu", "blocked"];
const SIDES = ["after", "before"];

/** @param {Sample[]} samples */
export function encodeProfile(samples) {
  const names = [...new Set(samples.flatMap(({ stack }) => stack.split(";")))];
  const nodes = [{ parent: 0, frame: 0 }];
  /**
   * @param {number} parent
   * @param {string} name
   */
  const internNode = (parent, name) => {
    const frame = 2 * names.indexOf(name);
    const index = nodes.findLastIndex((node) => node.parent === parent && node.frame === frame);
    return index > 0 ? index : nodes.push({ parent, frame }) - 1;
  };
  const leafNodes = samples.map(({ stack }) => stack.split(";").reduce(internNode, 0));

  /** @type {ColumnEntry[]} */
  const columns = [];
  /** @type {number[]} */
  const elements = [];
  /**
   * @param {string} name
   * @param {number[]} values
   * @param {string[]} [labels]
   */
  const addColumn = (name, values, labels) => {
    columns.push({
      name,
      type: "uint32",
      offset: 4 * elements.length,
      length: values.length,
      labels,
    });
    elements.push(...values);
  };
  addColumn(
    "row.weight",
    samples.map(({ weight }) => weight),
  );
  addColumn(
    "row.sampleCount",
    samples.map(() => 1),
  );
  addColumn("row.node", leafNodes);
  addColumn(
    "row.line",
    samples.map(() => 0),
  );
  addColumn(
    "row.thread",
    samples.map(({ thread = 0 }) => thread),
  );
  addColumn(
    "row.timeStep",
    samples.map(({ timeStep = 0 }) => timeStep),
  );
  addColumn(
    "row.timeKind",
    samples.map(({ timeKind = "onCpu" }) => TIME_KINDS.indexOf(timeKind)),
    TIME_KINDS,
  );
  addColumn(
    "row.side",
    samples.map(({ side = "after" }) => SIDES.indexOf(side)),
    SIDES,
  );
  addColumn(
    "node.parent",
    nodes.map(({ parent }) => parent),
  );
  addColumn(
    "node.frame",
    nodes.map(({ frame }) => frame),
  );
  addColumn(
    "symbol.image",
    names.map(() => 0),
  );
  addColumn(
    "symbol.kind",
    names.map(() => 0),
    ["native"],
  );

  return {
    description: {
      names,
      columns,
      threads: ["main", "worker"],
      lines: [],
      durationNs: 100,
      timeStepCount: 100,
    },
    columnData: deflateSync(Uint32Array.from(elements)).toString("base64"),
  };
}

/** @param {Sample[]} samples */
export function createProfile(samples) {
  const { description, columnData } = encodeProfile(samples);
  return decodeProfile(JSON.stringify(description), columnData);
}
