// Long tables. The server filters, sorts and formats all rows, and sends them in blocks.

import { setProps } from "./dash.js";
import { createElement, onClick, queryAll, subscribe } from "./dom.js";
import { poll, requestJson } from "./http.js";
import { getPanel, renderers } from "./panels.js";
import { getSelectedScans } from "./selection.js";
import { updateView } from "./view.js";

const CLICKABLE_ROW = ':is([data-scans="true"], [data-pick]) .ag-row';
const NUMBER_COLUMN = {
  type: "rightAligned",
  filter: "agNumberColumnFilter",
  filterParams: { filterOptions: ["greaterThan", "lessThan", "equals"], maxNumConditions: 1 },
};
const TEXT_COLUMN = {
  filter: "agTextColumnFilter",
  filterParams: { filterOptions: ["contains", "notContains"], maxNumConditions: 1 },
};
const READY_INTERVAL_MS = 5;
const WIDTH_PX = { min: 76, max: 380, cellPadding: 24, headerPadding: 50 };

const canvasContext = createElement("canvas").getContext("2d");
canvasContext.font = `500 12.5px ${getComputedStyle(document.body).fontFamily}`;

/** The displayed sort order, filters and selection, as the server's `RowQuery`. */
export function getRowQuery(panel) {
  if (!panel.gridApi) return {};
  const sortedColumns = panel.gridApi.getColumnState().filter((column) => column.sort);
  return {
    sort: sortedColumns
      .toSorted((first, second) => first.sortIndex - second.sortIndex)
      .map(({ colId, sort }) => ({ column: colId, ascending: sort === "asc" })),
    filters: Object.entries(panel.gridApi.getFilterModel()).map(([column, { type, filter }]) => ({
      column,
      operator: type,
      value: filter,
    })),
    scans: panel.element.dataset.scans === "true" ? getSelectedScans() : [],
  };
}

function buildColumn({ heading, is_numeric }, index, rows) {
  const measureWidth = (text) => canvasContext.measureText(text).width;
  const cellWidth = Math.max(0, ...rows.map((row) => measureWidth(row[index]))) + WIDTH_PX.cellPadding;
  const headerWidth = measureWidth(heading) + WIDTH_PX.headerPadding;
  const minWidth = Math.ceil(Math.max(headerWidth, Math.min(cellWidth, WIDTH_PX.max), WIDTH_PX.min));
  const options = is_numeric ? NUMBER_COLUMN : TEXT_COLUMN;
  return { field: String(index), headerName: heading, minWidth, flex: minWidth, ...options };
}

async function fetchBlock(panel, start) {
  const rowQuery = getRowQuery(panel);
  const isDefaultOrder = Object.values(rowQuery).every((list) => !list.length);
  if (isDefaultOrder && start === 0) return panel.firstBlock;
  return requestJson("POST", `rows/${panel.path}`, { ...rowQuery, start });
}

function reloadRows(panel) {
  panel.gridApi?.setGridOption("datasource", {
    getRows: ({ startRow, successCallback, failCallback }) =>
      fetchBlock(panel, startRow).then(({ rows, row_count }) => successCallback(rows, row_count), failCallback),
  });
}

/** Resolve to the grid's API, or to undefined if the page is replaced first. */
async function mountGrid({ body }) {
  const grid = JSON.parse(body.dataset.grid);
  setProps(body.id, { children: grid });
  const waitUntil = (isReady) => poll(isReady, (ready) => !ready && body.isConnected, READY_INTERVAL_MS);
  if (!(await waitUntil(() => body.querySelector(".ag-root-wrapper")))) return;
  const api = await dash_ag_grid.getApiAsync(grid.props.id);
  // dash-ag-grid sets its own data source once the grid is ready; ours must replace it afterwards.
  await waitUntil(() => api.isDestroyed() || api.getGridOption("datasource"));
  return api;
}

renderers.grid = async (panel, { columns, first_block, has_scan_rows, note }) => {
  Object.assign(panel.element.dataset, { scans: has_scan_rows });
  panel.body.dataset.note = note;
  panel.firstBlock = first_block;
  panel.gridApi ??= await mountGrid(panel);
  if (!panel.body.isConnected) return;
  const columnDefs = columns.map((column, index) => buildColumn(column, index, first_block.rows));
  panel.gridApi.setGridOption("columnDefs", columnDefs);
  reloadRows(panel);
};

function pickRow(row) {
  const { gridApi, element } = getPanel(row);
  const { data } = gridApi.getDisplayedRowAtIndex(Number(row.getAttribute("row-index")));
  if (data) updateView({ [element.dataset.pick ?? "scan"]: data[0] });
}

subscribe("selection", () => queryAll('[data-scans="true"]').map(getPanel).forEach(reloadRows));
onClick(CLICKABLE_ROW, pickRow);
document.addEventListener(
  "keydown",
  (event) => {
    const row = event.key === "Enter" && event.target.closest(CLICKABLE_ROW);
    if (row) pickRow(row);
  },
  true,
);
