"""States for several k at once, fitted on a sample of windows and numbered consistently."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from fcdash.methods.states.kmeans import (
    CentroidInitializer,
    Distance,
    compute_distances,
    fit_means,
    fit_means_in_span,
    fit_medians,
)
from fcdash.methods.states.windows import WindowSample

MAX_EXACT_VALUES = 6e7  # windows x edges; above this, k-means stops short of a fixed point
MIN_EXEMPLARS_PER_STATE = 5  # with fewer, all windows are used for initialisation


def fit_states(
    sample: WindowSample, ks: Sequence[int], distance: Distance, seed: int
) -> list[np.ndarray]:
    """Cluster windows into each number of states in `ks`.

    Parameters
    ----------
    sample : WindowSample
    ks : sequence of int
    distance : {"euclidean", "cityblock"}
        City-block clustering is initialised on the exemplars, as in GIFT.
    seed : int

    Returns
    -------
    list of ndarray of shape (k, n_edges)
        Centroids in Fisher z.
    """
    windows, rng = sample.windows, np.random.default_rng(seed)
    if distance == "euclidean":
        initial_centroids = CentroidInitializer(windows, rng).make_centroids(ks)
        if is_fitted_in_span(windows.size, distance):
            return fit_means_in_span(windows, initial_centroids)
        return [partition.centroids for partition in fit_means(windows, initial_centroids)]
    all_rows, exemplars = np.arange(len(windows)), find_exemplars(windows, sample.scan)
    if len(exemplars) < MIN_EXEMPLARS_PER_STATE * max(ks):
        exemplars = all_rows
    initializer = CentroidInitializer(windows, rng, among=exemplars)
    initial_sets = (
        fit_medians(windows, start, exemplars) for start in initializer.make_centroids(ks)
    )
    return [fit_medians(windows, centroids, all_rows) for centroids in initial_sets]


def is_fitted_in_span(value_count: int, distance: Distance) -> bool:
    """Return whether `fit_states` uses `fit_means_in_span` for this many windows x edges."""
    return distance == "euclidean" and value_count > MAX_EXACT_VALUES


def align_across_k(centroid_sets: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Reorder centroid sets of increasing k so that each state keeps its index."""
    return list(
        accumulate(centroid_sets, lambda previous, new: new[match_centroids(previous, new)])
    )


def match_centroids(reference: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Match centroids one to one with reference centroids.

    Parameters
    ----------
    reference : ndarray of shape (n_reference, n_edges)
    centroids : ndarray of shape (k, n_edges)

    Returns
    -------
    ndarray of shape (k,)
        Indices into `centroids`: the match of each reference centroid, then the unmatched ones.
    """
    from scipy.optimize import linear_sum_assignment

    # With squared distances, the assignment would separate close pairs to shorten a distant one.
    distances = compute_distances(centroids, reference, "euclidean").clip(0) ** 0.5
    matches = linear_sum_assignment(distances)[1]
    return np.r_[matches, np.setdiff1d(np.arange(len(centroids)), matches)]


def find_exemplars(windows: np.ndarray, scan: np.ndarray) -> np.ndarray:
    """Return the indices of the local maxima, within each scan, of the variance over edges."""
    mean_squares = np.einsum("we,we->w", windows, windows) / windows.shape[1]
    is_rising = np.diff(mean_squares - windows.mean(axis=1) ** 2) > 0
    is_boundary = np.diff(scan) != 0
    is_peak = np.r_[True, is_rising | is_boundary] & np.r_[~is_rising | is_boundary, True]
    return np.flatnonzero(is_peak)
