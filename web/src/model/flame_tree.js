// The tree of a flame graph's boxes. Children are computed on demand, so the cost depends on the
// visible boxes only.

import { ROOT_FRAME } from "#model/frame.js";

/** @import { Sums } from "#model/aggregate.js" */
/** @import { Profile } from "#model/decode.js" */

/**
 * @typedef {object} Box
 * @property {number} frame
 * @property {number} weight
 * @property {Box | undefined} parent
 * @property {number[]} nodes Top-down, the box's call tree node. Inverted, one pair for each leaf
 *   that the box covers: the next caller to visit, and the leaf.
 * @property {Box[]} [children] The cached result of getChildren().
 */

export class FlameTree {
  /**
   * @param {Profile} profile
   * @param {Sums} sums
   * @param {boolean} isInverted
   */
  constructor(profile, sums, isInverted) {
    this.nodes = profile.nodes;
    this.sums = sums;
    this.isInverted = isInverted;
    /** @type {Box} */
    this.root = {
      frame: ROOT_FRAME,
      weight: sums.totalWeight,
      parent: undefined,
      nodes: isInverted ? this.#listLeafPairs() : [0],
    };
  }

  #listLeafPairs() {
    const pairs = [];
    for (let node = 1; node < this.nodes.count; node++)
      if (this.sums.selfByNode[node]) pairs.push(node, node);
    return pairs;
  }

  /** @param {Box} parent */
  #createCalleeBoxes(parent) {
    const { firstChild, nextSibling, frame } = this.nodes;
    const boxes = [];
    for (let node = firstChild[parent.nodes[0]]; node; node = nextSibling[node]) {
      const weight = this.sums.totalByNode[node];
      if (weight) boxes.push({ frame: frame[node], weight, parent, nodes: [node] });
    }
    return boxes;
  }

  /** @param {Box} parent */
  #createCallerBoxes(parent) {
    /** @type {Map<number, Box>} */
    const boxByFrame = new Map();
    for (let index = 0; index < parent.nodes.length; index += 2) {
      const node = parent.nodes[index];
      const leaf = parent.nodes[index + 1];
      if (!node) continue;
      const frame = this.nodes.frame[node];
      let box = boxByFrame.get(frame);
      if (!box) {
        box = { frame, weight: 0, parent, nodes: [] };
        boxByFrame.set(frame, box);
      }
      box.weight += this.sums.selfByNode[leaf];
      box.nodes.push(this.nodes.parent[node], leaf);
    }
    return [...boxByFrame.values()];
  }

  /**
   * Returns the children of `box` in descending order of weight.
   * @param {Box} box
   * @returns {Box[]}
   */
  getChildren(box) {
    if (!box.children) {
      box.children = this.isInverted ? this.#createCallerBoxes(box) : this.#createCalleeBoxes(box);
      box.children.sort((left, right) => right.weight - left.weight || left.frame - right.frame);
    }
    return box.children;
  }

  /**
   * Returns the box of the longest prefix of `framePath` that exists in the tree.
   * @param {number[]} framePath
   */
  findBox(framePath) {
    let box = this.root;
    for (const frame of framePath) {
      const child = this.getChildren(box).find((candidate) => candidate.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/**
 * Returns the ancestors of `box`, starting with the root.
 * @param {Box} box
 */
export function getAncestors(box) {
  const ancestors = [];
  for (let ancestor = box.parent; ancestor; ancestor = ancestor.parent) ancestors.push(ancestor);
  return ancestors.reverse();
}

/**
 * Returns the argument for which FlameTree.findBox() returns `box`.
 * @param {Box} box
 */
export function getFramePath(box) {
  return [...getAncestors(box), box].slice(1).map(({ frame }) => frame);
}
