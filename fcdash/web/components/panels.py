"""Containers for a section's figures, tables and text, which assets/js/sections.js fills."""

from dataclasses import dataclass
from typing import Any

import dash_ag_grid as dag
from dash import html

from fcdash.web.components.controls import build_aria_label, build_data_attributes
from fcdash.web.grids import BLOCK_ROWS

GRID_OPTIONS: Any = {
    "rowHeight": 28,
    "headerHeight": 32,
    "animateRows": False,
    "cacheBlockSize": BLOCK_ROWS,
    "maxConcurrentDatasourceRequests": 6,  # dash-ag-grid leaves two of its own unanswered
    # Arrow keys move between cells, and Tab leaves the grid.
    "tabToNextCell": {"function": "false"},
    "tabToNextHeader": {"function": "false"},
}


def build_row(*panels: Any) -> html.Div:
    """Place panels side by side, with widths in proportion to their `grow`."""
    return html.Div(list(panels), className="row")


def build_stack(*panels: Any) -> html.Div:
    """Place panels in one column of a row."""
    return html.Div(list(panels), className="stack")


def build_collapsible(title: str, *children: Any) -> html.Details:
    """Return a collapsed group, whose panels are computed only once it is expanded."""
    return html.Details([html.Summary(title), html.Div(list(children))], className="collapsible")


@dataclass(frozen=True)
class Panels:
    """Builds the panels of `section`. A panel is hidden if the result lacks its figure or table."""

    section: str

    def build_answer(self, *children: Any, prompt: str | None = None) -> html.Section:
        """Return a card with the headline, the highlights, `children` and the status bar."""
        content = [self.build_text("answer"), *children, self.build_status(prompt)]
        return html.Section(content, className="card answer")

    def build_status(self, prompt: str | None = None) -> html.Div:
        """Return the status bar, with progress, errors and the cancel or retry button.

        `prompt` is displayed beside `Section.button`.
        """
        attributes = build_data_attributes(status=self.section, prompt=prompt)
        return html.Div(className="status", role="status", **attributes)

    def build_text(self, part: str) -> html.Div:
        """Return the result's `headline`, `findings` or `notes`, without a card."""
        attributes = build_data_attributes(section=self.section, kind="text", name=part)
        return html.Div(html.Div(className="body"), **attributes)

    def build_action_button(self, label: str, name: str) -> html.Button:
        """Return a button for `Section.actions[name]`; see `controls.build_action_button`."""
        attributes = build_data_attributes(action={"section": self.section, "name": name})
        return html.Button(label, className="button", **attributes)

    def build_findings(self, title: str, hint: str = "") -> html.Section:
        return self._build_card("text", "findings", title, hint)

    def build_notes(self) -> html.Section:
        return self._build_card("text", "notes", "Exclusions and assumptions")

    def build_plot(
        self,
        name: str,
        title: str,
        hint: str = "",
        *,
        height: int = 320,
        grow: float = 1,
        pick: dict[str, Any] | None = None,
    ) -> html.Section:
        """Return a card for the figure `name`, `height` pixels high.

        `pick` makes the plot a control, by mapping keys of the view to sources:

        - "x" or "y": the pointer's position while it is dragged. To snap to steps, a figure sets
          `layout.meta = {"edges": [...], "values": [...]}`, with one more value than edges.
        - "point.x", "point.y" or "point.customdata": an attribute of the clicked point.
        - "point.edge": the clicked matrix cell or brain line.
        - Any other value is a constant.

        A trace's `meta` says what the `customdata` of a clicked point holds: "scans", a scan to
        open; "select", a list of scans to select; "view", a dict of changes to the view, or with
        a "page" key the view to open on that page. A click on an annotation named "start:stop"
        selects that slice of the "scans" trace.
        """
        button = html.Button("Export", className="export", **build_aria_label(f"Export {title}"))
        body = html.Div(className="body", style={"height": height})
        return self._build_card("plot", name, title, hint, grow, button, body, pick)

    def build_table(
        self, name: str, title: str, hint: str = "", *, grow: float = 1
    ) -> html.Section:
        """Return a card for a short, static table."""
        return self._build_card("table", name, title, hint, grow, _build_csv_button(title))

    def build_grid(
        self,
        name: str,
        title: str,
        hint: str = "",
        *,
        height: int = 340,
        grow: float = 1,
        pick: str = "",
    ) -> html.Section:
        """Return a card for a sortable table.

        A click on a row sets the view's key `pick` to the row's first cell. A table indexed by
        `scan` follows the selection, and by default a click opens the scan.
        """
        grid = dag.AgGrid(
            id=f"{self.section}--{name}",
            rowModelType="infinite",
            dashGridOptions=GRID_OPTIONS,
            style={"height": "var(--grid-height)"},
        )
        # assets/js/grids.js mounts the grid with its first content, so that hidden ones are free.
        body = html.Div(
            id=f"{self.section}--{name}--body",
            className="body",
            style={"--grid-height": f"{height}px"},
            **build_data_attributes(grid=grid.to_plotly_json()),
        )
        button = _build_csv_button(title)
        return self._build_card("grid", name, title, hint, grow, button, body, pick or None)

    def _build_card(
        self,
        kind: str,
        name: str,
        title: str,
        hint: str = "",
        grow: float = 1,
        button: html.Button | None = None,
        body: html.Div | None = None,
        pick: dict[str, Any] | str | None = None,
    ) -> html.Section:
        header = html.Header([html.H2(title), html.P(hint, title=hint), button])
        return html.Section(
            [header, html.Div(className="body") if body is None else body],
            className="card",
            style={"flexGrow": grow},
            **build_data_attributes(section=self.section, kind=kind, name=name, pick=pick),
            **build_aria_label(title),
        )


def _build_csv_button(title: str) -> html.Button:
    return html.Button("CSV", className="csv", **build_aria_label(f"Download {title} as CSV"))
