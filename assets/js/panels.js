// A panel shows one figure, table or text of a section's result.

import { assignIfChanged } from "./dom.js";
import { getPage } from "./view.js";

const FADE_DELAY_MS = 500;
const panelsByElement = new WeakMap();

/** Functions `(panel, content)` by panel kind. plots.js and grids.js add theirs. */
export const renderers = { text: renderHtml, table: renderHtml };

function renderHtml(panel, html) {
  panel.body.innerHTML = html;
}

/** The panel that contains `element`. */
export function getPanel(element) {
  return panelsByElement.get(element.closest("[data-section]"));
}

export class Panel {
  /** The query whose final result is displayed; null for a partial result. */
  renderedQuery = null;
  contentHash = "";
  isInViewport = false;
  #isEmpty = false;
  #fadeTimer;

  constructor(element) {
    const { section, kind, name } = element.dataset;
    Object.assign(this, { element, section, kind, name, body: element.querySelector(".body") });
    panelsByElement.set(element, this);
  }

  get isDisplayed() {
    return !this.element.closest("[hidden], details:not([open])");
  }

  /** Whether the panel shows the final result of the current view. */
  get isCurrent() {
    return this.element.ariaBusy !== "true" && this.element.dataset.state === "drawn";
  }

  /** The end of the URL that identifies the displayed content. */
  get path() {
    return `${getPage()}/${this.section}/${this.name}?${this.query}`;
  }

  /** The response omits `content` if it is unchanged, and gives null if the result has none. */
  async render({ content_hash, content, message }, query, isFinal) {
    Object.assign(this, { query, renderedQuery: isFinal ? query : null });
    if (message) this.body.dataset.message = message;
    if (content !== undefined) {
      this.contentHash = content_hash;
      this.#isEmpty = content === null;
    }
    const contentState = isFinal ? "drawn" : "partial";
    assignIfChanged(this.element.dataset, "state", message ? "message" : this.#isEmpty ? "empty" : contentState);
    if (content) await renderers[this.kind](this, content);
  }

  clear() {
    this.renderedQuery = null;
    this.element.dataset.state = "empty";
  }

  /** Stale content fades after a delay, so that a quick update never flickers. */
  setStale(isStale) {
    if (String(isStale) === this.element.ariaBusy) return;
    this.element.ariaBusy = String(isStale);
    clearTimeout(this.#fadeTimer);
    if (isStale) this.#fadeTimer = setTimeout(() => this.element.classList.add("stale"), FADE_DELAY_MS);
    else this.element.classList.toggle("stale", false);
  }
}
