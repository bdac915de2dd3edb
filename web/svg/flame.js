// Adds zoom and search to the SVG flame graph that src/export/svg.c writes.
{
  const MIN_LABELED_WIDTH_FRACTION = 0.01;

  /**
   * Reads one box from its svg `element`. Positions are percentages of the graph's width.
   * @param {Element} element
   */
  const parseBox = (element) => {
    const [title, rectangle, label] = element.children;
    return {
      element,
      rectangle,
      label,
      // The title is the function name followed by statistics in parentheses.
      name: title.textContent.replace(/ \([^(]*$/, ""),
      xPercent: parseFloat(element.getAttribute("x") ?? ""),
      widthPercent: parseFloat(element.getAttribute("width") ?? ""),
      fillColor: rectangle.getAttribute("fill") ?? "",
    };
  };

  const boxes = [...document.querySelectorAll("g > svg")].map(parseBox);

  /**
   * Rescales all boxes so that `target` has the full width.
   * @param {{xPercent: number, widthPercent: number}} target
   */
  const zoomToBox = (target) => {
    for (const { element, label, name, xPercent, widthPercent } of boxes) {
      const offsetPercent = xPercent - target.xPercent;
      const start = Math.max(0, offsetPercent / target.widthPercent);
      const end = Math.min(1, (offsetPercent + widthPercent) / target.widthPercent);
      element.setAttribute("x", `${100 * start}%`);
      element.setAttribute("width", `${100 * Math.max(0, end - start)}%`);
      label.textContent = end - start > MIN_LABELED_WIDTH_FRACTION ? name : "";
    }
  };

  /** @param {string | null} query An empty or null query removes the highlights. */
  const highlightMatches = (query) => {
    for (const { rectangle, name, fillColor } of boxes)
      rectangle.setAttribute("fill", query && name.includes(query) ? "violet" : fillColor);
  };

  for (const box of boxes) box.element.addEventListener("click", () => zoomToBox(box));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") zoomToBox(boxes[0]);
    if (event.key !== "/") return;
    event.preventDefault();
    highlightMatches(prompt("Highlight the functions whose name contains:"));
  });
}
