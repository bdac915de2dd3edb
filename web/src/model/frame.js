// A frame is twice a symbol index, plus one if the call was inlined. The `zoom` key of the URL
// contains frames.

/** The frame of a flame graph's root. Its symbol index is -1. */
export const ROOT_FRAME = -1;

/** @param {number} frame */
export function getFrameSymbol(frame) {
  return frame >> 1;
}

/** @param {number} frame */
export function isFrameInlined(frame) {
  return frame !== ROOT_FRAME && (frame & 1) === 1;
}
