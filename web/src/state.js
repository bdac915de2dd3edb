// The view state. It is stored in the URL fragment, so a link or the Back button restores it.

export const VIEWS = /** @type {const} */ (["flame", "table", "ledger"]);
export const COLOR_MODES = /** @type {const} */ (["kind", "image"]);
export const TIME_FILTERS = /** @type {const} */ (["all", "on", "off", "blocked", "runnable"]);
export const SIDES = /** @type {const} */ (["after", "before"]);
const SORT_KEYS = /** @type {const} */ (["self", "total", "image", "name"]);
const THEMES = /** @type {const} */ (["", "light", "dark"]);

export const NO_SYMBOL = -1;

/**
 * @typedef {object} State
 * @property {typeof VIEWS[number]} view
 * @property {number[]} zoom The frames from the root to the box that has the full width.
 * @property {string} search
 * @property {boolean} inverted
 * @property {typeof COLOR_MODES[number]} color
 * @property {typeof TIME_FILTERS[number]} kind
 * @property {typeof SIDES[number]} side
 * @property {number[]} span Start and end, from 0 to 1, or empty for the entire recording.
 * @property {number[]} threads Empty for all threads.
 * @property {number} symbol The symbol in the details panel, or NO_SYMBOL.
 * @property {typeof SORT_KEYS[number]} sort
 * @property {boolean} ascending
 * @property {typeof THEMES[number]} theme Empty for the system's theme.
 */

/**
 * Applies `change` to the state. With `replaceHistory`, it adds no entry to the browser history.
 * @typedef {(change: Partial<State>, options?: {replaceHistory?: boolean}) => void} UpdateState
 */

/** @type {Readonly<State>} */
export const DEFAULT_STATE = {
  view: "flame",
  zoom: [],
  search: "",
  inverted: false,
  color: "kind",
  kind: "all",
  side: "after",
  span: [],
  threads: [],
  symbol: NO_SYMBOL,
  sort: "self",
  ascending: false,
  theme: "",
};

/** Saved links contain this spelling of the key. */
const COLOR_URL_KEY = "colour";

/**
 * Returns `text` if it is one of `choices`, and otherwise the first choice, which is the default.
 * @template {string} Choice
 * @param {string | null} text
 * @param {readonly Choice[]} choices
 */
export function parseChoice(text, choices) {
  return choices.find((choice) => choice === text) ?? choices[0];
}

/**
 * Parses a list of integers, and drops each one that is not from 0 to `limit` - 1.
 * @param {string | null} text
 * @param {number} limit
 */
function parseIndexes(text, limit) {
  const items = (text ?? "").split("_");
  return items
    .filter((item) => /^\d+$/.test(item))
    .map(Number)
    .filter((index) => index < limit);
}

/** @param {string | null} text */
function parseSpan(text) {
  const span = (text ?? "").split("_").map(parseFloat);
  const [start, end] = span;
  return span.length === 2 && start >= 0 && start <= end && end <= 1 ? span : [];
}

/**
 * Parses a URL `fragment` without its "#". A missing or invalid value becomes the default.
 * @param {string} fragment
 * @param {{names: string[], threads: string[]}} profile Sets the limits of the indexes.
 * @returns {State}
 */
export function parseState(fragment, profile) {
  const parameters = new URLSearchParams(fragment);
  return {
    view: parseChoice(parameters.get("view"), VIEWS),
    zoom: parseIndexes(parameters.get("zoom"), Infinity),
    search: parameters.get("search") ?? "",
    inverted: parameters.get("inverted") === "true",
    color: parseChoice(parameters.get(COLOR_URL_KEY), COLOR_MODES),
    kind: parseChoice(parameters.get("kind"), TIME_FILTERS),
    side: parseChoice(parameters.get("side"), SIDES),
    span: parseSpan(parameters.get("span")),
    threads: parseIndexes(parameters.get("threads"), profile.threads.length),
    symbol: parseIndexes(parameters.get("symbol"), profile.names.length)[0] ?? NO_SYMBOL,
    sort: parseChoice(parameters.get("sort"), SORT_KEYS),
    ascending: parameters.get("ascending") === "true",
    theme: parseChoice(parameters.get("theme"), THEMES),
  };
}

/** @param {State[keyof State]} value */
function serializeValue(value) {
  return Array.isArray(value) ? value.join("_") : String(value);
}

/**
 * Returns the URL fragment for `state`, without "#" and without default values.
 * @param {State} state
 */
export function serializeState(state) {
  const parameters = new URLSearchParams();
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(DEFAULT_STATE))) {
    const text = serializeValue(state[key]);
    if (text !== serializeValue(DEFAULT_STATE[key]))
      parameters.set(key === "color" ? COLOR_URL_KEY : key, text);
  }
  return parameters.toString();
}
