// Typed element lookup and element creation.

/**
 * Returns the element with `id`. Throws unless it exists and is an instance of `type`.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function getTypedElement(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`element #${id} is missing`);
  return element;
}

/** @param {string} id */
export function getElement(id) {
  return getTypedElement(id, HTMLElement);
}

/**
 * Creates an element. Strings in `children` become text nodes and are never parsed as HTML.
 * @param {keyof HTMLElementTagNameMap} tagName
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function createElement(tagName, className, ...children) {
  const element = document.createElement(tagName);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} name */
export function getCssVariable(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}
