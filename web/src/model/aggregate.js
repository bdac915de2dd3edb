// Sums the weights of the selected samples by node, line, symbol and time.

import { getFrameSymbol } from "#model/frame.js";

/** @import { Profile, Side, TimeKind } from "#model/decode.js" */

/**
 * @typedef {object} Selection
 * @property {"all" | "on" | "off" | "blocked" | "runnable"} kind
 * @property {Side} side
 * @property {number[]} span Start and end, from 0 to 1. Empty selects the entire recording.
 * @property {number[]} threads Empty selects all threads.
 */

/**
 * @typedef {object} Sums
 * @property {Float64Array} selfByNode
 * @property {Float64Array} totalByNode
 * @property {Float64Array} selfByLine Indexed by the values of the `line` column.
 * @property {number} totalWeight
 * @property {number} sampleCount
 * @property {number} effectiveSampleCount Kish's effective sample size for unequal weights.
 */

/** @typedef {{self: Float64Array, total: Float64Array}} SymbolSums */

/** @type {Record<Selection["kind"], TimeKind[]>} */
const TIME_KINDS_BY_FILTER = {
  all: ["onCpu", "blocked", "runnable"],
  on: ["onCpu"],
  off: ["blocked", "runnable"],
  blocked: ["blocked"],
  runnable: ["runnable"],
};

/**
 * Returns the duration of `row` in time steps: 0 for an on-CPU sample, which is an instant.
 * @param {Profile} profile
 * @param {number} row
 */
function getRowDuration({ rows, timeStepCount, durationNs }, row) {
  if (rows.timeKind.labels[rows.timeKind.values[row]] === "onCpu") return 0;
  return (timeStepCount * rows.weight[row]) / durationNs;
}

/**
 * Returns the fraction of the interval at `start` that is between `spanStart` and `spanEnd`.
 * @param {number} start
 * @param {number} duration
 * @param {number} spanStart
 * @param {number} spanEnd
 */
function getOverlapFraction(start, duration, spanStart, spanEnd) {
  if (!duration) return start >= spanStart && start <= spanEnd ? 1 : 0;
  return Math.max(0, Math.min(spanEnd, start + duration) - Math.max(spanStart, start)) / duration;
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @returns {Sums}
 */
export function sumSelection(profile, selection) {
  const { rows, nodes } = profile;
  const [spanStart = 0, spanEnd = Infinity] = selection.span.map(
    (fraction) => fraction * profile.timeStepCount,
  );
  const isKindSelected = rows.timeKind.labels.map((kind) =>
    TIME_KINDS_BY_FILTER[selection.kind].includes(kind),
  );
  const selectedSide = rows.side.labels.indexOf(selection.side);
  const threadMask = new Uint8Array(profile.threads.length).fill(selection.threads.length ? 0 : 1);
  for (const thread of selection.threads) threadMask[thread] = 1;

  const selfByNode = new Float64Array(nodes.count);
  const selfByLine = new Float64Array(profile.lines.length + 1);
  let sampleCount = 0;
  let sumOfSquares = 0;
  for (let row = 0; row < rows.count; row++) {
    if (!threadMask[rows.thread[row]] || rows.side.values[row] !== selectedSide) continue;
    if (!isKindSelected[rows.timeKind.values[row]]) continue;
    const fraction = getOverlapFraction(
      rows.timeStep[row],
      getRowDuration(profile, row),
      spanStart,
      spanEnd,
    );
    if (fraction === 0) continue;
    const weight = fraction * rows.weight[row];
    selfByNode[rows.node[row]] += weight;
    selfByLine[rows.line[row]] += weight;
    sampleCount += fraction * rows.sampleCount[row];
    sumOfSquares += (weight * rows.weight[row]) / (rows.sampleCount[row] || 1);
  }

  const totalByNode = selfByNode.slice();
  for (let node = nodes.count - 1; node > 0; node--)
    totalByNode[nodes.parent[node]] += totalByNode[node];
  const totalWeight = totalByNode[0];
  const effectiveSampleCount = totalWeight ** 2 / sumOfSquares;
  return { selfByNode, totalByNode, selfByLine, totalWeight, sampleCount, effectiveSampleCount };
}

/**
 * Sums total weights by key. A sample counts once for a key that recurs in its stack, because only
 * the outermost node with that key is added.
 * @param {Profile} profile
 * @param {Sums} sums
 * @param {number} keyCount
 * @param {(node: number) => number} getKey Returns a negative number to exclude the node.
 */
export function sumOutermost(profile, { totalByNode }, keyCount, getKey) {
  const { firstChild, nextSibling, parent } = profile.nodes;
  const weightByKey = new Float64Array(keyCount);
  const depthByKey = new Int32Array(keyCount);
  // The depth-first traversal is iterative, because a profiled stack can be very deep.
  let node = firstChild[0];
  while (node) {
    const key = getKey(node);
    if (key >= 0) {
      if (depthByKey[key] === 0) weightByKey[key] += totalByNode[node];
      depthByKey[key]++;
    }
    if (totalByNode[node] && firstChild[node]) {
      node = firstChild[node];
      continue;
    }
    for (; node; node = parent[node]) {
      const exitedKey = getKey(node);
      if (exitedKey >= 0) depthByKey[exitedKey]--;
      if (nextSibling[node]) break;
    }
    node = nextSibling[node];
  }
  return weightByKey;
}

/**
 * @param {Profile} profile
 * @param {number} node
 */
function getNodeSymbol(profile, node) {
  return getFrameSymbol(profile.nodes.frame[node]);
}

/**
 * @param {Profile} profile
 * @param {Sums} sums
 * @returns {SymbolSums}
 */
export function sumSymbols(profile, sums) {
  const self = new Float64Array(profile.names.length);
  for (let node = 1; node < profile.nodes.count; node++)
    self[getNodeSymbol(profile, node)] += sums.selfByNode[node];
  const total = sumOutermost(profile, sums, self.length, (node) => getNodeSymbol(profile, node));
  return { self, total };
}

/**
 * Returns the weights of the direct callers and callees of `symbol`, indexed by symbol.
 * @param {Profile} profile
 * @param {Sums} sums
 * @param {number} symbol
 */
export function sumCallersAndCallees(profile, sums, symbol) {
  const { parent } = profile.nodes;
  const symbolCount = profile.names.length;
  /** @param {number} node */
  const getCaller = (node) => (parent[node] ? getNodeSymbol(profile, parent[node]) : -1);
  return {
    callers: sumOutermost(profile, sums, symbolCount, (node) =>
      getNodeSymbol(profile, node) === symbol ? getCaller(node) : -1,
    ),
    callees: sumOutermost(profile, sums, symbolCount, (node) =>
      getCaller(node) === symbol ? getNodeSymbol(profile, node) : -1,
    ),
  };
}

/**
 * Returns the weight of the samples whose stack contains a symbol that is set in `matchMask`.
 * @param {Profile} profile
 * @param {Sums} sums
 * @param {Uint8Array} matchMask
 */
export function sumMatches(profile, sums, matchMask) {
  return sumOutermost(profile, sums, 1, (node) =>
    matchMask[getNodeSymbol(profile, node)] ? 0 : -1,
  )[0];
}

/** @param {Profile} profile */
export function sumThreads({ rows, threads }) {
  const weightByThread = new Float64Array(threads.length);
  for (let row = 0; row < rows.count; row++) weightByThread[rows.thread[row]] += rows.weight[row];
  return weightByThread;
}

/**
 * Returns one histogram over time for each value of the `timeKind` column. The weight of a bin is
 * at index `track * binCount + bin`.
 * @param {Profile} profile
 * @param {number[][]} tracks The threads of each track.
 * @param {number} binCount
 */
export function sumTimeBins(profile, tracks, binCount) {
  const { rows } = profile;
  const trackByThread = new Uint32Array(profile.threads.length);
  for (const [track, threads] of tracks.entries())
    for (const thread of threads) trackByThread[thread] = track;

  const histograms = rows.timeKind.labels.map(() => new Float32Array(tracks.length * binCount));
  const binsPerStep = binCount / profile.timeStepCount;
  for (let row = 0; row < rows.count; row++) {
    const histogram = histograms[rows.timeKind.values[row]];
    const trackOffset = trackByThread[rows.thread[row]] * binCount;
    const start = rows.timeStep[row] * binsPerStep;
    const duration = getRowDuration(profile, row) * binsPerStep;
    for (let bin = Math.floor(start); bin < binCount && bin <= start + duration; bin++)
      histogram[trackOffset + bin] +=
        getOverlapFraction(start, duration, bin, bin + 1) * rows.weight[row];
  }
  return histograms;
}

/**
 * Returns the indexes of the nonzero `weights`, in descending order of weight.
 * @param {Float64Array} weights
 */
export function rankByWeight(weights) {
  return [...weights.keys()]
    .filter((index) => weights[index])
    .sort((left, right) => weights[right] - weights[left]);
}
