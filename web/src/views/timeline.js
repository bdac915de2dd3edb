// The timeline, with one track for each thread. Selecting a span or threads filters every view.

import { rankByWeight, sumThreads, sumTimeBins } from "#model/aggregate.js";
import { DEFAULT_STATE } from "#state.js";
import { createPaintScheduler, resetCanvas } from "#util/canvas.js";
import { formatColor, HUES } from "#util/color.js";
import { createElement, getCssVariable, getElement, getTypedElement } from "#util/dom.js";
import { memoizeLast } from "#util/memoize.js";

/** @import { Profile, TimeKind } from "#model/decode.js" */
/** @import { State, UpdateState } from "#state.js" */

/** @typedef {ReturnType<typeof resetCanvas>} Surface */

const TRACK_HEIGHT_PX = 22;
const MAX_BAR_HEIGHT_PX = TRACK_HEIGHT_PX - 3;
const AXIS_HEIGHT_PX = 18;
const MIN_TICK_SPACING_PX = 110;
const MIN_DRAG_DISTANCE_PX = 3;
const MIN_BIN_WIDTH_PX = 2;
/** A bin is long enough for several samples, even if there are more pixels than samples. */
const MIN_BIN_DURATION_NS = 4e6;
const MAX_TRACK_COUNT = 200;

/**
 * Returns the threads of each track, by descending weight. The last track gets all the rest.
 * @param {Profile} profile
 */
function assignTracks(profile) {
  const threads = rankByWeight(sumThreads(profile));
  return threads
    .slice(0, MAX_TRACK_COUNT)
    .map((thread, track) => (track === MAX_TRACK_COUNT - 1 ? threads.slice(track) : [thread]));
}

/**
 * @param {Surface} surface
 * @param {number} durationNs
 */
function paintAxis({ context, width }, durationNs) {
  const minStepNs = (durationNs * MIN_TICK_SPACING_PX) / width;
  const powerOfTen = 10 ** Math.floor(Math.log10(minStepNs));
  const stepNs = powerOfTen * ([1, 2, 5].find((factor) => factor * powerOfTen >= minStepNs) ?? 10);
  context.globalAlpha = 1;
  context.fillStyle = getCssVariable("--dim");
  for (let timeNs = 0; timeNs < durationNs; timeNs += stepNs) {
    const x = (width * timeNs) / durationNs;
    context.fillRect(x, 3, 1, AXIS_HEIGHT_PX - 5);
    context.fillText(`${Number((timeNs / 1e9).toPrecision(6))} s`, x + 4, AXIS_HEIGHT_PX / 2);
  }
}

/**
 * @param {Surface} surface
 * @param {Profile["losses"]} losses
 */
function paintLosses({ context, width, height }, losses) {
  context.globalAlpha = 0.45;
  context.fillStyle = getCssVariable("--bad");
  for (const { start, end } of losses)
    context.fillRect(width * start, 0, Math.max(MIN_BIN_WIDTH_PX, width * (end - start)), height);
}

/**
 * Dims the time outside the selected span.
 * @param {Surface} surface
 * @param {number[]} span
 */
function paintSelection({ context, width, height }, [start, end]) {
  context.globalAlpha = 0.7;
  context.fillStyle = getCssVariable("--page");
  context.fillRect(0, 0, width * start, height);
  context.fillRect(width * end, 0, width, height);
}

export class Timeline {
  #profile;
  #updateState;
  #tracks;
  #buttons;
  #container = getElement("timeline");
  #canvas = getTypedElement("tracks", HTMLCanvasElement);
  #schedulePaint = createPaintScheduler(() => this.#paint());
  #getHistograms = memoizeLast(sumTimeBins);
  /** @type {Pick<State, "span" | "threads">} */
  #selection = DEFAULT_STATE;

  /**
   * @param {Profile} profile
   * @param {UpdateState} updateState
   */
  constructor(profile, updateState) {
    this.#profile = profile;
    this.#updateState = updateState;
    this.#tracks = assignTracks(profile);
    this.#buttons = this.#tracks.map((threads) => this.#createTrackButton(threads));
    getElement("threads").append(...this.#buttons);
    this.#container.hidden = profile.isDiff || !profile.durationNs;
    this.#canvas.style.height = `${AXIS_HEIGHT_PX + this.#tracks.length * TRACK_HEIGHT_PX}px`;
    this.#canvas.addEventListener("pointerdown", (event) => this.#startDrag(event));
  }

  /** @param {Pick<State, "span" | "threads">} selection */
  render(selection) {
    this.#selection = selection;
    if (this.#container.hidden) return;
    for (const [track, button] of this.#buttons.entries())
      button.ariaPressed = String(this.#isSelected(this.#tracks[track]));
    this.#schedulePaint();
  }

  /** @param {number[]} threads The threads of one track. */
  #isSelected(threads) {
    return this.#selection.threads.includes(threads[0]);
  }

  /** @param {number[]} threads */
  #createTrackButton(threads) {
    const label =
      threads.length > 1 ? `${threads.length} more threads` : this.#profile.threads[threads[0]];
    const button = createElement("button", "", label);
    button.addEventListener("click", () => {
      const otherThreads = this.#selection.threads.filter((thread) => !threads.includes(thread));
      this.#updateState({
        threads: this.#isSelected(threads) ? otherThreads : [...otherThreads, ...threads],
      });
    });
    return button;
  }

  /**
   * Returns the span between two x coordinates, or an empty span for a click.
   * @param {number} startX
   * @param {number} endX
   */
  #getSpan(startX, endX) {
    if (Math.abs(endX - startX) < MIN_DRAG_DISTANCE_PX) return [];
    return [Math.min(startX, endX), Math.max(startX, endX)].map((x) => {
      const fraction = Math.min(1, Math.max(0, x / this.#canvas.clientWidth));
      return Number(fraction.toFixed(4));
    });
  }

  /** @param {PointerEvent} event */
  #startDrag({ offsetX: startX, pointerId }) {
    const canvas = this.#canvas;
    canvas.setPointerCapture(pointerId);
    canvas.onpointermove = ({ offsetX }) =>
      this.render({ ...this.#selection, span: this.#getSpan(startX, offsetX) });
    canvas.onpointerup = ({ offsetX }) => {
      const span = this.#getSpan(startX, offsetX);
      canvas.onpointermove = null;
      canvas.onpointerup = null;
      this.render({ ...this.#selection, span });
      this.#updateState({ span });
    };
  }

  #paint() {
    const surface = resetCanvas(this.#canvas);
    if (!surface.width) return;
    this.#paintTracks(surface);
    paintAxis(surface, this.#profile.durationNs);
    paintLosses(surface, this.#profile.losses);
    if (this.#selection.span.length) paintSelection(surface, this.#selection.span);
  }

  /**
   * Returns the weight of a full-height bar: the duration of a bin, or else the largest bin.
   * @param {Float32Array[]} histograms
   * @param {number} binCount
   */
  #getFullBarWeight(histograms, binCount) {
    if (this.#profile.events[0].unit === "nanoseconds") return this.#profile.durationNs / binCount;
    return Math.max(...histograms.map((bins) => bins.reduce((max, bin) => Math.max(max, bin), 0)));
  }

  /** @param {Surface} surface */
  #paintTracks({ context, width }) {
    const { durationNs, rows } = this.#profile;
    const binCount = Math.ceil(
      Math.min(width / MIN_BIN_WIDTH_PX, durationNs / MIN_BIN_DURATION_NS),
    );
    const histograms = this.#getHistograms(this.#profile, this.#tracks, binCount);
    const fullBarWeight = this.#getFullBarWeight(histograms, binCount);
    /** @param {TimeKind} kind */
    const getBins = (kind) => histograms[rows.timeKind.labels.indexOf(kind)];
    // The series are stacked from the bottom up.
    const series = [
      { bins: getBins("onCpu"), color: getCssVariable("--accent") },
      { bins: getBins("runnable"), color: formatColor(HUES.native, "55%") },
      { bins: getBins("blocked"), color: getCssVariable("--line") },
    ];

    for (const [track, threads] of this.#tracks.entries()) {
      const trackY = AXIS_HEIGHT_PX + track * TRACK_HEIGHT_PX;
      context.globalAlpha = this.#isSelected(threads) || !this.#selection.threads.length ? 1 : 0.3;
      for (let bin = 0; bin < binCount; bin++) {
        const x = Math.round((bin * width) / binCount);
        const barWidth = Math.round(((bin + 1) * width) / binCount) - x;
        let remainingHeight = MAX_BAR_HEIGHT_PX;
        for (const { bins, color } of series) {
          const barHeight = Math.min(
            remainingHeight,
            (MAX_BAR_HEIGHT_PX * bins[track * binCount + bin]) / fullBarWeight,
          );
          if (!barHeight) continue;
          remainingHeight -= barHeight;
          context.fillStyle = color;
          context.fillRect(x, trackY + remainingHeight, barWidth, barHeight);
        }
      }
    }
  }
}
