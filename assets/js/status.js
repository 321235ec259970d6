// Status bars with progress, cancel and retry, and the header's count of running jobs.

import { assignIfChanged, createElement, subscribe } from "./dom.js";
import { poll, requestJson } from "./http.js";
import { showRequestError } from "./toast.js";

const JOB_LIST_INTERVAL_MS = 1000;
let isWatchingJobs = false;

export function isActive(status) {
  return ["queued", "running"].includes(status?.state);
}

export function cancelJob(key) {
  requestJson("POST", `jobs/${key}/cancel`).catch(showRequestError);
}

/** The text of a status bar and the label of its button. */
function formatStatus({ state, title, progress_label, message }, prompt = "") {
  return {
    queued: [`${title}: waiting for a worker…`, "Cancel"],
    running: [`${progress_label || title}…`, "Cancel"],
    cancelled: [`${title} was cancelled.`, "Resume"],
    failed: [title ? `${title} failed. ${message}` : message, "Retry"],
    refused: [message, title ? "Retry" : ""],
    unconfirmed: [prompt, message],
  }[state];
}

export function renderStatus(statusBar, status) {
  assignIfChanged(statusBar.dataset, "state", status?.state ?? "");
  if (!status) return;
  if (!statusBar.firstChild) {
    statusBar.append(createElement("p"), createElement("progress"), createElement("button", { className: "button" }));
  }
  const [text, progressBar, button] = statusBar.children;
  [text.textContent, button.textContent] = formatStatus(status, statusBar.dataset.prompt);
  if (Number.isFinite(status.share)) progressBar.value = status.share;
  else progressBar.removeAttribute("value");
}

async function refreshJobCount() {
  const jobs = await requestJson("GET", "jobs").catch(() => []);
  const formatJob = ({ title, share }) => (share === null ? title : `${title} ${Math.round(share * 100)}%`);
  Object.assign(document.querySelector("#jobs"), {
    textContent: jobs.length ? `${jobs.length} running` : "",
    title: jobs.map(formatJob).join("\n"),
  });
  return jobs.length;
}

export async function watchJobs() {
  if (isWatchingJobs) return;
  isWatchingJobs = true;
  await poll(refreshJobCount, (jobCount) => jobCount > 0, JOB_LIST_INTERVAL_MS);
  isWatchingJobs = false;
}

subscribe("mount", watchJobs);
