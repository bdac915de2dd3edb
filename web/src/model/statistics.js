// Confidence intervals. tests/files/wilson_intervals.json holds this code and the C code to the
// same results.

const Z_95 = 1.959964;

/**
 * Computes Wilson's 95% score interval for `fraction`.
 * @param {number} fraction
 * @param {number} sampleCount
 */
export function computeWilsonInterval(fraction, sampleCount) {
  const zSquared = Z_95 ** 2;
  const denominator = sampleCount + zSquared;
  const center = (sampleCount * fraction + zSquared / 2) / denominator;
  // Rounding errors can put a sum of weights slightly above the total.
  const variance = Math.max(0, sampleCount * fraction * (1 - fraction));
  const marginOfError = (Z_95 * Math.sqrt(variance + zSquared / 4)) / denominator;
  return { low: Math.max(0, center - marginOfError), high: Math.min(1, center + marginOfError) };
}
