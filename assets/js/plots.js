// Renders figures with plotly.js, and keeps them in step with the size, theme and selection.

import { subscribe } from "./dom.js";
import { getPanel, renderers } from "./panels.js";
import { addPlotListeners, getDragAxis } from "./plot-input.js";
import { highlightSelection } from "./selection.js";

const TEMPLATES = JSON.parse(document.querySelector("#figure-templates").textContent);
const CONFIG = { showSendToCloud: false, displaylogo: false, showTips: false, displayModeBar: false };
const LASSO_CONFIG = { ...CONFIG, displayModeBar: "hover", modeBarButtons: [["lasso2d", "zoom2d", "resetScale2d"]] };

const plotPanels = new Set();
// plotly.js is a deferred script that follows this module.
const plotlyLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
const resizeObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const panel = getPanel(target);
    if (target.clientWidth && target.clientWidth !== panel.drawnWidth) drawPlot(panel);
  }
});

async function drawPlot(panel) {
  const { body, figure } = panel;
  panel.drawnWidth = body.clientWidth;
  if (!panel.drawnWidth) return;
  const traces = highlightSelection(figure.data);
  const { meta: _, shapes, annotations, ...staticLayout } = structuredClone(figure.layout);
  const layout = {
    ...staticLayout,
    shapes,
    annotations,
    // While this is unchanged, plotly.js redraws only the shapes and annotations that differ, such as a threshold line.
    datarevision: JSON.stringify([traces, staticLayout]),
    ...(getDragAxis(panel) && { dragmode: false }),
    template: TEMPLATES[document.documentElement.dataset.mantineColorScheme] ?? TEMPLATES.light,
    uirevision: panel.contentHash,
    selectionrevision: performance.now(),
    selections: [],
    width: panel.drawnWidth,
    height: Number.parseInt(body.style.height, 10),
  };
  const topMargin = body._fullLayout?._size.t;
  await Plotly.react(body, traces, layout, layout.dragmode === "lasso" ? LASSO_CONFIG : CONFIG);
  // When a legend gains or loses a row, plotly.js updates the margin but does not move the legend.
  if (topMargin && topMargin !== body._fullLayout?._size.t && body.data)
    await Plotly.relayout(body, "legend.visible", true);
  if (!panel.hasListeners) addPlotListeners(panel);
  panel.hasListeners = true;
}

renderers.plot = async (panel, figure) => {
  await plotlyLoaded;
  panel.figure = figure;
  if (!plotPanels.has(panel)) resizeObserver.observe(panel.body);
  plotPanels.add(panel);
  await drawPlot(panel);
};

subscribe("selection", () => {
  for (const panel of plotPanels) {
    if (panel.figure.data.some((trace) => trace.meta === "scans")) drawPlot(panel);
  }
});

subscribe("mount", () => {
  resizeObserver.disconnect();
  for (const panel of plotPanels) Plotly.purge(panel.body); // releases WebGL contexts
  plotPanels.clear();
});

new MutationObserver(() => plotPanels.forEach(drawPlot)).observe(document.documentElement, {
  attributeFilter: ["data-mantine-color-scheme"],
});
