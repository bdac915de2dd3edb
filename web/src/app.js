// Owns the state, keeps it in the URL, and renders the views when it changes.

import { createActions } from "#actions.js";
import { sumMatches, sumSelection, sumSymbols } from "#model/aggregate.js";
import { FlameTree } from "#model/flame_tree.js";
import { matchNames } from "#model/search.js";
import { NO_SYMBOL, parseState, serializeState } from "#state.js";
import { getElement } from "#util/dom.js";
import { memoizeLast } from "#util/memoize.js";
import { initControls, renderControls, renderSummary } from "#views/controls.js";
import { renderDetails } from "#views/details.js";
import { FlameGraph } from "#views/flame_graph.js";
import { renderFunctionTable } from "#views/function_table.js";
import { Timeline } from "#views/timeline.js";

/** @import { Profile } from "#model/decode.js" */
/** @import { State, UpdateState } from "#state.js" */

/**
 * Creates the views, and returns a function that renders a state. That function recomputes only
 * the results whose inputs have changed.
 * @param {Profile} profile
 * @param {UpdateState} updateState
 * @returns {(state: State) => void}
 */
function createRenderer(profile, updateState) {
  const flameGraph = new FlameGraph(profile, updateState);
  const timeline = new Timeline(profile, updateState);
  const getSums = memoizeLast(sumSelection, (_, { span, threads, kind, side }) => [
    span.join(),
    threads.join(),
    kind,
    side,
  ]);
  const getSymbolSums = memoizeLast(sumSymbols);
  const getMatchMask = memoizeLast(matchNames);
  const getMatchedWeight = memoizeLast(sumMatches);
  const getFlameTree = memoizeLast(
    (/** @type {ConstructorParameters<typeof FlameTree>} */ ...args) => new FlameTree(...args),
  );
  const renderTimeline = memoizeLast(
    (/** @type {State} */ state) => timeline.render(state),
    ({ span, threads, theme }) => [span.join(), threads.join(), theme, innerWidth],
  );
  // Rendering an unchanged table would drop the keyboard focus from its row.
  const renderTable = memoizeLast(
    renderFunctionTable,
    (_, { sort, ascending }, { sums, matchMask }) => [sort, ascending, sums, matchMask],
  );

  return (state) => {
    const sums = getSums(profile, state);
    const matchMask = getMatchMask(profile.names, state.search);

    renderControls(profile, state);
    renderSummary(
      profile,
      sums,
      state.search ? getMatchedWeight(profile, sums, matchMask) : undefined,
    );
    renderTimeline(state);
    if (state.symbol !== NO_SYMBOL) {
      const symbolSums = getSymbolSums(profile, sums);
      renderDetails(profile, state.symbol, { sums, symbolSums }, updateState);
    }
    if (state.view === "flame")
      flameGraph.render(state, getFlameTree(profile, sums, state.inverted), matchMask);
    if (state.view === "table") {
      const symbolSums = getSymbolSums(profile, sums);
      renderTable(profile, state, { sums, symbolSums, matchMask }, updateState);
    }
  };
}

/** @param {Profile} profile */
export function startApp(profile) {
  const readUrlState = () => parseState(location.hash.slice(1), profile);
  let state = readUrlState();

  /** @type {UpdateState} */
  const updateState = (change, { replaceHistory = false } = {}) => {
    state = { ...state, ...change };
    render(state);
    const url = `#${serializeState(state)}`;
    if (replaceHistory) history.replaceState(null, "", url);
    else history.pushState(null, "", url);
  };
  const render = createRenderer(profile, updateState);

  initControls(
    profile,
    createActions(() => state, updateState),
    updateState,
  );
  addEventListener("resize", () => render(state));
  addEventListener("popstate", () => {
    state = readUrlState();
    render(state);
  });
  render(state);
  getElement("graph").focus();
}
