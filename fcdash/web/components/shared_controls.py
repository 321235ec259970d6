"""Controls that several pages share, with options from the study."""

from contextlib import suppress
from typing import Any

from dash import html

from fcdash.errors import InputError
from fcdash.features.measures import (
    MEASURES,
    get_measure_titles,
    get_region_table,
    resolve_measure_name,
)
from fcdash.features.variables import (
    MAX_GROUPS,
    get_default_covariates,
    get_variable,
    list_colouring_columns,
    list_grouping_columns,
)
from fcdash.study.model import Study
from fcdash.web.components.controls import Controls, show_when


def build_measure_select(controls: Controls) -> html.Div:
    titles = get_measure_titles(controls.view.study)
    return controls.build_select("measure", titles, default=next(iter(titles), None))


def build_label_select(controls: Controls, allow_continuous: bool = False) -> html.Div:
    study = controls.view.study
    columns = list_colouring_columns(study) if allow_continuous else list_grouping_columns(study)
    empty = "" if study.roles.label else "None"
    return controls.build_select("label", columns, study.roles.label, empty)


def build_colour_select(controls: Controls) -> html.Div:
    columns = list_colouring_columns(controls.view.study)
    return controls.build_select("colour", columns, empty="Cluster")


def build_covariate_select(controls: Controls, use_defaults: bool = True) -> html.Div:
    """Set `use_defaults` if the analysis adjusts for site, age, sex and motion unless told."""
    study = controls.view.study
    options = {column: column for column in list_colouring_columns(study)}
    if study.series:
        options |= {"mean_connectivity": "Mean connectivity", "volume_count": "Number of volumes"}
    default = get_default_covariates(study) if use_defaults else []
    extra_default = ("mean_connectivity", {"level": "graph"}) if use_defaults else None
    return controls.build_multi_select("covariates", options, "None", default, extra_default)


def build_measure_controls(controls: Controls, always: bool = False) -> list[Any]:
    """Return each measure's settings, shown only with that measure unless `always` is set."""
    window_limits = show_when(
        controls.build_slider("min_window"), controls.build_slider("max_window"), window=False
    )
    series = controls.view.study.series.values()
    max_volumes = max((scan.n_volumes for scan in series), default=0)
    widgets = {
        "window": controls.build_slider("window", 10, 100, auto="Adaptive"),
        "min_window": window_limits,
        "wavelet": controls.build_select("wavelet"),
        "n_volumes": controls.build_slider("n_volumes", 10, max(max_volumes, 11)),
        "n_states": show_when(controls.build_slider("n_states"), measure="states"),
    }
    if always:
        return list(widgets.values())
    return [show_when(widget, measure=_list_measures(key)) for key, widget in widgets.items()]


def build_feature_controls(controls: Controls) -> list[Any]:
    return [
        *build_measure_controls(controls),
        *build_site_controls(controls),
        *build_region_controls(controls),
    ]


def build_site_controls(controls: Controls, **select_options: Any) -> list[Any]:
    is_applicable = controls.view.study.roles.site or controls.view.get("harmonise")
    return [controls.build_select("harmonise", **select_options)] if is_applicable else []


def build_region_controls(controls: Controls) -> list[Any]:
    study, widgets = controls.view.study, []
    with suppress(InputError):
        regions = get_region_table(study, resolve_measure_name(study, controls.view.get("measure")))
        if "network" in regions and regions["network"].notna().any():
            widgets.append(
                controls.build_multi_select("networks", regions["network"].dropna().unique())
            )
        widgets.append(controls.build_multi_select("only_regions", regions["name"].unique()))
    return [*widgets, controls.build_switch("standardise")]


def build_scan_controls(controls: Controls) -> list[Any]:
    study, widgets = controls.view.study, []
    if study.roles.motion and (motion := study.scans[study.roles.motion]).notna().any():
        widgets.append(
            controls.build_slider("max_motion", 0, round(motion.max() * 1.05, 2), auto="None")
        )
    if scans := controls.view.get_list("leave_out"):  # from a link; the sample stores exclusions
        widgets.append(controls.build_multi_select("leave_out", scans, empty="None"))
    return widgets


def list_group_conditions(study: Study, max_groups: int = MAX_GROUPS) -> dict[str, str]:
    """Return the label of each "COLUMN=VALUE" condition, for columns of up to `max_groups`."""
    scans = study.scans.index
    variables = [get_variable(study, column, scans) for column in list_grouping_columns(study)]
    return {
        f"{variable.column}={name}": f"{variable.column} = {name}"
        for variable in variables
        if len(variable.names) <= max_groups
        for name in variable.names
    }


def _list_measures(key: str) -> list[str]:
    """Return the measures that depend on the parameter `key`."""
    names = [name for name, measure in MEASURES.items() if key in measure.parameter_names]
    return [*names, "states"] if key in ("window", "n_states") else names
