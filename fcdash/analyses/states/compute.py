"""The states of a study and of its surrogates, each scan's metrics, and the group tests."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.states.comparison import GroupComparison, build_metrics_table, compare_groups
from fcdash.analyses.states.parameters import StateParameters
from fcdash.features.sample import Sample, add_covariates, add_label, require_label
from fcdash.features.states.fitting import (
    StateSolution,
    choose_cost_step,
    fit_solution,
)
from fcdash.features.states.windows import WindowedScans, describe_subsampling, find_windowed_scans
from fcdash.methods.clustering.density.dbscan import find_knee
from fcdash.methods.states.kmeans import Distance
from fcdash.runtime.stages import cache_result, call_with_preview
from fcdash.study.model import Study

# A page previews a large study in some of its scans: their own states, and then the final states.
PREVIEW_SCAN_COUNT, MIN_PREVIEW_STEP = 20, 4
MAX_PREVIEW_VALUES = 70_000_000  # windows x edges
PREVIEW_SAMPLE_BYTES = 2e7


@dataclass(frozen=True)
class StateModel(StateSolution):
    metrics: pd.DataFrame  # a row per scan


@dataclass(frozen=True)
class StatesResult:
    parameters: StateParameters
    windowed: WindowedScans
    sample: Sample
    window_step: int  # the centroids were fitted on every `window_step`-th window
    subsampling: list[str]  # sentences if `window_step` exceeds 1
    elbow: int
    observed: StateModel
    surrogate: StateModel
    comparison: GroupComparison | None  # None without a label that varies


def compute_states(study: Study, parameters: StateParameters) -> StatesResult:
    windowed = find_windowed_scans(study, parameters)
    sample = add_label(study, windowed.scan_sample, parameters.label, allow_continuous=True)
    compute = partial(_compute_result, study, parameters)
    scan_count, value_count = len(sample.scans), windowed.window_counts.sum() * windowed.n_edges
    step = max(scan_count // PREVIEW_SCAN_COUNT, value_count // MAX_PREVIEW_VALUES)
    if (step := min(step, scan_count // 2)) < MIN_PREVIEW_STEP:
        return compute(windowed, sample)
    preview = sample.exclude(np.arange(scan_count) % step > 0, "from this preview")
    preview = replace(preview, label=None)
    subset = replace(windowed.take(preview), max_sample_bytes=PREVIEW_SAMPLE_BYTES)
    return call_with_preview(
        partial(compute, windowed, sample),
        partial(compute, windowed, preview),
        partial(compute, subset, preview),
    )


def _compute_result(
    study: Study, parameters: StateParameters, windowed: WindowedScans, sample: Sample
) -> StatesResult:
    observed, surrogate, comparison = _fit_and_compare(
        study,
        windowed,
        sample,
        parameters.k,
        parameters.distance,
        parameters.covariates,
        parameters.seed,
    )
    subsampling = describe_subsampling(windowed)
    if (step := choose_cost_step(windowed)) > 1:
        subsampling.append(f"The explained dispersion was estimated from one window in {step}.")
    return StatesResult(
        parameters=parameters,
        windowed=windowed,
        sample=sample,
        window_step=windowed.step,
        subsampling=subsampling,
        elbow=1 + find_knee(-observed.relative_costs),
        observed=observed,
        surrogate=surrogate,
        comparison=comparison and replace(comparison, fdr=parameters.fdr),
    )


@cache_result()
def _fit_and_compare(
    study: Study,
    windowed: WindowedScans,
    sample: Sample,
    k: int,
    distance: Distance,
    covariates: tuple[str, ...] | None,
    seed: int,
) -> tuple[StateModel, StateModel, GroupComparison | None]:
    def fit_model(scans: WindowedScans) -> StateModel:
        solution = fit_solution(scans, distance, seed, k, sample)
        metrics = build_metrics_table(solution.sequences, k, sample.scans)
        return StateModel(**vars(solution), metrics=metrics)

    observed, surrogate = fit_model(windowed), fit_model(windowed.with_surrogate_seed(seed))
    comparison = None
    if sample.label and sample.label.n_levels > 1:
        tested_sample = add_covariates(study, require_label(sample), covariates)
        rows = sample.scans.get_indexer(tested_sample.scans)
        sequences = observed.sequences[rows], surrogate.paired_sequences[rows]
        comparison = compare_groups(tested_sample, *sequences, k)
    return observed, surrogate, comparison
