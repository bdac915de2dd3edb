// The sortable table of functions.

import { getImageName } from "#model/decode.js";
import { computeWilsonInterval } from "#model/statistics.js";
import { createElement, getElement } from "#util/dom.js";
import { formatInterval, formatWeight } from "#util/format.js";
import { createNameCell, createPercentCell, createSymbolRow } from "#views/table_cells.js";

/** @import { Sums, SymbolSums } from "#model/aggregate.js" */
/** @import { Profile } from "#model/decode.js" */
/** @import { State, UpdateState } from "#state.js" */

/** @typedef {{sums: Sums, symbolSums: SymbolSums, matchMask: Uint8Array}} TableData */

const MAX_ROW_COUNT = 300;

/**
 * @param {number | string} left
 * @param {number | string} right
 */
function compareValues(left, right) {
  if (left === right) return 0;
  return left < right ? -1 : 1;
}

/**
 * Returns the symbols that have samples and match the search, in display order.
 * @param {Profile} profile
 * @param {State} state
 * @param {TableData} data
 */
function listSymbols(profile, state, { symbolSums: { self, total }, matchMask }) {
  /** @type {Record<State["sort"], (symbol: number) => number | string>} */
  const sortValueGetters = {
    self: (symbol) => self[symbol],
    total: (symbol) => total[symbol],
    image: (symbol) => getImageName(profile, symbol),
    name: (symbol) => profile.names[symbol],
  };
  const getSortValue = sortValueGetters[state.sort];
  const sign = state.ascending ? 1 : -1;
  return [...profile.names.keys()]
    .filter((symbol) => total[symbol] && (!state.search || matchMask[symbol]))
    .sort(
      (left, right) =>
        sign * compareValues(getSortValue(left), getSortValue(right)) || total[right] - total[left],
    );
}

/**
 * @param {State["sort"]} sort
 * @param {State} state
 * @param {UpdateState} updateState
 */
function createSortHeader(sort, state, updateState) {
  const isActive = sort === state.sort;
  const arrow = state.ascending ? "▴" : "▾";
  const button = createElement("button", "", isActive ? sort + arrow : sort);
  const ascending = isActive ? !state.ascending : sort === "name" || sort === "image";
  button.addEventListener("click", () => updateState({ sort, ascending }));
  return createElement("th", sort, button);
}

/**
 * Creates the cells for the percentage of `weight` and for its confidence interval.
 * @param {number} weight
 * @param {Sums} sums
 */
function createFractionCells(weight, sums) {
  const fraction = weight / sums.totalWeight;
  const interval = computeWilsonInterval(fraction, sums.effectiveSampleCount);
  return [createPercentCell(fraction), createElement("td", "interval", formatInterval(interval))];
}

/**
 * @param {Profile} profile
 * @param {State} state
 * @param {TableData} data
 * @param {UpdateState} updateState
 */
export function renderFunctionTable(profile, state, data, updateState) {
  const { sums, symbolSums } = data;
  const symbols = listSymbols(profile, state, data);
  const headerRow = createElement(
    "tr",
    "",
    createSortHeader("self", state, updateState),
    createElement("th", "dim", "95%"),
    createElement("th", ""),
    createSortHeader("total", state, updateState),
    createElement("th", "dim", "95%"),
    createElement("th", "", profile.isDiff ? "change" : ""),
    createSortHeader("image", state, updateState),
    createSortHeader("name", state, updateState),
  );
  const rows = symbols
    .slice(0, MAX_ROW_COUNT)
    .map((symbol) =>
      createSymbolRow(symbol, updateState, [
        ...createFractionCells(symbolSums.self[symbol], sums),
        createElement("td", "", formatWeight(symbolSums.self[symbol], profile.events[0].unit)),
        ...createFractionCells(symbolSums.total[symbol], sums),
        createElement("td", "", profile.changes[symbol]?.text ?? ""),
        createElement("td", "image", getImageName(profile, symbol)),
        createNameCell(profile.names[symbol]),
      ]),
    );
  const omittedCount = symbols.length - rows.length;

  getElement("table").replaceChildren(
    createElement(
      "table",
      "",
      createElement("thead", "", headerRow),
      createElement("tbody", "", ...rows),
    ),
    createElement("p", "dim", omittedCount ? `${omittedCount} more: search to find them` : ""),
  );
}
