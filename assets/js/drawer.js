// The scan drawer takes the keyboard focus when it opens, and restores it when it closes.

import { subscribe } from "./dom.js";
import { hasValue, updateView } from "./view.js";

let previousFocus = null;

subscribe("change", () => {
  const drawer = document.querySelector(".drawer");
  if (drawer && hasValue("scan") && !previousFocus) {
    previousFocus = document.activeElement;
    drawer.focus();
  } else if (!hasValue("scan") && previousFocus) {
    previousFocus.focus({ preventScroll: true });
    previousFocus = null;
  }
});

addEventListener("keydown", (event) => {
  const hasOverlay = document.querySelector(":popover-open, dialog[open]");
  if (event.key === "Escape" && hasValue("scan") && !hasOverlay) updateView({ scan: null });
});
