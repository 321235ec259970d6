// The view: the page, study, filter and parameters. It is stored in the URL and changed only here.

import { registerCallback, setProps } from "./dash.js";
import { assignIfChanged, emit, onClick, queryAll } from "./dom.js";
import { URL_PREFIX } from "./http.js";

const IDLE_DELAY_MS = 250;
// A change to one of these renders the page again, because it changes the controls' options.
const LAYOUT_KEYS = ["study", "where", "ranges"];
// These carry over from page to page; every other key belongs to one page.
const SHARED_KEYS = [...LAYOUT_KEYS, "measure", "harmonise", "leave_out", "max_motion", "label", "colour"];
// These do not depend on the study, so they are kept when it changes. The Data page's tab is not.
const STUDY_INDEPENDENT_KEYS = ["tab", "saved_model"];

let query = new URLSearchParams(location.search);
let currentPage = null;
let hasSections = false;
let idleTimer = null;
let idleBlockerCount = 0;
let resetRules = [];
let predictedChanges = null;

export const getPage = () => currentPage;
export const isIdle = () => idleTimer === null;
export const isSharedKey = (key) => SHARED_KEYS.includes(key);
export const hasValue = (key) => query.has(key);
export const getValue = (key) => query.get(key);
export const getValues = (key) => query.getAll(key).filter(Boolean);

/** The query string, restricted to `keys` if they are given. */
export function getSearch(keys) {
  return String(keys ? selectKeys(query, keys) : query);
}

/** `getSearch` after the next step of a slider that is being stepped, or else null. */
export function predictSearch(keys) {
  if (!predictedChanges) return null;
  const predictedQuery = new URLSearchParams(query);
  applyChanges(predictedQuery, predictedChanges);
  return String(selectKeys(predictedQuery, keys));
}

/** Each rule `{key, resetBy, options}` clears `key` if a key in `resetBy` changes, or if its value is not offered. */
export function setResetRules(rules) {
  resetRules = rules;
  for (const { key, options } of rules) {
    if (options && !isSharedKey(key) && !options.includes(query.get(key))) query.delete(key);
  }
}

/** Apply `changes`. null deletes a key; an empty array is stored, as an empty selection. */
export function updateView(changes, nextChanges = null) {
  predictedChanges = nextChanges;
  const previousQuery = new URLSearchParams(query);
  applyChanges(query, changes);
  const changedKeys = Object.keys(changes).filter((key) => !haveSameValues(previousQuery, query, [key]));
  if (!changedKeys.length) return;
  for (const key of findResetKeys(resetRules, changedKeys)) {
    if (!(key in changes)) query.delete(key);
  }
  if (changedKeys.includes("study")) {
    const keptKeys = currentPage === "data" ? [] : STUDY_INDEPENDENT_KEYS;
    return navigate(currentPage, selectKeys(query, ["study", ...keptKeys]));
  }
  if (changedKeys.some((key) => LAYOUT_KEYS.includes(key))) {
    query.delete("scan");
    return navigate(currentPage, query);
  }
  // A gesture adds one history entry, however many values it passes through.
  if (isIdle()) history.pushState(null, "", buildUrl(currentPage, query));
  restartIdleTimer();
  emit("change");
}

/** Keep the gesture open until `task` ends, so that a slow step does not start the work that waits for idle. */
export async function deferIdle(task) {
  idleBlockerCount += 1;
  try {
    await task;
  } finally {
    idleBlockerCount -= 1;
    if (!isIdle()) restartIdleTimer();
  }
}

/** Open `page` with `parameters`, by default those that it was last shown with. */
export function navigate(page, parameters) {
  history.pushState(null, "", buildUrl(page, parameters ? new URLSearchParams(parameters) : restoreQuery(page)));
  reloadPage();
}

/** Render the page again, optionally with `changes` to the view. */
export function reloadPage(changes) {
  if (changes) {
    applyChanges(query, changes);
    history.pushState(null, "", buildUrl(currentPage, query));
  }
  setIdleTimer(null);
  emit("unmount");
  setProps("route", { data: getRoute() });
}

function applyChanges(parameters, changes) {
  for (const [key, value] of Object.entries(changes)) {
    parameters.delete(key);
    if (value === null) continue;
    for (const item of value.length === 0 ? [""] : [value].flat()) parameters.append(key, item);
  }
}

function findResetKeys(rules, changedKeys) {
  return rules.filter(({ resetBy }) => resetBy.some((key) => changedKeys.includes(key))).map(({ key }) => key);
}

function selectKeys(parameters, keys) {
  return new URLSearchParams(keys.flatMap((key) => parameters.getAll(key).map((value) => [key, value])));
}

function haveSameValues(first, second, keys) {
  return String(selectKeys(first, keys)) === String(selectKeys(second, keys));
}

function buildUrl(page, parameters) {
  return URL_PREFIX + page + (parameters.size ? `?${parameters}` : "");
}

function getRoute() {
  const page = location.pathname.slice(URL_PREFIX.length).replace(/\/$/, "");
  // The timestamp makes Dash run its callback even if the URL is unchanged.
  return { page, search: location.search, timestamp: performance.now() };
}

function setIdleTimer(timer) {
  clearTimeout(idleTimer);
  idleTimer = timer;
  assignIfChanged(document.querySelector("#page").dataset, "idle", String(isIdle()));
}

function restartIdleTimer() {
  setIdleTimer(setTimeout(() => idleBlockerCount || enterIdle(), IDLE_DELAY_MS));
}

function enterIdle() {
  setIdleTimer(null);
  persistView();
  renderNavigation();
  emit("idle");
}

function getStorageKey(page) {
  return `view:${document.querySelector(`nav [data-page="${page}"][data-settings]`)?.dataset.settings}`;
}

function persistView() {
  history.replaceState(null, "", buildUrl(currentPage, query));
  sessionStorage.setItem(getStorageKey(currentPage), JSON.stringify({ search: String(query), rules: resetRules }));
}

function renderNavigation() {
  for (const link of queryAll("a[data-page]")) {
    link.href = buildUrl(link.dataset.page, getLinkQuery(link));
    link.ariaCurrent = link.dataset.page === currentPage ? "page" : null;
  }
  for (const menu of queryAll("nav .menu")) {
    const title = menu.querySelector("[aria-current]")?.textContent ?? "";
    assignIfChanged(menu.firstChild.dataset, "current", title.startsWith(menu.firstChild.textContent) ? "" : title);
  }
}

/** The shared keys, and the last settings of `page` for this study, less those that the shared keys reset. */
function restoreQuery(page) {
  const { search = "", rules = [] } = JSON.parse(sessionStorage.getItem(getStorageKey(page))) ?? {};
  const storedQuery = new URLSearchParams(search);
  const restoredQuery = selectKeys(query, SHARED_KEYS);
  if (!haveSameValues(storedQuery, query, ["study"])) return restoredQuery;
  const changedKeys = SHARED_KEYS.filter((key) => !haveSameValues(storedQuery, query, [key]));
  const skippedKeys = [...SHARED_KEYS, "scan", ...findResetKeys(rules, changedKeys)];
  for (const [key, value] of storedQuery) {
    if (!skippedKeys.includes(key)) restoredQuery.append(key, value);
  }
  return restoredQuery;
}

function getLinkQuery(link) {
  const linkQuery = restoreQuery(link.dataset.page);
  applyChanges(linkQuery, JSON.parse(link.dataset.changes ?? "{}"));
  return linkQuery;
}

registerCallback("getRoute", getRoute);
registerCallback("mountPage", (pageInfo) => {
  if (pageInfo.page !== currentPage) scrollTo(0, 0);
  currentPage = pageInfo.page;
  hasSections = Object.keys(pageInfo.sections).length > 0;
  query = new URLSearchParams(location.search);
  if (pageInfo.study) query.set("study", pageInfo.study);
  applyChanges(query, pageInfo.column_names); // the URL may predate the renaming of a column
  document.title = `${pageInfo.title} · fcdash`;
  emit("mount", pageInfo);
  emit("change");
  enterIdle();
  return dash_clientside.no_update;
});

addEventListener("popstate", () => {
  const nextQuery = new URLSearchParams(location.search);
  const isSameLayout = getRoute().page === currentPage && haveSameValues(nextQuery, query, LAYOUT_KEYS);
  if (!(isSameLayout && hasSections)) return reloadPage();
  query = nextQuery;
  emit("change");
  enterIdle();
});
for (const eventName of ["pointerup", "focusout"]) {
  addEventListener(eventName, () => {
    if (!isIdle()) persistView();
  });
}

onClick("a[data-page]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(link.dataset.page, getLinkQuery(link));
});
onClick("[data-set]", (button) => updateView(JSON.parse(button.dataset.set)));
