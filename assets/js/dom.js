// DOM helpers, and the application's event bus.

export function createElement(tagName, properties = {}) {
  return Object.assign(document.createElement(tagName), properties);
}

export function queryAll(selector, root = document) {
  return [...root.querySelectorAll(selector)];
}

/** Skip redundant writes: setting an attribute invalidates styles even if its value is unchanged. */
export function assignIfChanged(target, name, value) {
  if (target[name] !== value) target[name] = value;
}

/** Delegate clicks on `selector`, so that the listener survives page renders. */
export function onClick(selector, listener) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest?.(selector);
    if (target) listener(target, event);
  });
}

/** A hidden tab never paints, so it does not wait. */
export async function waitForPaint() {
  if (!document.hidden) await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

export function isEqual(first, second) {
  return JSON.stringify(first) === JSON.stringify(second);
}

/**
 * Dispatch an application event:
 * - `mount`, `unmount`: a page was rendered, or is about to be replaced.
 * - `change`: the view changed. `idle`: it has stopped changing.
 * - `selection`: the selected scans changed.
 * - `first-render`, `render`: a section has drawn its first changed plot, or all its panels.
 */
export function emit(name, detail) {
  document.dispatchEvent(new CustomEvent(`fcdash:${name}`, { detail }));
}

export function subscribe(name, listener) {
  document.addEventListener(`fcdash:${name}`, (event) => listener(event.detail));
}
