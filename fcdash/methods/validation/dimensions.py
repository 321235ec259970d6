"""The variance and split-half reliability of the leading principal components."""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.distances import compute_principal_components

SPLIT_COUNT = 5


@dataclass(frozen=True)
class ComponentSummary:
    scores: np.ndarray  # (n_scans, n_components)
    variance: np.ndarray  # (n_components,): fraction of the total
    reliability: np.ndarray  # (n_components,): NaN with too few units to split


def summarise_components(
    values: np.ndarray, units: np.ndarray, count: int, rng: np.random.Generator
) -> ComponentSummary:
    """Find the leading principal components, and how well their loadings replicate.

    Reliability is the congruence (absolute cosine) of the loadings that are fitted on two random
    halves of the units, after matching the halves' components one to one, averaged over splits.

    Parameters
    ----------
    values : ndarray of shape (n_scans, n_features)
    units : ndarray of shape (n_scans,)
        Codes from 0 of the independent units, which are never split.
    count : int
    rng : numpy.random.Generator

    Returns
    -------
    ComponentSummary
        Of at most `count` components; those without variance are dropped.
    """
    from scipy.optimize import linear_sum_assignment

    if values.shape[1] > len(values):  # a rotation preserves congruences, and has fewer columns
        values = compute_principal_components(values, len(values))
    scores = compute_principal_components(values, count)
    scores = scores[:, scores.any(axis=0)]
    variance, count = scores.var(axis=0) / values.var(axis=0).sum(), scores.shape[1]
    unit_count = units.max() + 1
    if unit_count < 2 * (count + 2):
        return ComponentSummary(scores, variance, np.full(count, np.nan))
    congruences = []
    for _ in range(SPLIT_COUNT):
        in_first = rng.permutation(unit_count)[units] < unit_count // 2
        first, second = (_fit_loadings(values[rows], count) for rows in (in_first, ~in_first))
        cosines = np.abs(first.T @ second)
        congruences.append(cosines[linear_sum_assignment(cosines, maximize=True)])
    return ComponentSummary(scores, variance, np.mean(congruences, axis=0))


def _fit_loadings(values: np.ndarray, count: int) -> np.ndarray:
    """Return unit-length loadings of shape (n_features, count)."""
    loadings = values.T @ compute_principal_components(values, count)
    return loadings / np.linalg.norm(loadings, axis=0).clip(1e-300)
