// The header, the toolbar, the legend and the keyboard shortcuts.

import { ACTION_BY_KEY } from "#actions.js";
import { COLOR_MODES, NO_SYMBOL, parseChoice, SIDES, TIME_FILTERS, VIEWS } from "#state.js";
import { formatColor, HUES } from "#util/color.js";
import { createElement, getCssVariable, getElement, getTypedElement } from "#util/dom.js";
import { formatCount, formatPercent, formatWeight } from "#util/format.js";

/** @import { Actions } from "#actions.js" */
/** @import { Sums } from "#model/aggregate.js" */
/** @import { Profile } from "#model/decode.js" */
/** @import { State, UpdateState } from "#state.js" */

const SYMBOL_KIND_LEGEND = [
  { label: "native", hue: HUES.native },
  { label: "inlined", hue: HUES.inlined },
  { label: "kernel", hue: HUES.kernel },
  { label: "JIT", hue: HUES.jit },
];
const DIFF_LEGEND = [
  { label: "grew significantly", hue: HUES.increase },
  { label: "shrank significantly", hue: HUES.decrease },
];

/** The id of each select element is the key of the state that it controls. */
const CHOICES_BY_SELECT_ID = { kind: TIME_FILTERS, side: SIDES, color: COLOR_MODES };

/** @param {Profile} profile */
function renderStaticContent(profile) {
  const { values, labels } = profile.rows.timeKind;
  document.title = `${profile.title} – sonde`;
  getElement("title").textContent = profile.title;
  getElement("quality").textContent = profile.quality.summary;
  getElement("quality").classList.toggle("clean", profile.quality.level === "clean");
  getElement("ledger-text").textContent = profile.qualityText;
  getElement("time-kind").hidden = values.every((value) => labels[value] === "onCpu");
  getElement("diff-side").hidden = !profile.isDiff;
  getElement("color-control").hidden = profile.isDiff;
}

/** @param {UpdateState} updateState */
function bindTabs(updateState) {
  for (const [index, view] of VIEWS.entries()) {
    const tab = getElement(`${view}-tab`);
    tab.addEventListener("click", () => updateState({ view }));
    tab.addEventListener("keydown", (event) => {
      const offset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!offset || event.altKey) return;
      const nextView = VIEWS[(index + offset + VIEWS.length) % VIEWS.length];
      updateState({ view: nextView });
      getElement(`${nextView}-tab`).focus();
    });
  }
}

/** @param {Actions} actions */
function bindShortcuts(actions) {
  addEventListener("keydown", (event) => {
    const actionName = ACTION_BY_KEY.get(event.key);
    const isTyping = event.target === getElement("search") && event.key !== "Escape";
    if (!actionName || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[actionName]();
  });
}

/**
 * Renders the content that does not depend on the state, and adds the event listeners.
 * @param {Profile} profile
 * @param {Actions} actions
 * @param {UpdateState} updateState
 */
export function initControls(profile, actions, updateState) {
  renderStaticContent(profile);
  bindTabs(updateState);
  bindShortcuts(actions);
  for (const [id, choices] of Object.entries(CHOICES_BY_SELECT_ID)) {
    const select = getTypedElement(id, HTMLSelectElement);
    select.addEventListener("change", () =>
      updateState({ [id]: parseChoice(select.value, choices) }),
    );
  }
  const searchInput = getTypedElement("search", HTMLInputElement);
  searchInput.addEventListener("input", () =>
    updateState({ search: searchInput.value }, { replaceHistory: true }),
  );
  getElement("inverted").addEventListener("change", actions.toggleInverted);
  getElement("quality").addEventListener("click", actions.showLedger);
  getElement("theme").addEventListener("click", actions.toggleTheme);
  getElement("reset").addEventListener("click", actions.resetState);
}

/**
 * @param {Profile} profile
 * @param {State} state
 */
function renderLegend(profile, state) {
  const legend = getElement("legend");
  legend.replaceChildren();
  if (state.color !== "kind") return;
  for (const { label, hue } of profile.isDiff ? DIFF_LEGEND : SYMBOL_KIND_LEGEND) {
    const swatch = createElement("i", "");
    swatch.style.background = formatColor(hue, getCssVariable("--lightness"));
    legend.append(swatch, label);
  }
}

/**
 * @param {Profile} profile
 * @param {State} state
 */
export function renderControls(profile, state) {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = state.theme || systemTheme;
  for (const view of VIEWS) {
    const isSelected = view === state.view;
    const tab = getElement(`${view}-tab`);
    tab.ariaSelected = String(isSelected);
    tab.tabIndex = isSelected ? 0 : -1;
    getElement(view).hidden = !isSelected;
  }
  for (const id of /** @type {const} */ (["kind", "side", "color"]))
    getTypedElement(id, HTMLSelectElement).value = state[id];
  getTypedElement("search", HTMLInputElement).value = state.search;
  getTypedElement("inverted", HTMLInputElement).checked = state.inverted;
  getElement("details").hidden = state.symbol === NO_SYMBOL;
  renderLegend(profile, state);
}

/**
 * @param {Profile} profile
 * @param {Sums} sums
 * @param {number | undefined} matchedWeight Undefined if there is no search query.
 */
export function renderSummary(profile, sums, matchedWeight) {
  const [{ name, unit }] = profile.events;
  getElement("summary").textContent =
    `${formatCount(sums.sampleCount)} samples of ${name}, ${formatWeight(sums.totalWeight, unit)}`;
  getElement("matched").textContent =
    matchedWeight === undefined ? "" : `${formatPercent(matchedWeight / sums.totalWeight)} match`;
}
