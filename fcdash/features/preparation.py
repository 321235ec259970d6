"""From a measure's raw values to an analysis's input: selected, transformed and adjusted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fcdash.errors import ParameterError, make_choice_error
from fcdash.features.description import describe_adjustments
from fcdash.features.levels import aggregate_features, describe_level
from fcdash.features.measures import (
    MEASURES,
    compute_connectivity,
    compute_covariances,
    exclude_short_scans,
    get_measure_titles,
    get_region_table,
    has_edges,
    is_correlation,
    is_state_metrics,
    is_tangent,
    resolve_measure_name,
)
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters, MeasureParameters
from fcdash.features.sample import add_covariates, add_reference, apply_exclusions
from fcdash.features.variables import encode_numbers, get_default_covariates
from fcdash.features.volume_count import truncate_study
from fcdash.formatting import format_list
from fcdash.methods.connectivity.segments import select_volume_count
from fcdash.methods.connectivity.static import get_edge_regions
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study


def select_features(study: Study, parameters: FeatureParameters) -> Features:
    """Return the selected scans and features at their level; folds fit the adjustments."""
    selection = parameters.select_fields(
        FeatureParameters,
        measure=resolve_measure_name(study, parameters.measure),
        harmonise="none",
        standardise=False,
        covariates=None,
    )
    select = _select_edges if parameters.level == "edge" else _summarise_edges
    features = select(study, selection)
    covariates = [name.casefold() for name in parameters.covariates or ()]
    site = (study.roles.site or "").casefold()
    if parameters.harmonise != "none" or site in covariates:
        return features.take(replace(features.sample, removes_site=True))
    return features


def prepare_features(
    study: Study,
    parameters: FeatureParameters,
    reference: Mapping[str, Sequence[str]] | None = None,
) -> Features:
    """Return `select_features` with every adjustment fitted on all its scans, without labels.

    Only the covariates that `parameters` list are removed. With a `reference` group, the
    adjustments are fitted on it and the values are deviation scores.
    """
    return _prepare_features(study, parameters.select_fields(FeatureParameters), reference or {})


def resolve_covariates(study: Study, parameters: FeatureParameters) -> tuple[str, ...]:
    """Return the covariates to remove, for an analysis that removes the defaults unless told."""
    if parameters.covariates is not None:
        return parameters.covariates
    extra = ("mean_connectivity",) if parameters.level == "graph" else ()
    return *get_default_covariates(study), *extra


@cache_result("Harmonising sites", slow=lambda study, parameters, _: parameters.harmonise != "none")
def _prepare_features(
    study: Study, parameters: FeatureParameters, reference: Mapping[str, Sequence[str]]
) -> Features:
    features = select_features(study, parameters)
    sample = add_reference(study, features.sample, reference)
    sample = add_covariates(study, sample, parameters.covariates or ())
    features = features.take(sample)
    adjusts = parameters.harmonise != "none" or parameters.standardise
    if not (adjusts or sample.covariates or reference):
        return features
    # Importing scikit-learn takes a second.
    from fcdash.features.pipeline import Pipeline, build_adjustment_steps, fit_pipeline

    pipeline = Pipeline(build_adjustment_steps(parameters, sample))
    values = fit_pipeline(pipeline, features.values, sample)
    notes, methods = describe_adjustments(pipeline, sample)
    return replace(
        features,
        values=values,
        assumptions=(*features.assumptions, *notes),
        methods=(*features.methods, *methods),
    )


@cache_result()
def _select_edges(study: Study, parameters: FeatureParameters) -> Features:
    measure = resolve_measure_name(study, parameters.measure)
    features = compute_connectivity(study, parameters)
    features = features.take(apply_exclusions(study, features.sample, parameters))
    values, columns, sample = features.values, features.columns, features.sample
    methods = list(features.methods)
    if names := [*parameters.networks, *parameters.only_regions]:
        columns = _select_columns(study, measure, parameters)
        values = values[:, columns]
        selection = format_list(names, max_items=20)
        methods.append(f"Features were limited to {selection} ({len(columns):,} in all).")
    if is_correlation(study, measure):
        title = get_measure_titles(study)[measure]  # a comparison has a sentence for each measure
        subject = (
            f"The correlations in {title}" if measure in study.tables else f"{title} correlations"
        )
        methods.append(f"{subject} were Fisher-z transformed.")
    if has_edges(study, measure):
        edges = values
        if is_tangent(study, measure):  # tangent values depend on the other scans
            edges = compute_covariances(study, parameters.n_volumes).take(sample).values[:, columns]
        mean = encode_numbers("mean_connectivity", edges.mean(axis=1, dtype=float))
        sample = replace(sample, confounds=sample.confounds | {mean.column: mean})
    return replace(
        features,
        values=values,
        sample=sample,
        columns=columns,
        assumptions=(*features.assumptions, *_describe_unused_settings(study, measure, parameters)),
        methods=tuple(methods),
    )


@cache_result(
    "Computing graph measures", slow=lambda study, parameters: parameters.level == "graph"
)
def _summarise_edges(study: Study, parameters: FeatureParameters) -> Features:
    features, level = _select_edges(study, parameters), parameters.level
    measure = resolve_measure_name(study, parameters.measure)
    regions, are_edges = get_region_table(study, measure), has_edges(study, measure)
    if not len(regions):
        raise ParameterError("level", level, f"{measure} has no regions to summarise.")
    if level == "graph" and measure not in study.tables:
        features = _equalise_volume_counts(study, parameters, features)
    values, columns = aggregate_features(
        features.values, features.columns, regions, level, are_edges
    )
    return replace(
        features,
        values=values,
        sample=replace(features.sample, default_covariates=resolve_covariates(study, parameters)),
        columns=columns,
        source_columns=features.columns,
        methods=(*features.methods, describe_level(level, are_edges)),
    )


def _equalise_volume_counts(
    study: Study, parameters: FeatureParameters, features: Features
) -> Features:
    """Return the long enough scans; if lengths differ, with scans x segments x edges values.

    A thresholded graph depends on its matrix's noise, so even a mean of such segments is biased.
    """
    counts = np.array(features.sample.confounds["volume_count"].values, int)
    count = parameters.n_volumes or features.n_volumes or select_volume_count(counts)
    if (counts == count).all():
        return replace(features, n_volumes=count)
    sample = exclude_short_scans(features.sample, count)
    parts = [_select_edges(each, parameters) for each in truncate_study(study, count)]
    for part in parts:
        sample = sample.exclude(~sample.scans.isin(part.scans), f"as {count:,} volumes are too few")
    method = f"Graph measures were averaged over each scan's first and last {count:,} valid volumes"
    return replace(
        features.take(sample),
        values=np.stack([part.take(sample).values for part in parts], axis=1),
        n_volumes=count,
        methods=(*parts[0].methods, f"{method}."),
    )


def _describe_unused_settings(
    study: Study, measure: str, parameters: FeatureParameters
) -> list[str]:
    used = ["measure", "n_volumes"] if parameters.level == "graph" else ["measure"]
    if is_state_metrics(study, measure):
        used += ["window", "n_states"]
    elif measure not in study.tables:
        used += MEASURES[measure].parameter_names
    return [
        f"{name} = {getattr(parameters, name)} has no effect on the measure {measure}."
        for name, field in MeasureParameters.model_fields.items()
        if name not in used and getattr(parameters, name) != field.default
    ]


def _select_columns(study: Study, measure: str, parameters: FeatureParameters) -> np.ndarray:
    regions = get_region_table(study, measure)
    is_selected = np.zeros(len(regions), bool)
    for parameter, column in ("networks", "network"), ("only_regions", "name"):
        available = regions.get(column, pd.Series(index=regions.index, dtype=str))
        for name in getattr(parameters, parameter):
            if not (matches := (available == name).to_numpy()).any():
                raise make_choice_error(parameter, name, available.dropna().unique())
            is_selected |= matches
    if not has_edges(study, measure):
        return np.flatnonzero(is_selected)
    if is_selected.sum() < 2:
        parameter = "only_regions" if parameters.only_regions else "networks"
        reason = "one region has no edges; choose at least two."
        raise ParameterError(parameter, list(getattr(parameters, parameter)), reason)
    first, second = get_edge_regions(len(regions))
    return np.flatnonzero(is_selected[first] & is_selected[second])
