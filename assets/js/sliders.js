// A slider and its text box. Both are native inputs: React and Dash would add a third to each step's latency.

import { createElement } from "./dom.js";
import { updateView } from "./view.js";

const MAX_DECIMALS = 12;

export function createSlider(control) {
  const { key, title, element } = control;
  const track = createElement("input", { type: "range", ariaLabel: title });
  const readout = createElement("input", { inputMode: "decimal", ariaLabel: `${title}, exact value` });
  track.addEventListener("input", () => {
    const toChanges = (value) => ({ [key]: value === control.default ? null : value });
    const { valueAsNumber: value, step, min, max } = track;
    const stepCount = Math.round((value - control.trackValue) / step);
    const nextValue = Number((value + stepCount * step).toFixed(MAX_DECIMALS));
    const isStepping = Math.abs(stepCount) === 1 && min <= nextValue && nextValue <= max;
    updateView(toChanges(value), isStepping ? toChanges(nextValue) : null);
  });
  readout.addEventListener("change", () => updateView({ [key]: readout.value.trim().replace(",", ".") || null }));
  element.querySelector(".track").replaceChildren(track);
  element.querySelector(".readout").replaceChildren(readout);
  Object.assign(control, { track, readout });
}

/** A `value` of null shows the automatic value, which the last result reported. */
export function renderSlider(control, value) {
  const { key, element, track, readout, isInteger } = control;
  const [min, max] = control.range;
  const number = value ?? control.automaticValue ?? null;
  const state = JSON.stringify([value, number, min, max]);
  if (state === control.renderedState) return;
  control.renderedState = state;
  // Between 100 and 1,000 steps.
  const decimals = isInteger ? 0 : Math.min(MAX_DECIMALS, Math.max(0, 2 - Math.floor(Math.log10(max - min || 1))));
  Object.assign(track, { min: min.toFixed(decimals), max, step: (10 ** -decimals).toFixed(decimals) });
  track.value = number ?? (key.startsWith("max_") ? max : min);
  control.trackValue = track.valueAsNumber;
  track.style.setProperty("--fraction", (track.value - track.min) / (max - track.min) || 0);
  readout.value = number === null ? "" : Number(isInteger ? number : number.toPrecision(4));
  element.querySelector(".auto")?.setAttribute("aria-pressed", value === null);
}
