// The flame graph, with the root at the top.

import { getImageName } from "#model/decode.js";
import { getAncestors, getFramePath } from "#model/flame_tree.js";
import { getFrameSymbol, isFrameInlined, ROOT_FRAME } from "#model/frame.js";
import { computeWilsonInterval } from "#model/statistics.js";
import { createPaintScheduler, resetCanvas } from "#util/canvas.js";
import { formatColor, getFrameHue, HUES } from "#util/color.js";
import { getCssVariable, getElement, getTypedElement } from "#util/dom.js";
import { formatInterval, formatPercent, formatWeight } from "#util/format.js";

/** @import { Profile } from "#model/decode.js" */
/** @import { Box, FlameTree } from "#model/flame_tree.js" */
/** @import { State, UpdateState } from "#state.js" */

/** @typedef {{box: Box, x: number, width: number}} BoxLayout */

const BOX_HEIGHT_PX = 19;
const MIN_BOX_WIDTH_PX = 1.5;
const MIN_LABELED_WIDTH_PX = 26;
const LABEL_PADDING_PX = 4;
const MIN_GLYPH_WIDTH_PX = 3;
const ELLIPSIS_WIDTH_PX = 10;
const DIMMED_ALPHA = 0.45;
/** A level is a branch if its widest box has less than this fraction of the graph's width. */
const BRANCH_WIDTH_FRACTION = 0.8;

/**
 * Returns the boxes of each level down to `maxDepth`, with `zoomedBox` scaled to `graphWidth`.
 * @param {FlameTree} tree
 * @param {Box} zoomedBox
 * @param {number} graphWidth
 * @param {number} maxDepth
 * @returns {BoxLayout[][]}
 */
function computeLevels(tree, zoomedBox, graphWidth, maxDepth) {
  const levels = [...getAncestors(zoomedBox), zoomedBox].map((box) => [
    { box, x: 0, width: graphWidth },
  ]);
  while (levels.length < maxDepth) {
    const level = [];
    for (const parent of levels[levels.length - 1]) {
      let { x } = parent;
      for (const box of tree.getChildren(parent.box)) {
        const width = (graphWidth * box.weight) / zoomedBox.weight;
        if (width < MIN_BOX_WIDTH_PX) break;
        level.push({ box, x, width });
        x += width;
      }
    }
    if (!level.length) break;
    levels.push(level);
  }
  return levels;
}

/**
 * Paints `name`, truncated with an ellipsis if it is wider than `maxWidth`.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} x
 * @param {number} y
 * @param {number} maxWidth
 */
function paintLabel(context, name, x, y, maxWidth) {
  // Measuring only a prefix bounds the cost of a very long name.
  const prefix = name.slice(0, maxWidth / MIN_GLYPH_WIDTH_PX);
  const prefixWidth = context.measureText(prefix).width;
  const isTruncated = prefixWidth > maxWidth || prefix !== name;
  const truncatedLength = Math.floor(
    (prefix.length * (maxWidth - ELLIPSIS_WIDTH_PX)) / prefixWidth,
  );
  context.fillText(isTruncated ? `${prefix.slice(0, truncatedLength)}…` : name, x, y, maxWidth);
}

export class FlameGraph {
  #profile;
  #updateState;
  #viewport = getElement("flame");
  #canvas = getTypedElement("graph", HTMLCanvasElement);
  #schedulePaint = createPaintScheduler(() => this.#paint());
  /** @type {{state: State, tree: FlameTree, matchMask: Uint8Array} | undefined} */
  #input;
  /** @type {BoxLayout[][]} */
  #levels = [];
  /** @type {Box | undefined} */
  #selectedBox;

  /**
   * @param {Profile} profile
   * @param {UpdateState} updateState
   */
  constructor(profile, updateState) {
    this.#profile = profile;
    this.#updateState = updateState;
    this.#viewport.addEventListener("scroll", () => this.#updateLayout());
    this.#canvas.addEventListener("pointermove", (event) =>
      this.#showStatus(this.#findBoxAtPointer(event)),
    );
    this.#canvas.addEventListener("click", (event) =>
      this.#selectBox(this.#findBoxAtPointer(event), { shouldZoom: true }),
    );
    this.#canvas.addEventListener("keydown", (event) => this.#handleKey(event));
  }

  /**
   * @param {State} state
   * @param {FlameTree} tree
   * @param {Uint8Array} matchMask
   */
  render(state, tree, matchMask) {
    if (this.#input?.tree !== tree) this.#selectedBox = undefined;
    const hasNewOrientation = this.#input?.state.inverted !== state.inverted;
    this.#input = { state, tree, matchMask };
    this.#updateLayout();
    if (hasNewOrientation) this.#scrollToFirstBranch();
  }

  /** Computes the layout now, because input events need it, and paints in the next frame. */
  #updateLayout() {
    if (!this.#input) return;
    const { state, tree } = this.#input;
    const { clientWidth, clientHeight } = this.#canvas;
    const maxDepth = (this.#viewport.scrollTop + 2 * clientHeight) / BOX_HEIGHT_PX;
    this.#levels = computeLevels(tree, tree.findBox(state.zoom), clientWidth, maxDepth);
    const overflowHeight = Math.max(0, this.#levels.length * BOX_HEIGHT_PX - clientHeight);
    getElement("extent").style.height = `${overflowHeight}px`;
    this.#schedulePaint();
  }

  /** Scrolls past the callers that most stacks have in common, which can fill the viewport. */
  #scrollToFirstBranch() {
    const maxWidth = BRANCH_WIDTH_FRACTION * this.#canvas.clientWidth;
    const depth = this.#levels.findIndex(([widest]) => widest.width < maxWidth);
    this.#viewport.scrollTop = Math.max(0, depth * BOX_HEIGHT_PX - this.#viewport.clientHeight / 2);
  }

  #paint() {
    if (!this.#input) return;
    const { state, tree, matchMask } = this.#input;
    const { context, height } = resetCanvas(this.#canvas);
    const { scrollTop } = this.#viewport;
    const lightness = getCssVariable("--lightness");
    const textColor = getCssVariable("--text");
    const zoomDepth = getAncestors(tree.findBox(state.zoom)).length;

    context.strokeStyle = textColor;
    for (const [depth, level] of this.#levels.entries()) {
      const y = depth * BOX_HEIGHT_PX - scrollTop;
      if (y < -BOX_HEIGHT_PX || y > height) continue;
      for (const { box, x, width } of level) {
        const isMatch = matchMask[getFrameSymbol(box.frame)] === 1;
        const hue = isMatch ? HUES.match : getFrameHue(this.#profile, box.frame, state.color);
        context.globalAlpha = !isMatch && (state.search || depth < zoomDepth) ? DIMMED_ALPHA : 1;
        context.fillStyle = formatColor(hue, lightness);
        context.fillRect(x, y, width - 0.75, BOX_HEIGHT_PX - 1);
        if (box === this.#selectedBox)
          context.strokeRect(x + 0.5, y + 0.5, width - 1.5, BOX_HEIGHT_PX - 2);
        if (width <= MIN_LABELED_WIDTH_PX) continue;
        context.fillStyle = textColor;
        paintLabel(
          context,
          this.#getBoxName(box),
          x + LABEL_PADDING_PX,
          y + BOX_HEIGHT_PX / 2,
          width - 2 * LABEL_PADDING_PX,
        );
      }
    }
  }

  /** @param {Box} box */
  #getBoxName(box) {
    return box.frame === ROOT_FRAME ? "all" : this.#profile.names[getFrameSymbol(box.frame)];
  }

  /** @param {MouseEvent} event */
  #findBoxAtPointer({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.#viewport.scrollTop) / BOX_HEIGHT_PX);
    return this.#levels[depth]?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  /** @param {Box | undefined} box */
  #showStatus(box) {
    if (!box || !this.#input) return;
    const { sums } = this.#input.tree;
    const symbol = getFrameSymbol(box.frame);
    const fraction = box.weight / sums.totalWeight;
    const interval = computeWilsonInterval(fraction, sums.effectiveSampleCount);
    const fields = [
      `${formatPercent(fraction)} (${formatInterval(interval)})`,
      formatWeight(box.weight, this.#profile.events[0].unit),
      this.#getBoxName(box),
      isFrameInlined(box.frame) ? "inlined" : "",
      getImageName(this.#profile, symbol),
      this.#profile.changes[symbol]?.text,
    ];
    const text = fields.filter(Boolean).join(" · ");
    getElement("status").textContent = text;
    this.#canvas.title = text;
  }

  /**
   * @param {Box | undefined} box
   * @param {{shouldZoom: boolean}} options
   */
  #selectBox(box, { shouldZoom }) {
    if (!box || !this.#input) return;
    const y = getAncestors(box).length * BOX_HEIGHT_PX;
    const minScrollTop = y + BOX_HEIGHT_PX - this.#viewport.clientHeight;
    const zoom = shouldZoom ? getFramePath(box) : this.#input.state.zoom;
    this.#selectedBox = box;
    this.#showStatus(box);
    this.#viewport.scrollTop = Math.min(y, Math.max(this.#viewport.scrollTop, minScrollTop));
    this.#updateState({ symbol: getFrameSymbol(box.frame), zoom }, { replaceHistory: !shouldZoom });
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (!this.#input || event.altKey) return;
    const { state, tree } = this.#input;
    const box = this.#selectedBox ?? tree.findBox(state.zoom);
    const level = this.#levels[getAncestors(box).length] ?? [];
    const index = level.findIndex((layout) => layout.box === box);
    const targetByKey = new Map([
      ["ArrowUp", box.parent],
      ["ArrowDown", tree.getChildren(box)[0]],
      ["ArrowLeft", level[index - 1]?.box],
      ["ArrowRight", level[index + 1]?.box],
      ["Enter", box],
    ]);
    if (!targetByKey.has(event.key)) return;
    event.preventDefault();
    this.#selectBox(targetByKey.get(event.key), { shouldZoom: event.key === "Enter" });
  }
}
