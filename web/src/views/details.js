// The panel with the callers, callees and hot lines of one function.

import { rankByWeight, sumCallersAndCallees } from "#model/aggregate.js";
import { getImageName } from "#model/decode.js";
import { createElement, getElement } from "#util/dom.js";
import { formatPercent } from "#util/format.js";
import { createNameCell, createPercentCell, createSymbolRow } from "#views/table_cells.js";

/** @import { Sums, SymbolSums } from "#model/aggregate.js" */
/** @import { Profile } from "#model/decode.js" */
/** @import { UpdateState } from "#state.js" */

const MAX_ROW_COUNT = 15;

/**
 * Returns a heading and a table, or no elements if `rows` is empty.
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function createSection(title, rows) {
  return rows.length ? [createElement("h3", "", title), createElement("table", "", ...rows)] : [];
}

/**
 * @param {Profile} profile
 * @param {number} symbol
 * @param {Sums} sums
 */
function createLineRows(profile, symbol, sums) {
  // Element 0 is the weight of the samples without a line.
  const weights = sums.selfByLine.subarray(1);
  return rankByWeight(weights)
    .filter((line) => profile.lines[line].symbol === symbol)
    .slice(0, MAX_ROW_COUNT)
    .map((line) => {
      const { label, text } = profile.lines[line];
      return createElement(
        "tr",
        "",
        createPercentCell(weights[line] / sums.totalWeight),
        createElement("td", "image", label),
        createNameCell(text, createElement("code", "", text)),
      );
    });
}

/**
 * @param {Profile} profile
 * @param {number} symbol
 * @param {{sums: Sums, symbolSums: SymbolSums}} data
 * @param {UpdateState} updateState
 */
export function renderDetails(profile, symbol, { sums, symbolSums }, updateState) {
  const { callers, callees } = sumCallersAndCallees(profile, sums, symbol);
  const selfPercent = formatPercent(symbolSums.self[symbol] / sums.totalWeight);
  const totalPercent = formatPercent(symbolSums.total[symbol] / sums.totalWeight);
  /** @param {Float64Array} weights */
  const createRows = (weights) =>
    rankByWeight(weights)
      .slice(0, MAX_ROW_COUNT)
      .map((rowSymbol) =>
        createSymbolRow(rowSymbol, updateState, [
          createPercentCell(weights[rowSymbol] / sums.totalWeight),
          createNameCell(profile.names[rowSymbol]),
        ]),
      );

  getElement("details").replaceChildren(
    createElement("h2", "", profile.names[symbol]),
    createElement("div", "dim", getImageName(profile, symbol)),
    createElement("div", "", `self ${selfPercent}, total ${totalPercent}`),
    createElement("div", "", profile.changes[symbol]?.text ?? ""),
    ...createSection("Callers", createRows(callers)),
    ...createSection("Callees", createRows(callees)),
    ...createSection("Hot lines", createLineRows(profile, symbol, sums)),
  );
}
