"""The layout of an analysis page: the study and controls in a sidebar, and the results."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import dash_mantine_components as dmc
from dash import html

from fcdash.analyses.scan import scan
from fcdash.errors import InputError
from fcdash.study.workspace import list_studies
from fcdash.web.components.controls import (
    bind_control,
    build_aria_label,
    build_data_attributes,
    build_option_items,
    build_page_link,
    build_view_button,
    show_when,
)
from fcdash.web.components.panels import Panels, build_collapsible
from fcdash.web.components.sample import build_sample_controls
from fcdash.web.page import Section
from fcdash.web.view import View

SCAN_SECTION = {"scan": Section(scan, live=False)}  # fills the scan drawer


def build_page_layout(
    view: View,
    *,
    controls: Sequence[Any],
    more: Sequence[Any] = (),
    results: Sequence[Any],
    filters: bool = True,
) -> html.Div:
    """Lay out a page. `more` holds collapsed controls; `filters` shows the sample's."""
    badge = html.P("Simulated data", className="simulated") if view.study.simulated else None
    sidebar = [*build_study_controls(view, badge, filters), *controls]
    if more:
        sidebar.append(build_collapsible("More settings", *more))
    main = html.Main([*results, _build_selection_bar(), show_when(_build_drawer(), scan=True)])
    return html.Div([html.Aside(sidebar), main], className="page-layout")


def build_unavailable_layout(view: View, title: str, reason: str) -> html.Div:
    """Lay out a page that cannot be shown for this study."""
    link = build_page_link("Go to the Data page", "data")
    message = html.Section([html.H1(title), html.P(reason), link], className="card unavailable")
    sidebar = []
    with suppress(OSError):  # `reason` then says that the workspace cannot be used
        sidebar = build_study_controls(view)
    return html.Div([html.Aside(sidebar), html.Main(message)], className="page-layout")


def build_study_controls(view: View, badge: Any = None, filters: bool = True) -> list[html.Div]:
    study_id = view.get("study")
    study_select = dmc.Select(
        id={"control": "study"},
        data=build_option_items({entry.id: entry.name for entry in list_studies()}),
        value=study_id,
        placeholder="None",
        allowDeselect=False,
        size="xs",
        **build_aria_label("Study"),
    )
    title = html.Div([html.Span("Study"), badge], className="title")
    controls = [
        bind_control("study", "choice", [title, study_select], None, displayedValue=study_id)
    ]
    if filters and study_id:
        with suppress(InputError):  # the page itself says why the study cannot be opened
            controls += build_sample_controls(view, study_id)
    return [html.Div(controls, className="study")]


def _build_selection_bar() -> html.Div:
    buttons = [
        html.Button(label, className="button", **build_data_attributes(selection=action))
        for action, label in (("exclude", "Exclude"), ("clear", "Clear"))
    ]
    return html.Div([html.Span(), *buttons], id="selection", role="status")


def _build_drawer() -> html.Div:
    panels = Panels("scan")
    return html.Div(
        [
            html.Header([panels.build_text("headline"), build_view_button("Close", scan=None)]),
            panels.build_status(),
            panels.build_text("findings"),
            panels.build_plot("matrix", "Connectivity matrix", height=400),
            panels.build_plot("series", "Time series", "Standardised", height=240),
        ],
        className="drawer",
        role="dialog",
        tabIndex=-1,
        **build_aria_label("Scan"),
    )
