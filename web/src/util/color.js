// The colors of frames. Hues are in degrees.

import { getFrameSymbol, isFrameInlined, ROOT_FRAME } from "#model/frame.js";

/** @import { Profile } from "#model/decode.js" */
/** @import { State } from "#state.js" */

export const HUES = {
  native: 32,
  inlined: 182,
  kernel: 268,
  jit: 112,
  increase: 4,
  decrease: 214,
  match: 315,
};

/** The hue value that stands for gray. */
export const NO_HUE = -1;

/** Multiples of the golden angle give consecutive images distant hues. */
const GOLDEN_ANGLE = 137.5;

/** A hash of the name shifts a hue by up to this much, so that adjacent boxes differ. */
const MAX_HUE_SHIFT = 9;

/** @param {string} text */
function hashString(text) {
  let hash = 7;
  for (let index = 0; index < text.length; index++)
    hash = (Math.imul(hash, 31) + text.charCodeAt(index)) >>> 0;
  return hash;
}

/**
 * @param {number} hue
 * @param {string} lightness A CSS percentage.
 */
export function formatColor(hue, lightness) {
  return `hsl(${hue} ${hue === NO_HUE ? 6 : 62}% ${lightness})`;
}

/**
 * @param {Profile} profile
 * @param {number} frame
 * @param {State["color"]} colorMode
 */
export function getFrameHue(profile, frame, colorMode) {
  if (frame === ROOT_FRAME) return NO_HUE;
  const symbol = getFrameSymbol(frame);
  const kind = profile.symbols.kind.labels[profile.symbols.kind.values[symbol]];
  if (kind === "truncation") return NO_HUE;
  if (profile.isDiff) {
    const change = profile.changes[symbol];
    return change ? HUES[change.direction] : NO_HUE;
  }
  if (colorMode === "image") return (profile.symbols.image[symbol] * GOLDEN_ANGLE) % 360;
  const baseHue = kind === "native" && isFrameInlined(frame) ? HUES.inlined : HUES[kind];
  return baseHue - MAX_HUE_SHIFT + (hashString(profile.names[symbol]) % (2 * MAX_HUE_SHIFT + 1));
}
