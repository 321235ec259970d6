// Lets a plot act as a control. `Panels.build_plot` documents `data-pick` and the traces' `meta`.

import { selectScans } from "./selection.js";
import { navigate, updateView } from "./view.js";

const CLICK_ACTIONS = {
  select: selectScans,
  view: ({ page, ...changes }) => (page ? navigate(page, changes) : updateView(changes)),
};

function getPicks(panel) {
  return Object.entries(JSON.parse(panel.element.dataset.pick ?? "{}"));
}

export function getDragAxis(panel) {
  return getPicks(panel).find(([, source]) => source === "x" || source === "y")?.[1];
}

/** Set each picked key to its source's value; an unknown source is a constant. */
function applyPicks(panel, valuesBySource) {
  const resolve = (source) => (source in valuesBySource ? valuesBySource[source] : source);
  updateView(Object.fromEntries(getPicks(panel).map(([key, source]) => [key, resolve(source)])));
}

function getScans(points) {
  return points.filter((point) => point.data.meta === "scans").map((point) => point.customdata);
}

function handleClick(panel, points) {
  const [{ x, y, customdata, data }] = points;
  if (data.meta in CLICK_ACTIONS) return CLICK_ACTIONS[data.meta](customdata);
  if (getDragAxis(panel)) return;
  if (getPicks(panel).length) {
    const edge = customdata ?? `${y} ~ ${x}`;
    applyPicks(panel, { "point.x": x, "point.y": y, "point.customdata": customdata ?? null, "point.edge": edge });
  } else if (getScans(points).length) {
    updateView({ scan: getScans(points)[0] });
  }
}

/** The pointer's offset in pixels along the first x or y axis, and that offset clamped to the axis. */
function locatePointer(body, event, axisName) {
  const { left, top } = body.getBoundingClientRect();
  const axis = body._fullLayout[`${axisName}axis`];
  const offset = (axisName === "x" ? event.clientX - left : event.clientY - top) - axis._offset;
  return { axis, offset, clampedOffset: Math.min(Math.max(offset, 1), axis._length - 1) };
}

function isInsideAxes(body, event) {
  return ["x", "y"].map((name) => locatePointer(body, event, name)).every((at) => at.offset === at.clampedOffset);
}

function addDragListener(panel, axisName) {
  const { body } = panel;
  let isOverClickTarget = false;
  const handleMove = (event) => {
    const { axis, clampedOffset } = locatePointer(body, event, axisName);
    const position = axis.p2c(clampedOffset);
    const { edges, values } = panel.figure.layout.meta ?? {};
    const value = edges ? values[edges.filter((edge) => edge < position).length] : Number(position.toPrecision(4));
    applyPicks(panel, { [axisName]: value });
  };
  panel.element.dataset.drag = axisName;
  body.on("plotly_hover", ({ points }) => {
    isOverClickTarget = points[0].data.meta in CLICK_ACTIONS;
  });
  body.on("plotly_unhover", () => {
    isOverClickTarget = false;
  });
  body.addEventListener("pointerdown", (event) => {
    if (isOverClickTarget || event.target.closest(".annotation")) return;
    if (event.button !== 0 || !isInsideAxes(body, event)) return;
    handleMove(event);
    addEventListener("pointermove", handleMove);
    addEventListener("pointerup", () => removeEventListener("pointermove", handleMove), { once: true });
  });
}

export function addPlotListeners(panel) {
  const { body } = panel;
  body.on("plotly_selected", (event) => event?.points.length && selectScans(getScans(event.points)));
  body.on("plotly_deselect", () => selectScans([]));
  body.on("plotly_click", ({ points }) => handleClick(panel, points));
  body.on("plotly_clickannotation", ({ annotation }) => {
    const { customdata } = body.data.find((trace) => trace.meta === "scans");
    selectScans(customdata.slice(...annotation.name.split(":").map(Number)));
  });
  body.on("plotly_relayout", () => {
    panel.zoomedContentHash = panel.contentHash;
  });
  const axisName = getDragAxis(panel);
  if (axisName) addDragListener(panel, axisName);
}
