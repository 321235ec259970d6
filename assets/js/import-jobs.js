// Changes to the workspace, from the Data page or the sample controls. Each is a request that may start a job.

import { getTriggeredInputs, registerCallback } from "./dash.js";
import { isEqual, onClick, queryAll, subscribe } from "./dom.js";
import { poll, requestJson } from "./http.js";
import { cancelJob, isActive, renderStatus } from "./status.js";
import { showToast } from "./toast.js";
import { getValue, navigate, reloadPage } from "./view.js";

export const CANCELLED_MESSAGE = "Cancelled. Nothing was changed.";
const POLL_INTERVAL_MS = 100;
const STORAGE_KEY = "import-job"; // lets a reloaded page resume tracking its job

let currentStatus = null;
let statusAction = null;
let formValues = {};
let expandedGroups = [];
let focusedSettingLabel = null;

export const isImporting = () => isActive(currentStatus);
const getStatusBar = () => document.querySelector("#import-status");

/** `action` is the handler of the status bar's button. */
export function showImportStatus(status, action = null) {
  currentStatus = status;
  statusAction = action;
  document.documentElement.toggleAttribute("data-importing", isImporting());
  if (getStatusBar()) renderStatus(getStatusBar(), status);
  else if (status && !isImporting()) showToast(status.message || `${status.title} was cancelled.`);
  for (const element of queryAll("[data-setting], [data-post], [data-upload]")) element.inert = isImporting();
}

export function showImportError(message) {
  showImportStatus({ state: "refused", message });
  reloadPage(); // resets the controls to the stored values
}

/** POST `body` to `path`, track the job that it starts, and then open the study on `nextPage`. */
export async function submitChange(path, body, nextPage) {
  showImportStatus({ state: "running", title: "Working" });
  try {
    const { job, deleted, undoable } = await requestJson("POST", path, body);
    if (job) return await trackJob({ key: job, path, body, nextPage });
    showImportStatus(null);
    if (undoable) offerUndo(undoable);
    if (deleted === getValue("study")) navigate("data", { tab: "studies" });
    else reloadPage();
  } catch (error) {
    showImportError(error.message);
  }
}

function offerUndo(message) {
  const path = `studies/${getValue("study")}/undo`;
  showToast(message, () => submitChange(path, {}));
}

const resolvePath = (route) => route.replace("{study}", getValue("study"));

async function trackJob(task) {
  const { key, path, body, nextPage } = task;
  const fetchStatus = async () => {
    const status = await requestJson("GET", `studies/jobs/${key}`);
    if (isActive(status)) showImportStatus(status, () => cancelJob(key));
    return status;
  };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(task));
  const job = await poll(fetchStatus, isActive, POLL_INTERVAL_MS);
  sessionStorage.removeItem(STORAGE_KEY);
  if (job.state === "done") showStudy(job.result, nextPage);
  else if (job.state === "failed") showImportStatus(job, () => submitChange(path, body, nextPage));
  else showImportError(job.message || CANCELLED_MESSAGE);
}

function showStudy(studyId, nextPage) {
  showImportStatus(null);
  const isCurrentStudy = studyId === getValue("study");
  if (isCurrentStudy && !(nextPage && getStatusBar())) return reloadPage();
  if (!getStatusBar()) return showToast("Your study is ready. Choose it under Study.");
  const [page, search = ""] = (nextPage ?? "data").split("?");
  navigate(page, `study=${studyId}&${search}`);
}

onClick("#import-status button", () => statusAction?.());
onClick("[data-post]", ({ dataset, parentElement }) => {
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  // Text is read from the fields themselves: Dash reports it only some time after the keystroke.
  const texts = Object.fromEntries(queryAll("input[name]", parentElement).map(({ name, value }) => [name, value]));
  const defaults = JSON.parse(dataset.defaults ?? "{}");
  const body = dataset.body ? JSON.parse(dataset.body) : { ...defaults, ...formValues, ...texts };
  submitChange(resolvePath(dataset.post), body, dataset.then);
});

// Enter in a field of a form presses the form's button.
addEventListener("keyup", ({ key, target }) => {
  if (key === "Enter" && target.matches("input:not([aria-haspopup])")) {
    target.closest(".names, .range-form")?.querySelector("[data-post]").click();
  }
});

// Dash also reports a widget's initial value, so only a value that differs from the stored one is a change.
registerCallback("handleSettingInput", () => {
  const storedSettings = queryAll("[data-setting]").map((element) => JSON.parse(element.dataset.setting));
  for (const { type, name, value } of getTriggeredInputs()) {
    if (type === "choice") {
      formValues[name] = value;
      continue;
    }
    const setting = storedSettings.find((stored) => stored.name === (type === "rename" ? `rename ${name}` : name));
    if (isImporting() || !setting || isEqual(setting.storedValue, value)) continue;
    if (type === "rename") submitChange(`studies/${name}/rename`, { name: value });
    else submitChange(resolvePath(setting.route ?? "studies/{study}/options"), { [name]: value });
  }
});

// A change renders the page again. The setting that was edited by keyboard then regains the focus.
function recordFocusedSetting({ target }) {
  focusedSettingLabel = target.closest?.("[data-setting]") && target.ariaLabel;
}
addEventListener("keydown", recordFocusedSetting, true);
addEventListener("focusin", (event) => focusedSettingLabel && recordFocusedSetting(event));
addEventListener("pointerdown", () => {
  focusedSettingLabel = null;
});

subscribe("unmount", () => {
  expandedGroups = getStatusBar() ? queryAll("aside details").map((group) => group.open) : [];
});

subscribe("mount", () => {
  formValues = {};
  if (!getStatusBar()) {
    if (!isImporting()) currentStatus = null;
    return;
  }
  for (const [index, group] of queryAll("aside details").entries()) group.open = Boolean(expandedGroups[index]);
  showImportStatus(currentStatus, statusAction);
  const inputs = queryAll("[data-setting] :is(input, [role=slider])");
  if (focusedSettingLabel) {
    requestAnimationFrame(() => inputs.find((input) => input.ariaLabel === focusedSettingLabel)?.focus());
  }
  const task = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  if (task && !isImporting()) {
    showImportStatus({ state: "running", title: "Working" });
    trackJob(task).catch(({ message }) => showImportStatus({ state: "refused", message }));
  }
});
