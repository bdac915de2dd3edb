// The commands that keys and controls invoke.

import { DEFAULT_STATE, NO_SYMBOL } from "#state.js";
import { getElement } from "#util/dom.js";

/** @import { State, UpdateState } from "#state.js" */

/** @typedef {ReturnType<typeof createActions>} Actions */

/** @type {Map<string, keyof Actions>} */
export const ACTION_BY_KEY = new Map([
  ["1", "showFlameGraph"],
  ["2", "showFunctionTable"],
  ["3", "showLedger"],
  ["i", "toggleInverted"],
  ["c", "toggleColorMode"],
  ["t", "toggleTheme"],
  ["/", "focusSearch"],
  ["Escape", "clearNarrowestFilter"],
]);

/**
 * @param {() => State} getState
 * @param {UpdateState} updateState
 */
export function createActions(getState, updateState) {
  return {
    showFlameGraph: () => updateState({ view: "flame" }),
    showFunctionTable: () => updateState({ view: "table" }),
    showLedger: () => updateState({ view: "ledger" }),
    toggleInverted: () => updateState({ inverted: !getState().inverted, zoom: [] }),
    toggleColorMode: () => updateState({ color: getState().color === "kind" ? "image" : "kind" }),
    toggleTheme: () =>
      updateState({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
    focusSearch: () => getElement("search").focus(),
    resetState: () => updateState({ ...DEFAULT_STATE, theme: getState().theme }),
    clearNarrowestFilter() {
      const { search, zoom, symbol } = getState();
      getElement("graph").focus();
      if (search) updateState({ search: "" });
      else if (zoom.length || symbol !== NO_SYMBOL) updateState({ zoom: [], symbol: NO_SYMBOL });
      else updateState({ span: [], threads: [] });
    },
  };
}
