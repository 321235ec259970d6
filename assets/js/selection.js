// The selected scans, shared by every panel and page of a study.

import { emit, onClick, subscribe } from "./dom.js";
import { submitChange } from "./import-jobs.js";
import { getValue } from "./view.js";

let selectedScans = new Set();

export const getSelectedScans = () => [...selectedScans];

export function selectScans(scans) {
  selectedScans = new Set(scans);
  sessionStorage.setItem(getStorageKey(), JSON.stringify(scans));
  renderSelectionBar();
  emit("selection");
}

/** Copy `traces` and highlight the selection: other markers fade, and line traces get markers. */
export function highlightSelection(traces) {
  const markerTraces = [];
  const copies = traces.map((trace) => {
    if (trace.meta !== "scans" || !selectedScans.size) return { ...trace };
    const indices = trace.customdata.flatMap((scan, index) => (selectedScans.has(scan) ? [index] : []));
    if (trace.mode !== "lines") return { ...trace, selectedpoints: indices };
    markerTraces.push({
      type: "scatter",
      mode: "markers",
      meta: "selected",
      x: indices.map((index) => trace.x[index]),
      y: indices.map((index) => trace.y[index]),
      xaxis: trace.xaxis,
      yaxis: trace.yaxis,
      marker: { size: 6, color: "#111", line: { color: "#fff", width: 1 } },
      showlegend: false,
      hoverinfo: "skip",
    });
    return { ...trace };
  });
  return [...copies, ...markerTraces];
}

function getStorageKey() {
  return `selection:${getValue("study")}`;
}

function renderSelectionBar() {
  const bar = document.querySelector("#selection");
  if (!bar) return;
  const { size } = selectedScans;
  bar.dataset.visible = size > 0;
  bar.firstChild.textContent = `${size} ${size === 1 ? "scan" : "scans"} selected`;
}

subscribe("mount", () => {
  selectedScans = new Set(JSON.parse(sessionStorage.getItem(getStorageKey()) ?? "[]"));
  renderSelectionBar();
});

onClick("[data-selection]", (button) => {
  const scans = getSelectedScans();
  if (button.dataset.selection === "exclude") submitChange(`studies/${getValue("study")}/sample`, { scans });
  selectScans([]);
});
