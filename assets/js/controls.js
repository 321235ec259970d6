// Two-way binding between the controls and the view. The server renders each control at its default.

import { getTriggeredInputs, registerCallback, setProps } from "./dash.js";
import { assignIfChanged, isEqual, queryAll, subscribe } from "./dom.js";
import { createSlider, renderSlider } from "./sliders.js";
import { getValue, getValues, hasValue, isSharedKey, setResetRules, updateView } from "./view.js";

const controls = new Map();
let conditionalElements = [];
let focusedLabel = null;

/** Show the values that a result chose for automatic parameters, and its slider ranges and options. */
export function applyResultHints(automaticValues, ranges) {
  for (const key of Object.keys({ ...automaticValues, ...ranges })) {
    const control = controls.get(key);
    if (control?.kind === "slider") {
      if (key in automaticValues) control.automaticValue = automaticValues[key];
      control.range = ranges[key] ?? control.range;
      renderControl(control);
    } else if (control?.kind === "choice") {
      const hasNewOptions = key in ranges && !isEqual(ranges[key], control.range);
      control.range = ranges[key] ?? control.range;
      control.automaticValue = typeof automaticValues[key] === "string" ? automaticValues[key] : null;
      renderControl(control, hasNewOptions ? { data: control.range } : {});
    }
  }
}

function getDefault(control) {
  if (!control.extraDefault) return control.default;
  const [value, conditions] = control.extraDefault;
  const values = control.default.filter((covariate) => covariate !== getValue("label")); // never its own covariate
  return Object.entries(conditions).every(matchesCondition) ? [...values, value] : values;
}

function parseValue(control) {
  const { key, kind, options } = control;
  if (kind === "choices" && hasValue(key)) return getValues(key);
  const text = getValue(key);
  if (!text) return getDefault(control);
  if (kind === "switch") return text.toLowerCase() === "true";
  if (kind === "slider") return Number.isFinite(Number(text)) ? Number(text) : control.default;
  return options && !options.includes(text) ? control.default : text;
}

function renderControl(control, props = {}) {
  if (control.kind === "slider") return renderSlider(control, parseValue(control));
  const isSwitch = control.kind === "switch";
  const value = parseValue(control) ?? control.automaticValue ?? null;
  if (!isEqual(value, control.displayedValue)) {
    control.displayedValue = value;
    control.pendingUpdates.push(value);
    props[isSwitch ? "checked" : "value"] = value;
  }
  if (Object.keys(props).length) setProps({ [isSwitch ? "switch" : "control"]: control.key }, props);
}

/** `expected` is a value, a list of values, or a boolean for whether `key` has any value. */
function matchesCondition([key, expected]) {
  const value = controls.has(key) ? parseValue(controls.get(key)) : getValue(key);
  if (typeof expected === "boolean") return Boolean(Array.isArray(value) ? value.length : value) === expected;
  return [expected].flat().includes(String(value));
}

/** Count the non-default settings in each collapsed group, so that none takes effect unnoticed. */
function renderChangeCounts() {
  const changedControls = [...controls.values()].filter(
    (control) => !control.element.closest("[hidden]") && !isEqual(parseValue(control), getDefault(control)),
  );
  for (const summary of queryAll("aside summary")) {
    const count = changedControls.filter(({ element }) => summary.parentElement.contains(element)).length;
    assignIfChanged(summary.dataset, "changed", String(count));
  }
}

subscribe("mount", () => {
  controls.clear();
  for (const element of queryAll("[data-control]")) {
    const control = { ...JSON.parse(element.dataset.control), element };
    control.pendingUpdates = [control.displayedValue];
    if (control.kind === "slider") createSlider(control);
    controls.set(control.key, control);
  }
  conditionalElements = queryAll("[data-when]").map((element) => [
    element,
    JSON.parse(element.dataset.when).map(Object.entries),
  ]);
  setResetRules([...controls.values()].map(({ key, resetBy = [], options }) => ({ key, resetBy, options })));
  // Another study or filter renders the page again; Tab must continue from the same control.
  const focusedInput = queryAll(".control input").find((input) => focusedLabel && input.ariaLabel === focusedLabel);
  const focusedElement = focusedInput?.closest(".control");
  if (focusedElement) Object.assign(focusedElement, { tabIndex: -1 }).focus({ preventScroll: true });
});

subscribe("unmount", () => controls.clear());

// The focus is recorded here, because a control loses it while a change is being stored.
addEventListener("focusin", ({ target }) => {
  focusedLabel = target.matches(".control input") ? target.ariaLabel : null;
});

subscribe("change", () => {
  for (const control of controls.values()) renderControl(control);
  for (const [element, alternatives] of conditionalElements) {
    assignIfChanged(element, "hidden", !alternatives.some((conditions) => conditions.every(matchesCondition)));
    assignIfChanged(element.dataset, "evaluated", "");
  }
  renderChangeCounts();
});

// Dash reports initial values and `setProps` calls like user input. Those are in `pendingUpdates`.
registerCallback("handleControlInput", () => {
  for (const { name, value = null } of getTriggeredInputs()) {
    const control = controls.get(name);
    if (!control) continue;
    const updateIndex = control.pendingUpdates.findLastIndex((update) => isEqual(update, value));
    control.pendingUpdates.splice(0, updateIndex < 0 ? Infinity : updateIndex + 1);
    if (updateIndex >= 0 || isEqual(value, control.displayedValue)) continue;
    control.displayedValue = value;
    // Defaults differ between pages, so a shared choice is stored even if it is this page's default.
    const isImplied = isEqual(value, getDefault(control)) && !(isSharedKey(name) && control.kind === "choice");
    updateView({ [name]: isImplied ? null : value });
  }
});
