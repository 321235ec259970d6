// Transient notifications.

import { createElement } from "./dom.js";
import { RequestError } from "./http.js";

const TOAST_DURATION_MS = 5000;
const UNDO_DURATION_MS = 15_000;
const toast = document.querySelector("#toast");
let hideTimer;

function hideToast() {
  toast.hidden = true;
}

/** Show `message`, with an Undo button if `undo` is given. */
export function showToast(message, undo) {
  toast.replaceChildren(message);
  if (undo) {
    const button = createElement("button", { className: "button", textContent: "Undo" });
    button.addEventListener("click", () => {
      hideToast();
      runButtonTask(button, undo);
    });
    toast.append(button);
  }
  toast.hidden = false;
  clearTimeout(hideTimer);
  hideTimer = setTimeout(hideToast, undo ? UNDO_DURATION_MS : TOAST_DURATION_MS);
}

export function showRequestError(error) {
  if (!(error instanceof RequestError)) throw error;
  showToast(error.message);
}

/** Mark `button` as busy while `task` runs, ignore repeated clicks, and report a failed request. */
export async function runButtonTask(button, task) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  try {
    await task();
  } catch (error) {
    showRequestError(error);
  } finally {
    button.ariaBusy = null;
  }
}
