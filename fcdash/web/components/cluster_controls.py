"""The controls of a clustering, and the action that saves its clusters as a column."""

from itertools import count
from typing import Any

from dash import html

from fcdash.analyses.result import Result
from fcdash.errors import InputError
from fcdash.features.embedding import EmbeddingParameters
from fcdash.features.measures import resolve_measure_name
from fcdash.methods.clustering.registry import CLUSTERERS, list_keywords
from fcdash.study import changes
from fcdash.validation import get_literal_values
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, show_when
from fcdash.web.view import View

FEATURE_TITLES = {
    "pca": "Principal components",
    "variance": "Most variable edges",
    "all": "All edges",
    "label": "Label-guided (non-nested)",
}
# A manual epsilon is reset when one of these changes the distances.
DISTANCE_KEYS = [name for name in EmbeddingParameters.model_fields if name != "label"]


def build_method_select(controls: Controls) -> html.Div:
    methods = _list_choices(controls, "method")
    titles = {name: CLUSTERERS[name].title for name in methods}
    return controls.build_select("method", titles if len(methods) > 2 else None)


def build_keyword_control(
    controls: Controls, key: str, or_when: dict[str, str] | None = None
) -> html.Div:
    """Return the control of an algorithm's keyword, displayed with the methods that use it."""
    match key:
        case "k":
            control = controls.build_slider(key, high=8)
        case "epsilon":
            control = controls.build_slider(key, reset_by=[*DISTANCE_KEYS, "reference", "xi"])
        case "min_samples":
            control = controls.build_slider(key, high=40)
        case "xi":
            control = controls.build_slider(key, 0.01, 0.5, auto="Off", reset_by=["epsilon"])
        case "assign_outliers":
            control = controls.build_switch(key)
        case _:
            control = controls.build_select(key)
    methods = [name for name in CLUSTERERS if key in list_keywords(name)]
    return show_when(control, or_when=or_when, method=methods)


def build_embedding_controls(controls: Controls) -> list[html.Div]:
    titles = {name: FEATURE_TITLES[name] for name in _list_choices(controls, "features")}
    empty = "" if controls.model.model_fields["features"].default else "Automatic"
    count_slider = controls.build_slider("n_features", high=30, reset_by=["features"])
    if not empty:
        count_slider = show_when(count_slider, features=["pca", "variance", "label"])
    return [controls.build_select("features", titles, empty=empty), count_slider]


def build_advanced_controls(controls: Controls) -> list[Any]:
    return [
        *shared.build_measure_controls(controls),
        *shared.build_region_controls(controls),
        *shared.build_scan_controls(controls),
        build_keyword_control(controls, "assign_outliers"),
        controls.build_slider("seed", high=99),
    ]


def save_clusters(result: Result, view: View) -> dict[str, Any]:
    """Store the `clusters` table's labels as a new participants column; outliers get no value."""
    labels = result.table("clusters")["cluster"]
    if (labels := labels[labels >= 0]).nunique() < 2:
        raise InputError("There are no clusters to save.")
    study = result.study
    names = ("clusters" if number == 1 else f"clusters_{number}" for number in count(1))
    name = next(name for name in names if name not in study.scans)
    measure = resolve_measure_name(study, view.get("measure"))
    changes.add_column(view.get("study") or "", name, labels.astype(str), measure)
    return {"message": f"Saved as the column “{name}”. The Data page can undo this."}


def _list_choices(controls: Controls, key: str) -> list[str]:
    return list(map(str, get_literal_values(controls.model.model_fields[key].annotation)))
