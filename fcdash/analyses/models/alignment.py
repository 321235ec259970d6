"""A new study's features, in the regions and through the fitted steps of a saved model."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fcdash.analyses.models.model import SavedModel
from fcdash.errors import InputError
from fcdash.features.levels import aggregate_features
from fcdash.features.measures import MEASURES, get_region_table, has_edges
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters
from fcdash.features.preparation import select_features
from fcdash.features.variables import Variable
from fcdash.features.volume_count import load_tangent_inputs
from fcdash.formatting import format_count, format_list
from fcdash.io.readers.arrays import NUMBERED
from fcdash.study.combination import take_series_regions, take_table_regions
from fcdash.study.model import Study

MAX_EXTRA_FRACTION = 0.1  # of regions: training may have dropped a few of the same atlas
MAX_DISPLACEMENT_MM = 10  # the median distance between regions of the same name


def align_study(study: Study, model: SavedModel) -> Study:
    """Return `study` with the model's regions in the model's order, or raise InputError."""
    measure, regions = model.parameters["measure"], model.region_table
    table = study.tables.get(measure)
    if table is None and measure not in MEASURES and len(study.tables) == 1:
        (table,) = study.tables.values()  # a table is named after its file
    if table is None and not (measure in MEASURES and study.series):
        source = "time series" if measure in MEASURES else f"the table {measure}"
        raise InputError(f"The model needs {source}, and this study has none.")
    study = replace(study, tables={measure: table} if table else {})
    if has_edges(study, measure) != model.has_edges:
        raise InputError(f"Only one of the model and this study's {measure} holds connectivity.")
    order = _match_regions(regions, get_region_table(study, measure), model.has_edges)
    if table:
        return replace(study, regions=regions, tables={measure: take_table_regions(table, order)})
    series = dict(study.series)
    max_count = max(item.n_volumes - item.n_censored for item in series.values())
    if max_count < (required_count := model.parameters.get("n_volumes") or 0):
        raise InputError(
            f"The model needs scans of at least {required_count:,} valid volumes, and this study's "
            f"longest has {max_count:,}. Train it again with n_volumes = {max_count}."
        )
    if not np.array_equal(order, np.arange(len(study.regions))):
        series = {scan: take_series_regions(item, order) for scan, item in series.items()}
    return replace(study, regions=regions, series=series)


def load_inputs(study: Study, model: SavedModel, parameters: FeatureParameters) -> Features:
    """Return what the model's first step takes, from an aligned `study`."""
    features = select_features(study, parameters)
    if "level" in model.steps:
        edges = select_features(study, parameters.replace_fields(level="edge"))
        features = replace(features, values=edges.values, columns=edges.columns)
    if "tangent" in model.steps:
        return replace(features, values=load_tangent_inputs(study, parameters, features))
    table = study.tables.get(str(parameters.measure))
    if "impute" in model.steps and table and table.filled is not None:
        cells = np.ix_(table.values.index.get_indexer(features.scans), features.columns)
        return replace(features, values=np.where(table.filled[cells], np.nan, features.values))
    return features


def apply_steps(model: SavedModel, inputs: Features) -> np.ndarray:
    values = inputs.values
    for name, step in model.steps.items():
        match name:
            case "impute":
                values = np.where(np.isnan(values), step["medians"], values)
            case "tangent":
                values = step.transform(values)
            case "level":
                regions, level = model.region_table, model.parameters["level"]
                values, _ = aggregate_features(
                    values, inputs.columns, regions, level, model.has_edges
                )
            case "standardise":
                values = (values - step["means"]) / step["scales"]
            case _:
                values = step.transform(values, sample=inputs.sample)
    return values


def is_matched_by_number(expected: pd.DataFrame, actual: pd.DataFrame) -> bool:
    """Return whether only one of two region tables has names, and both have the same numbers."""
    tables = expected, actual
    if not all("number" in table and table["number"].is_unique for table in tables):
        return False
    is_unnamed = [all(map(NUMBERED.fullmatch, table["name"].astype(str))) for table in tables]
    return sum(is_unnamed) == 1 and set(expected["number"]) == set(actual["number"])


def find_column(study: Study, model: SavedModel, name: str) -> str | None:
    """Return the study's column for the model's `name`, under its display or its source name."""
    candidates = map(study.options.get_display_name, [name, model.source_columns.get(name, name)])
    return next((column for column in candidates if column in study.scans), None)


def rename_levels(
    study: Study, variable: Variable, model_names: Mapping[str, str], levels: Collection[str]
) -> Variable:
    """Give `variable` the model's `levels`, through the codes that either study has renamed."""
    codes = {name: code for code, name in study.options.get_group_names(variable.column).items()}

    def translate_level(name: str) -> str:
        code = codes.get(name, name)
        model_name = model_names.get(code, code)
        return model_name if name not in levels and model_name in levels else name

    return replace(variable, names=list(map(translate_level, variable.names)))


def _match_regions(expected: pd.DataFrame, actual: pd.DataFrame, has_edges: bool) -> np.ndarray:
    """Return the row of `actual` for each row of `expected`."""
    noun = "region" if has_edges else "column"
    key = "number" if has_edges and is_matched_by_number(expected, actual) else "name"
    order = pd.Index(actual[key].astype(str)).get_indexer(expected[key].astype(str))
    missing = expected["name"][order < 0]
    counts = f"The model has {format_count(len(expected), noun)}, and this study {len(actual):,}"
    has_extras = has_edges and len(actual) > (1 + MAX_EXTRA_FRACTION) * len(expected)
    if has_extras or len(missing) > len(expected) / 4:
        raise InputError(
            f"{counts}, with {len(expected) - len(missing):,} names in common: they are of "
            f"different {'atlases' if has_edges else 'tables'}."
        )
    if len(missing):
        raise InputError(
            f"This study lacks {len(missing):,} of the model's {len(expected):,} {noun}s: "
            f"{format_list(missing)}. If the import dropped them for missing values, exclude the "
            "scans that lack them; otherwise train the model without them."
        )
    axes = ["x", "y", "z"]
    if set(axes) <= set(expected) & set(actual):
        offsets = expected[axes].to_numpy(float) - actual[axes].to_numpy(float)[order]
        distances = pd.Series(np.linalg.norm(offsets, axis=1)).dropna()
        if len(distances) and distances.median() > MAX_DISPLACEMENT_MM:
            raise InputError(
                f"Regions of the same name lie a median of {distances.median():.0f} mm apart in "
                "the model and in this study: they are of different atlases."
            )
    return order
