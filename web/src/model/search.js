// Matches function names against the search query.

/**
 * Returns undefined if `query` is not a valid regular expression, such as "operator(".
 * @param {string} query
 */
function compilePattern(query) {
  try {
    return new RegExp(query, "i");
  } catch {
    return undefined;
  }
}

/**
 * Returns a mask with 1 for each name that contains `query` as a substring or matches it as a
 * regular expression, ignoring case. An empty query matches nothing.
 * @param {string[]} names
 * @param {string} query
 */
export function matchNames(names, query) {
  if (!query) return new Uint8Array(names.length);
  const substring = query.toLowerCase();
  const pattern = compilePattern(query);
  return Uint8Array.from(names, (name) =>
    name.toLowerCase().includes(substring) || pattern?.test(name) ? 1 : 0,
  );
}
