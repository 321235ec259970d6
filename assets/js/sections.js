// A section is one analysis on a page. It requests its outdated panels, one request at a time.

import { applyResultHints } from "./controls.js";
import { emit, isEqual, onClick, queryAll, subscribe, waitForPaint } from "./dom.js";
import { requestJson } from "./http.js";
import { getPanel, Panel } from "./panels.js";
import { getSelectedScans } from "./selection.js";
import { cancelJob, isActive, renderStatus, watchJobs } from "./status.js";
import { deferIdle, getPage, getSearch, isIdle, predictSearch } from "./view.js";

const POLL_INTERVAL_MS = 120;
// A panel follows a moving slider if this fraction of it is in the viewport.
const MIN_VISIBLE_FRACTION = 0.4;
const SLOW_KINDS = ["plot", "grid"];
const SELECTION_KEY = "selected_scans";

const sections = new Map();
const viewportObserver = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) getPanel(entry.target).isInViewport = entry.intersectionRatio >= MIN_VISIBLE_FRACTION;
  },
  { threshold: MIN_VISIBLE_FRACTION },
);

export function getSectionQuery(name) {
  return sections.get(name).query;
}

class Section {
  status = null;
  prefetched = null; // the request for a slider's next step, as { body, response }
  #jobKey = null;
  #confirmedQuery = null; // the query for which the user started or retried the job
  #haltedQuery = null; // the query that failed, was refused or awaits confirmation
  #shouldRetry = false;
  #isRequesting = false;
  #pollTimer;

  constructor(name, { keys, live }) {
    Object.assign(this, { name, keys, isLive: live });
    this.panels = queryAll(`[data-section="${name}"]`).map((element) => new Panel(element));
    this.isPrimary = this.panels.some((panel) => panel.name === "answer" || panel.element.closest(".drawer"));
  }

  get query() {
    const scans = this.keys.includes(SELECTION_KEY) ? getSelectedScans() : [];
    const selection = new URLSearchParams(scans.map((scan) => [SELECTION_KEY, scan]));
    return getSearch(this.keys) + (selection.size ? `&${selection}` : "");
  }

  get #isMounted() {
    return sections.get(this.name) === this;
  }

  get #isOutdated() {
    const { query } = this;
    return (
      this.#haltedQuery !== query && this.panels.some((panel) => panel.renderedQuery !== query && panel.isDisplayed)
    );
  }

  /** A page's answer has the server to itself. A section with a job still reports in, to abandon an outdated one. */
  get #isWaitingForAnswer() {
    if (this.isPrimary || this.isLive || this.#jobKey || !isIdle()) return false;
    return sections.values().some((section) => section.isPrimary && section.#isOutdated);
  }

  retry() {
    this.#confirmedQuery = this.query;
    this.#shouldRetry = true;
    this.#haltedQuery = null;
    this.refresh();
  }

  markStalePanels() {
    const { query } = this;
    for (const panel of this.panels) panel.setStale(panel.renderedQuery !== query && this.#haltedQuery !== query);
  }

  async refresh() {
    const { query } = this;
    const wasIdle = isIdle();
    if (this.#isRequesting || !this.#isMounted || this.#haltedQuery === query || !(wasIdle || this.isLive)) return;
    if (this.#isWaitingForAnswer) return;
    const panels = this.#selectPanels(query, wasIdle);
    if (!panels.length) return;
    const update = this.#update(query, panels, wasIdle);
    await (wasIdle ? update : deferIdle(update));
  }

  /** While a slider moves, only plots and text in the viewport are updated. */
  #selectPanels(query, isViewIdle) {
    return this.panels.filter(
      (panel) =>
        panel.renderedQuery !== query &&
        panel.isDisplayed &&
        (isViewIdle || (panel.kind !== "grid" && panel.isInViewport)),
    );
  }

  #prefetchNextStep() {
    const query = predictSearch(this.keys);
    const panels = this.#selectPanels(query, false);
    if (query === null || !panels.length) return;
    const body = this.#buildRequestBody(query, panels, false);
    this.prefetched = { body, response: this.#sendRequest(body) };
  }

  async #update(query, panels, wasIdle) {
    this.#isRequesting = true;
    const startTime = performance.now();
    const response = await this.#requestPanels(query, panels, wasIdle);
    const requestMs = performance.now() - startTime;
    if (!this.#isMounted) return;
    if (wasIdle) this.#jobKey = response.status?.key;
    await this.#renderResponse(response, query, panels);
    this.#isRequesting = false;
    this.markStalePanels();
    emit("render", this.name);
    if (query !== this.query || wasIdle !== isIdle() || !response.status) this.refresh();
    else if (isActive(response.status)) this.#schedulePoll(requestMs);
    if (this.isPrimary && !this.#isOutdated) refreshSecondarySections();
  }

  async #requestPanels(query, panels, isViewIdle) {
    const body = this.#buildRequestBody(query, panels, isViewIdle);
    this.#shouldRetry = false;
    const response = isEqual(body, this.prefetched?.body) && (await this.prefetched.response);
    return response && !response.status ? response : this.#sendRequest(body);
  }

  #buildRequestBody(query, panels, is_idle) {
    return {
      query,
      is_idle,
      job: this.#jobKey,
      retry: this.#shouldRetry,
      is_confirmed: this.#confirmedQuery === query,
      panels: panels.map(({ kind, name, contentHash }) => ({ kind, name, content_hash: contentHash })),
    };
  }

  #sendRequest(body) {
    return requestJson("POST", `panels/${getPage()}/${this.name}`, body).catch(({ message }) => ({
      status: { state: "failed", message },
    }));
  }

  async #renderResponse(response, query, panels) {
    const { status } = response;
    const isDeferred = status?.state === "deferred";
    if (!isDeferred) this.#renderStatus(status);
    this.#haltedQuery = status && !isActive(status) && !isDeferred ? query : null;
    const updates = response.panels; // of the leading panels; the others await a job
    if (updates) {
      await this.#renderPanels(panels.slice(0, updates.length), updates, query, !status || response.is_final);
      if (query === this.query) applyResultHints(response.automatic_values, response.ranges);
    }
    if (this.#haltedQuery !== null) {
      for (const panel of updates ? panels.slice(updates.length) : this.panels) panel.clear();
    }
  }

  /** Render in three steps, each painted before the next: the text, the first changed plot, and the rest. */
  async #renderPanels(panels, updates, query, isFinal) {
    const render = (batch) =>
      Promise.all(batch.map((panel) => panel.render(updates[panels.indexOf(panel)], query, isFinal)));
    const slowPanels = panels.filter((panel, index) => SLOW_KINDS.includes(panel.kind) && updates[index].content);
    await render(panels.filter((panel) => !slowPanels.includes(panel)));
    if (slowPanels.length && isIdle()) await waitForPaint(); // a slider's text and plot share one paint
    if (this.#isMounted) await render(slowPanels.slice(0, 1));
    emit("first-render", this.name);
    if (slowPanels.length > 1) await waitForPaint();
    if (!this.#isMounted) return;
    const lastStep = render(slowPanels.slice(1)); // this updates the content hashes at once
    if (isFinal && !isIdle() && query === this.query) this.#prefetchNextStep();
    await lastStep;
  }

  #renderStatus(status) {
    this.status = status;
    for (const statusBar of queryAll(`[data-status="${this.name}"]`)) renderStatus(statusBar, status);
    if (status?.state === "running") watchJobs();
  }

  /** A partial result takes time to report, and that must leave most of the CPU to its job. */
  #schedulePoll(lastRequestMs) {
    clearTimeout(this.#pollTimer);
    this.#pollTimer = setTimeout(() => this.refresh(), Math.max(POLL_INTERVAL_MS, 2 * lastRequestMs));
  }
}

function refreshSections() {
  for (const section of sections.values()) section.refresh();
}

function refreshSecondarySections() {
  for (const section of sections.values()) {
    if (!section.isPrimary) section.refresh();
  }
}

function handleChange() {
  for (const section of sections.values()) section.markStalePanels();
  refreshSections();
}

subscribe("unmount", () => {
  document.querySelector("#page").ariaBusy = "true";
  sections.clear();
  viewportObserver.disconnect();
});

subscribe("mount", (pageInfo) => {
  document.querySelector("#page").ariaBusy = "false";
  sections.clear();
  for (const [name, options] of Object.entries(pageInfo.sections)) {
    sections.set(name, new Section(name, options));
    for (const panel of sections.get(name).panels) viewportObserver.observe(panel.element);
  }
});

subscribe("change", handleChange);
subscribe("selection", handleChange);
subscribe("idle", refreshSections);
document.addEventListener("toggle", refreshSections, true);

// Another browser tab may have changed the study. Unchanged panels cost only a hash comparison.
addEventListener("focus", () => {
  for (const section of sections.values()) {
    section.prefetched = null;
    for (const panel of section.panels) panel.renderedQuery = null;
  }
  refreshSections();
});

onClick("[data-status] button", (button) => {
  const clickedSection = sections.get(button.parentElement.dataset.status);
  if (isActive(clickedSection.status)) return cancelJob(clickedSection.status.key);
  // A failure such as an unreachable server affects every section, so one click retries them all.
  for (const section of sections.values()) {
    if (section === clickedSection || section.status?.state === "failed") section.retry();
  }
});
