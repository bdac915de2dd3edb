// The rows and cells that the function table and the details panel have in common.

import { createElement } from "#util/dom.js";
import { formatPercent } from "#util/format.js";

/** @import { UpdateState } from "#state.js" */

/**
 * Creates a focusable row that selects `symbol` on a click or Enter.
 * @param {number} symbol
 * @param {UpdateState} updateState
 * @param {HTMLElement[]} cells
 */
export function createSymbolRow(symbol, updateState, cells) {
  const row = createElement("tr", "", ...cells);
  row.tabIndex = 0;
  row.addEventListener("click", () => updateState({ symbol }));
  row.addEventListener("keydown", (event) => {
    if (event.key === "Enter") row.click();
    const targetRow = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[
      event.key
    ];
    if (!(targetRow instanceof HTMLElement)) return;
    event.preventDefault();
    targetRow.focus();
  });
  return row;
}

/**
 * Creates a cell that truncates its `content` and has all of `text` as its tooltip.
 * @param {string} text
 * @param {Node | string} content
 */
export function createNameCell(text, content = text) {
  const cell = createElement("td", "name", content);
  cell.title = text;
  return cell;
}

/** @param {number} fraction */
export function createPercentCell(fraction) {
  return createElement("td", "", formatPercent(fraction));
}
