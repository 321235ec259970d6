"""The detection rate of `find_clusters` by separation and sample size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import build_requested_clusterer, list_searched_clusterers
from fcdash.analyses.clustering.evidence import compute_noise_strata
from fcdash.analyses.clustering.findings import format_units, suggest_lower_setting
from fcdash.analyses.subtypes.compute import compute_subtype_embedding
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.errors import InputError
from fcdash.features.embedding import Embedding
from fcdash.features.sample import Sample
from fcdash.methods.clustering.base import Clusterer, estimate_batch_bytes, split_batches
from fcdash.methods.clustering.distances import compute_group_means
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.power import interpolate_separation, list_outcomes, score_trials
from fcdash.methods.validation.structure import build_structure_test
from fcdash.methods.validation.unimodal_null import UnimodalNull
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_partial_results
from fcdash.study.model import Study

TARGET_POWER = 0.8
TRIAL_COUNT = 99  # with as many null data sets, the test has a level of exactly 5 / 100
MAX_BATCH_TRIALS = 17  # six batches occupy two or three cores evenly
SIZE_FACTORS = 1, 2, 4
MAX_ENLARGED_UNITS = 4000
FIRST_SEPARATION, SEPARATION_STEP, MAX_SEPARATION = 3.5, 0.5, 12  # in within-cluster SDs
LOW_RATE, HIGH_RATE = 0.3, 0.95  # each curve is followed until it spans these


@dataclass(frozen=True)
class Power:
    embedding: Embedding
    clusterer: Clusterer
    is_k_requested: bool
    rates: pd.DataFrame  # columns n_units, separation and power; those computed so far

    @property
    def detectable_separations(self) -> dict[int, float]:
        """By number of independent units; NaN if the target power is not reached."""
        return {
            int(curve["n_units"].iloc[0]): interpolate_separation(
                curve["separation"].to_numpy(), curve["power"].to_numpy(), TARGET_POWER
            )
            for _, curve in self.rates.groupby("n_units")
        }


def compute_power(study: Study, parameters: SubtypeParameters) -> Power:
    embedding = compute_subtype_embedding(study, parameters)
    is_k_requested = parameters.requested_k is not None
    clusterer = build_requested_clusterer(parameters).to_automatic()
    rows = _measure_rates(embedding, clusterer, is_k_requested, parameters.seed)
    rates = pd.DataFrame(sorted(rows), columns=["n_units", "separation", "power"])
    return Power(embedding, clusterer, is_k_requested, rates)


@cache_partial_results("Planting clusters")
def _measure_rates(
    embedding: Embedding, clusterer: Clusterer, is_k_requested: bool, seed: int
) -> Iterator[list[tuple[int, float, float]]]:
    sample = embedding.sample
    test = build_structure_test(
        embedding.points, sample.units, [clusterer], compute_noise_strata(sample)
    )
    if test is None:
        message = f"{format_units(sample)} are too few for the test of structure."
        raise InputError(f"{message} {suggest_lower_setting(clusterer, sample)}".strip())
    rows, start, design = [], FIRST_SEPARATION, _build_removed_design(sample)
    for factor in SIZE_FACTORS:
        unit_count = factor * sample.n_units
        if factor > 1 and unit_count > MAX_ENLARGED_UNITS:
            break
        # Fitted skews are largely chance, and would sharpen the planted modes.
        null = replace(test.null, row_count=unit_count, skews=np.zeros_like(test.null.skews))
        scaled = clusterer.scale_min_samples(unit_count / len(sample.scans))
        candidates = list_searched_clusterers(scaled, np.arange(unit_count))
        index = candidates.index(scaled) if is_k_requested else None
        score = partial(score_trials, null, np.tile(design, (factor, 1)), candidates)
        rates: dict[float, float] = {}
        while (separation := _select_next_separation(rates, start)) is not None:
            rates[separation] = _measure_rate(
                partial(score, separation, seed), null, scaled, index, separation
            )
            rows.append((unit_count, separation, rates[separation]))
            yield rows
        start = max(min(rates), SEPARATION_STEP)


def _build_removed_design(sample: Sample) -> np.ndarray:
    """Return units x columns of the effects that were removed from the features."""
    columns = [sample.covariate_matrix]
    if sample.removes_site and sample.site:
        columns.append(sample.site.to_matrix())
    return compute_group_means(np.hstack(columns), sample.units)[0]


def _select_next_separation(rates: dict[float, float], start: float) -> float | None:
    if not rates:
        return start
    lowest, highest = min(rates), max(rates)
    if rates[highest] < HIGH_RATE and highest < MAX_SEPARATION:
        return highest + SEPARATION_STEP
    if rates[lowest] > LOW_RATE and lowest > 0:
        return lowest - SEPARATION_STEP
    return None


def _measure_rate(
    score_batch: Callable[[range], np.ndarray],
    null: UnimodalNull,
    clusterer: Clusterer,
    requested_index: int | None,
    separation: float,
) -> float:
    batches = map_parallel(
        score_batch,
        split_batches(TRIAL_COUNT, null.shape, MAX_BATCH_TRIALS),
        f"Planting clusters {separation:g} SD apart in {null.row_count:,} people",
        estimate_batch_bytes(null.shape, clusterer),
        backend="processes",
    )
    p_values = [
        outcome.p if requested_index is None else outcome.p_values[requested_index]
        for outcome in list_outcomes(np.concatenate(list(batches), axis=1))
    ]
    return float(np.mean(np.array(p_values) <= ALPHA))
