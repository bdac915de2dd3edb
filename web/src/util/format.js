// Formats numbers for display.

/** @import { Unit } from "#model/decode.js" */

/** @param {number} fraction NaN, the fraction of an empty selection, is shown as 0. */
export function formatPercent(fraction) {
  return `${(100 * (fraction || 0)).toFixed(fraction < 0.1 ? 2 : 1)}%`;
}

/**
 * Formats an interval of fractions in percent, without the percent sign.
 * @param {{low: number, high: number}} interval
 */
export function formatInterval({ low, high }) {
  return `${(100 * low).toFixed(1)}–${(100 * high).toFixed(1)}`;
}

/** @param {number} count */
export function formatCount(count) {
  return Math.round(count).toLocaleString("en");
}

/**
 * @param {number} weight
 * @param {Unit} unit
 */
export function formatWeight(weight, unit) {
  if (unit === "count") return formatCount(weight);
  return weight >= 1e9 ? `${(weight / 1e9).toFixed(2)} s` : `${(weight / 1e6).toFixed(1)} ms`;
}
