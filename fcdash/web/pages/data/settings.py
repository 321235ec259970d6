"""The Data page's sidebar. It shows the options of the pending change, if there is one."""

from typing import Any

import dash_mantine_components as dmc
from dash import html

from fcdash.features.variables import is_numeric_column
from fcdash.io.participants.columns import NO_COLUMN
from fcdash.io.records import FileIndex
from fcdash.io.vocabulary import ROLE_PATTERNS
from fcdash.study.model import Study
from fcdash.study.options import Options
from fcdash.web.components.controls import build_data_attributes
from fcdash.web.components.panels import build_collapsible
from fcdash.web.pages.data import widgets

ORIENTATIONS = {
    "auto": "Detect",
    "time_rows": "Rows are volumes",
    "region_rows": "Rows are regions",
}


def build_import_controls(options: Options, study: Study | None) -> list[Any]:
    match = widgets.build_text_input("match", options.match or "", "All files")
    orientation = widgets.build_select("orientation", ORIENTATIONS, options.orientation)
    tr = widgets.build_number_input(options, "tr", "From the files")
    if study is None:
        id_column = widgets.build_text_input("id_column", options.id_column or "", "Detect")
        return [orientation, match, tr, id_column, widgets.build_tags_input(options, "exclude", [])]
    if not study.series:
        return [_build_max_missing_slider(options, study), match] if len(study.regions) else []
    band_text = "" if options.band is None else "{:g} to {:g}".format(*options.band)
    band = widgets.build_text_input("band", band_text, "Estimated; or 0.01 to 0.1")
    return [orientation, tr, band, _build_max_missing_slider(options, study), match]


def build_cleaning_controls(options: Options, study: Study, file_index: FileIndex) -> list[Any]:
    if not study.series:
        return []
    records = file_index.select_records("confounds")
    names = study.store.read_json(records[0].columns) if records and study.store else []
    controls = [
        widgets.build_number_input(options, "drop_first", "0"),
        widgets.build_switch(options, "detrend"),
        widgets.build_number_input(options, "high_pass", "Off"),
        widgets.build_number_input(options, "low_pass", "Off"),
    ]
    if names or options.censor_fd or options.confounds:
        controls.append(widgets.build_number_input(options, "censor_fd", "Off"))
        controls.append(widgets.build_tags_input(options, "confounds", names))
    return [build_collapsible("Cleaning and censoring", *controls)]


def build_column_controls(options: Options, study: Study) -> list[Any]:
    """Build the controls for roles and types. Their values are the participants table's names."""
    get_source_name = study.options.get_source_name
    columns = [name for name in study.scans if name not in study.options.derived_columns]
    choices = {NO_COLUMN: "None"} | {get_source_name(name): name for name in columns}
    controls: list[Any] = [
        widgets.build_select(
            role,
            choices,
            selected
            if (selected := getattr(options, role)) in choices
            else get_source_name(getattr(study.roles, role) or NO_COLUMN),
        )
        for role in ROLE_PATTERNS
    ]
    if join := study.import_summary.join:
        id_column = options.id_column or join.column
        controls.insert(0, widgets.build_select("id_column", join.columns, id_column))
    numeric = [get_source_name(name) for name in columns if is_numeric_column(study, name)]
    text = [get_source_name(name) for name in columns if not is_numeric_column(study, name)]
    controls.append(widgets.build_multi_select(options, "continuous", text))
    controls.append(widgets.build_multi_select(options, "categorical", numeric))
    return controls


def build_feature_controls(options: Options, study: Study) -> list[html.Div]:
    """Build the controls that select which columns of the feature tables are features."""
    names = [name for table in study.tables.values() if not table.edges for name in table.values]
    if not names:
        return []
    controls = [widgets.build_multi_select(options, "not_features", names)]
    if (non_features := study.import_summary.non_feature_columns) or options.also_features:
        controls.append(widgets.build_multi_select(options, "also_features", non_features))
    return controls


def _build_max_missing_slider(options: Options, study: Study) -> html.Div | None:
    tradeoff = study.import_summary.tradeoff
    is_automatic = options.max_missing is None
    if tradeoff is None or (tradeoff.thresholds[-1] == 0 and is_automatic):
        return None
    value = tradeoff.threshold if options.max_missing is None else options.max_missing
    slider = dmc.Slider(
        id={"setting": "max_missing"},
        value=value,
        min=0,
        max=max(int(tradeoff.thresholds[-1]), value, 1),
        step=1,
        size="sm",
        thumbLabel=widgets.FIELDS["max_missing"].title,
    )
    attributes = build_data_attributes(post="studies/{study}/options", body={"max_missing": None})
    attributes["aria-pressed"] = str(is_automatic).lower()
    auto_button = html.Button("Auto", className="auto", **attributes)
    return widgets.wrap_widget("max_missing", slider, value, auto_button, html.Span(value))
