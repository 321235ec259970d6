// A panel's CSV button and export menu. The browser draws a figure; the server sizes and finalises it.

import { onClick } from "./dom.js";
import { getRowQuery } from "./grids.js";
import { downloadFile, requestJson } from "./http.js";
import { getPanel } from "./panels.js";
import { runButtonTask, showToast } from "./toast.js";
import { getSearch } from "./view.js";

const menu = document.querySelector("#export-menu");
let exportButton = null;

/** The figure's layout with the user's zoom, but without the axis ranges that plotly.js fitted to the screen. */
function getExportLayout(panel) {
  const layout = structuredClone(panel.figure.layout);
  if (panel.zoomedContentHash !== panel.contentHash) return layout;
  for (const [name, axis] of Object.entries(panel.body.layout)) {
    if (/^[xy]axis/.test(name) && axis.autorange === false) {
      layout[name] = { ...layout[name], range: axis.range, autorange: false };
    }
  }
  return layout;
}

/** The plot as an image at print size, with its zoom, selection and hidden traces. */
async function renderImage(panel, format, paper) {
  const { body, figure } = panel;
  const [traces, layout] = [body.data, getExportLayout(panel)];
  const screen = [body.clientWidth, body.clientHeight];
  const plan = await requestJson("POST", "export/plan", { paper, shape: figure.shape, screen });
  const printFigure = {
    data: traces.map((trace) => ({ ...trace, ...plan.traces[trace.type] })),
    layout: { ...layout, ...plan.layout },
  };
  const { width, height } = plan.layout;
  const dataUrl = await Plotly.toImage(printFigure, {
    format,
    width,
    height,
    scale: format === "png" ? plan.scale : 1,
  });
  return (await fetch(dataUrl)).blob();
}

/** A form with the menu's size, the view, and each of `images`: a field name with its format and width. */
async function buildImageForm(panel, images) {
  const form = new FormData(menu);
  const paper = Object.fromEntries(form);
  const fields = {
    file: panel.figure.file,
    content_hash: panel.contentHash,
    view: getSearch(),
    title: panel.element.ariaLabel,
  };
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  const renders = Object.entries(images).map(async ([name, { format, width = paper.width }]) => {
    form.set(name, await renderImage(panel, format, { ...paper, width }));
  });
  await Promise.all(renders);
  return form;
}

async function downloadFigure(panel, suffix) {
  const format = suffix === "pdf" ? "svg" : suffix;
  await downloadFile("POST", `export/figure/${suffix}`, await buildImageForm(panel, { [format]: { format } }));
}

/** Pins the plot at both column widths, so that it needs no scaling as a panel of a larger figure. */
async function pinFigure(panel) {
  const { path } = panel;
  const images = { "svg-89": { format: "svg", width: 89 }, "svg-183": { format: "svg", width: 183 } };
  const form = await buildImageForm(panel, images);
  form.set("svg", form.get(`svg-${form.get("width")}`));
  const figureCount = await requestJson("POST", `export/pin/${path}`, form);
  showToast(`Pinned. The report has ${figureCount} ${figureCount === 1 ? "figure" : "figures"}.`);
}

/** The panel of `button`, or null after a notice if its result is not final. */
function getCurrentPanel(button) {
  const panel = getPanel(button);
  if (panel.isCurrent) return panel;
  showToast("This result is still being computed.");
  return null;
}

onClick("button.export", (button) => {
  if (!getCurrentPanel(button)) return;
  exportButton = button;
  menu.showPopover();
  const { bottom, right } = button.getBoundingClientRect();
  menu.style.top = `${Math.min(bottom + 4, innerHeight - menu.offsetHeight - 8)}px`;
  menu.style.left = `${Math.max(right - menu.offsetWidth, 8)}px`;
  menu.querySelector("button").focus();
});

onClick("button.csv", (button) => {
  const panel = getCurrentPanel(button);
  if (panel) runButtonTask(button, () => downloadFile("POST", `table/${panel.path}`, getRowQuery(panel)));
});

menu.addEventListener("submit", (event) => {
  event.preventDefault();
  menu.hidePopover();
  const panel = getCurrentPanel(exportButton);
  const action = event.submitter.value;
  if (panel) runButtonTask(exportButton, () => (action === "pin" ? pinFigure(panel) : downloadFigure(panel, action)));
});
