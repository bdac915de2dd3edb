// Canvas setup and paint scheduling.

/**
 * Clears `canvas` and matches its resolution to the screen's. Coordinates stay in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function resetCanvas(canvas) {
  const context = canvas.getContext("2d");
  if (!context) throw new Error(`canvas #${canvas.id} has no 2D context`);
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

/**
 * Returns a function that schedules `paint` for the next animation frame, at most once per frame.
 * @param {() => void} paint
 */
export function createPaintScheduler(paint) {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    requestAnimationFrame(() => {
      isScheduled = false;
      paint();
    });
  };
}
