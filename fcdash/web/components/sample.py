"""Sidebar controls for the sample that is stored with a study: filter, ranges and exclusions."""

from typing import Any

import dash_mantine_components as dmc
from dash import html

from fcdash.features.variables import (
    MAX_GROUPS,
    get_variable,
    is_numeric_column,
    list_colouring_columns,
    list_grouping_columns,
)
from fcdash.formatting import format_count, format_list
from fcdash.study import workspace
from fcdash.study.model import Study
from fcdash.study.options import Options, format_bounds
from fcdash.web.components.controls import (
    MAX_LISTED_OPTIONS,
    build_aria_label,
    build_data_attributes,
    build_option_items,
    build_page_link,
    build_view_button,
)
from fcdash.web.components.panels import build_collapsible
from fcdash.web.view import View

SAMPLE_ROUTE = "studies/{study}/sample"


def build_sample_controls(view: View, study_id: str) -> list[Any]:
    metadata = workspace.read_metadata(study_id)
    study, options = workspace.open_unfiltered_study(study_id), metadata.options
    rows = [_build_filter_select(study, options)]
    for column, bounds in options.ranges.items():
        text = f"{options.get_display_name(column)}: {format_bounds(bounds)}"
        rows.append(_build_row(text, _build_clear_button(text, {"range_column": column})))
    if options.exclude:
        text = f"Excluded: {format_list(options.exclude, 2)}"
        rows.append(_build_row(text, _build_clear_button("the exclusions", {"exclude": []})))
    if overrides := [*view.get_list("where"), *view.get_list("ranges")]:
        button = build_view_button("Clear", where=None, ranges=None)
        rows.append(_build_row(f"This view only: {format_list(overrides)}", button))
    if metadata.pending:
        link = build_page_link("Review", "data")
        rows.append(_build_row("A change is not applied yet.", link))
    return [*rows, _build_range_form(study)]


def _build_filter_select(study: Study, options: Options) -> html.Div:
    """Each option shows how many scans it selects."""
    selected = [f"{name}={value}" for name, values in options.where.items() for value in values]
    labels = {condition: condition for condition in selected}
    for column in list_grouping_columns(study):
        variable = get_variable(study, column, study.scans.index)
        if len(variable.names) <= MAX_GROUPS:
            labels |= {
                f"{options.get_source_name(column)}={name}": (
                    f"{column} = {name} ({format_count((variable.codes == code).sum(), 'scan')})"
                )
                for code, name in enumerate(variable.names)
            }
    widget = dmc.MultiSelect(
        id={"setting": "where"},
        data=build_option_items(labels),
        value=selected,
        placeholder="" if selected else "Filter scans",
        searchable=True,
        limit=MAX_LISTED_OPTIONS,
        size="xs",
        **build_aria_label("Filter scans"),
    )
    setting = {"name": "where", "storedValue": selected, "route": SAMPLE_ROUTE}
    return html.Div(widget, className="control", **build_data_attributes(setting=setting))


def _build_range_form(study: Study) -> html.Details | None:
    labels = {
        column: f"{column} ({study.scans[column].min():.4g} to {study.scans[column].max():.4g})"
        for column in list_colouring_columns(study)
        if is_numeric_column(study, column)
    }
    if not labels:
        return None
    default_column = next(iter(labels))
    column_select = dmc.Select(
        id={"choice": "range_column"},
        data=build_option_items(labels),
        value=default_column,
        allowDeselect=False,
        searchable=True,
        limit=MAX_LISTED_OPTIONS,
        size="xs",
        **build_aria_label("Range column"),
    )
    bounds = [
        dmc.TextInput(name=name, placeholder=title, size="xs", **build_aria_label(title))
        for name, title in (("range_low", "Minimum"), ("range_high", "Maximum"))
    ]
    attributes = build_data_attributes(post=SAMPLE_ROUTE, defaults={"range_column": default_column})
    button = html.Button("Limit", className="button", **attributes)
    form = html.Div([column_select, html.Div([*bounds, button])], className="range-form")
    return build_collapsible("Limit to a range", form)


def _build_row(text: str, action: Any) -> html.Div:
    return html.Div([html.Span(text), action], className="sample-row")


def _build_clear_button(target: str, body: dict[str, Any]) -> html.Button:
    attributes = build_data_attributes(post=SAMPLE_ROUTE, body=body)
    return html.Button(
        "Clear", className="button", **attributes, **build_aria_label(f"Clear {target}")
    )
