// A cache of one result.

/**
 * Wraps `compute` so that it runs only if the key of its arguments differs from the last call's.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @param {(...args: Arguments) => unknown[]} [getKey] Returns values to compare by identity. The
 *   default key is the arguments themselves.
 * @returns {(...args: Arguments) => Result}
 */
export function memoizeLast(compute, getKey = (...args) => args) {
  /** @type {{key: unknown[], result: Result} | undefined} */
  let cached;
  return (...args) => {
    const key = getKey(...args);
    if (!cached || cached.key.some((value, index) => value !== key[index]))
      cached = { key, result: compute(...args) };
    return cached.result;
  };
}
