"""The power of the structure test to detect two clusters planted in unimodal data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcdash.methods.clustering.base import Batch, Clusterer
from fcdash.methods.statistics.outcomes import compute_centred_basis
from fcdash.methods.validation.structure import Structure, score_candidates
from fcdash.methods.validation.unimodal_null import UnimodalNull, fit_unimodal_null

POPULATION_FACTOR = 5


def plant_clusters(null: UnimodalNull, separation: float, rng: np.random.Generator) -> np.ndarray:
    """Draw two clusters of equal size, each distributed as `null`.

    Parameters
    ----------
    null : UnimodalNull
    separation : float
        The distance between the means along the first component, in its within-cluster SDs.
    rng : Generator

    Returns
    -------
    ndarray of shape (rows, components)
    """
    # A part of a larger draw, whose SDs vary between samples as those of a cohort do.
    points = replace(null, row_count=POPULATION_FACTOR * null.row_count).draw(rng)[: null.row_count]
    points[rng.permutation(len(points))[::2], 0] += separation * null.component_sds[0]
    return points


def score_trials(
    null: UnimodalNull,
    covariates: np.ndarray,
    clusterers: Sequence[Clusterer],
    separation: float,
    seed: int,
    indices: range,
) -> np.ndarray:
    """Score planted data sets, and one null data set fitted to each.

    Parameters
    ----------
    null : UnimodalNull
    covariates : ndarray of shape (rows, columns)
        Removed after planting, which blurs clusters that correlate with them by chance.
    clusterers : sequence of Clusterer
    separation : float
        In within-cluster SDs.
    seed : int
    indices : range
        The trials' numbers.

    Returns
    -------
    ndarray of shape (2, trials, clusterers)
        The scores of the planted data sets, then those of their null data sets.
    """
    rngs = [np.random.default_rng([seed, round(100 * separation), index]) for index in indices]
    planted = np.array([plant_clusters(null, separation, rng) for rng in rngs])
    basis = compute_centred_basis(covariates)
    planted -= basis @ (basis.T @ planted)
    unimodal = [fit_unimodal_null(p).draw(rng) for p, rng in zip(planted, rngs, strict=True)]
    candidates = [(clusterer,) for clusterer in clusterers]
    null_scores = score_candidates(Batch(np.array(unimodal)), candidates, is_null=True)
    return np.array([score_candidates(Batch(planted), candidates), null_scores])


def list_outcomes(scores: np.ndarray) -> list[Structure]:
    """Test each trial of `score_trials` against the null data sets of all trials."""
    planted, null = scores
    return [
        Structure(
            trial["statistic"],
            null["statistic"],
            trial["separation"],
            null["separation"],
            trial["gap_p"],
        )
        for trial in planted
    ]


def interpolate_separation(separations: np.ndarray, rates: np.ndarray, power: float) -> float:
    """Return the separation from which the detection `rates` stay at `power` or more, or NaN."""
    below = np.flatnonzero(rates < power)
    if not len(below):
        return float(separations[0])
    if (last := below[-1]) == len(rates) - 1:
        return np.nan
    return float(np.interp(power, rates[last : last + 2], separations[last : last + 2]))
