"""The connectivity of a scan, of a group, or of one group minus another."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from fcdash.analyses.connectivity.parameters import (
    ConnectivityParameters,
    MeasureComparisonParameters,
)
from fcdash.analyses.edge_views import FeatureView, resolve_scan
from fcdash.errors import InputError, Keyword, ParameterError, make_choice_error
from fcdash.features.measures import (
    DEFAULT_MEASURES,
    get_measure_titles,
    has_edges,
    resolve_measure_name,
)
from fcdash.features.model import Features
from fcdash.features.preparation import prepare_features
from fcdash.features.sample import add_label
from fcdash.features.variables import Variable
from fcdash.formatting import format_list
from fcdash.study.model import Study

CENTRED_MESSAGE = (
    "These values are deviations from the mean, so over all scans they average to zero. "
    "Show a group, a difference or a scan."
)


@dataclass(frozen=True)
class MeanConnectivity:
    """One value per feature, and the scans that it summarises."""

    view: FeatureView
    parameters: ConnectivityParameters
    values: np.ndarray
    group_sizes: dict[str, int]  # of every group that has scans
    groups: tuple[str, ...]  # none, the group averaged, or the two groups of a difference
    scan: str
    is_centred: bool  # zero by construction
    notes: list[str]

    @cached_property
    def ranking(self) -> np.ndarray:
        return np.argsort(-np.abs(self.values), kind="stable")


@dataclass(frozen=True)
class ConnectivityResult:
    mean: MeanConnectivity
    feature: int  # the index of the feature shown in detail
    window_counts: np.ndarray | None  # adaptive windows, indexed by their length

    @property
    def median_window(self) -> int:
        assert self.window_counts is not None
        return int(self.window_counts.cumsum().searchsorted(self.window_counts.sum() / 2))


@dataclass(frozen=True)
class MeasureComparison:
    means: dict[str, MeanConnectivity]  # by the measure's title
    similarity: pd.DataFrame  # correlations between the measures that are not centred


def compute_connectivity_result(
    study: Study, parameters: ConnectivityParameters
) -> ConnectivityResult:
    mean = _compute_mean(study, parameters, prepare_features(study, parameters))
    window_counts = mean.view.features.window_counts if parameters.window == "adaptive" else None
    feature = mean.view.find_feature(parameters.edge, mean.ranking[0])
    return ConnectivityResult(mean, feature, window_counts)


def compute_measure_comparison(
    study: Study, parameters: MeasureComparisonParameters
) -> MeasureComparison:
    if parameters.level != "edge":
        raise ParameterError("level", parameters.level, "measures are compared edge by edge.")
    titles = get_measure_titles(study)
    requested = parameters.measures or (DEFAULT_MEASURES if study.series else titles)
    by_measure = {
        name: prepare_features(study, parameters.replace_fields(measure=name))
        for name in requested
        if has_edges(study, resolve_measure_name(study, name))
    }
    if not by_measure:
        raise InputError("Matrices require time series, or tables of precomputed connectivity.")
    shared = reduce(pd.Index.intersection, (features.scans for features in by_measure.values()))
    if shared.empty:
        raise InputError(f"No scan has all of {format_list(by_measure)}. Compare fewer.")
    means = {}
    for name, features in by_measure.items():
        sample = features.sample.exclude(~features.scans.isin(shared), "that another measure lacks")
        measure_parameters = parameters.replace_fields(measure=name)
        means[titles[name]] = _compute_mean(study, measure_parameters, features.take(sample))
    values = {title: mean.values for title, mean in means.items() if not mean.is_centred}
    if not values:
        raise InputError(CENTRED_MESSAGE)
    return MeasureComparison(means, pd.DataFrame(values).corr().rename_axis("measure"))


def _compute_mean(
    study: Study, parameters: ConnectivityParameters, features: Features
) -> MeanConnectivity:
    needs_groups = parameters.label or parameters.group or parameters.show == "difference"
    sample = add_label(study, features.sample, parameters.label, allow_continuous=not needs_groups)
    if sample.label and sample.label.is_continuous:
        sample = replace(sample, label=None)
    view = FeatureView(study, parameters, features.take(sample))
    scan, notes = resolve_scan(study, sample.scans, parameters.one_scan)
    masks = _get_group_masks(sample.label)
    groups = _resolve_groups(parameters, list(masks))
    is_centred = False
    if parameters.show == "scan":
        values = view.compute_mean(sample.scans == scan)
    elif parameters.show == "difference":
        values = view.compute_mean(masks[groups[0]]) - view.compute_mean(masks[groups[1]])
    elif groups:
        values = view.compute_mean(masks[groups[0]])
    else:
        values = view.compute_mean(np.ones(len(sample.scans)))
        is_deviation = view.measure == "tangent" and parameters.level != "graph"
        is_centred = is_deviation or parameters.standardise
    if parameters.minus and parameters.show != "difference":
        notes.append(f"{parameters.minus} was not subtracted, since no difference is shown.")
    sizes = {name: int(mask.sum()) for name, mask in masks.items()}
    return MeanConnectivity(view, parameters, values, sizes, groups, scan, is_centred, notes)


def _get_group_masks(label: Variable | None) -> dict[str, np.ndarray]:
    if label is None:
        return {}
    return {label.names[code]: label.codes == code for code in np.unique(label.codes) if code >= 0}


def _resolve_groups(parameters: ConnectivityParameters, names: list[str]) -> tuple[str, ...]:
    """Return the groups that `parameters.show` requires, filling in defaults from `names`."""
    group, minus = parameters.group, parameters.minus
    for parameter, name in ("group", group), ("minus", minus):
        if name is not None and name not in names:
            raise make_choice_error(parameter, name, names)
    if parameters.show != "difference":
        return (group,) if group and parameters.show == "mean" else ()
    if len(names) < 2:
        raise InputError(t"A difference requires a {Keyword('label')} with two groups or more.")
    group = group or next(name for name in names if name != minus)
    return group, minus or next(name for name in names if name != group)
