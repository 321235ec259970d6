"""Scans that must not count as clusters: extreme ones, and those in very small groups."""

import numpy as np

from fcdash.methods.statistics.similarity import compute_median_and_sd

MIN_CLUSTER_UNITS = 5
EXTREME_DEVIATIONS = 6  # robust standard deviations of the distance from the centre
EXTREME_RATIO = 2  # times the median distance from the centre
ISOLATION_RATIO = 1 / 3  # of a row's own distance from the centre
MAX_EXTREME_FRACTION = 0.1


def find_extreme_rows(points: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Find the rows that are far from the centre and have too few neighbours to be a cluster.

    Parameters
    ----------
    points : ndarray of shape (rows, features)
    units : ndarray of shape (rows,)
        Codes of the independent units.

    Returns
    -------
    ndarray of bool, of shape (rows,)
        All False if over `MAX_EXTREME_FRACTION` of the rows would be extreme.
    """
    from scipy.spatial.distance import cdist

    radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    median, spread = compute_median_and_sd(radii)
    is_extreme = radii > max(median + EXTREME_DEVIATIONS * spread, EXTREME_RATIO * median)
    for row in np.flatnonzero(is_extreme):
        is_near = cdist(points[[row]], points)[0] < ISOLATION_RATIO * radii[row]
        is_extreme[row] = len(np.unique(units[is_near])) < MIN_CLUSTER_UNITS
    return is_extreme & (is_extreme.mean() <= MAX_EXTREME_FRACTION)


def drop_small_clusters(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Mark the clusters of fewer than `MIN_CLUSTER_UNITS` units as outliers.

    Parameters
    ----------
    labels, units : ndarray of shape (rows,)

    Returns
    -------
    ndarray of shape (rows,)
        The remaining clusters keep their numbers.
    """
    unit_count = units.max() + 1
    pairs = np.unique((labels + 1) * unit_count + units)
    return np.where(np.bincount(pairs // unit_count)[labels + 1] < MIN_CLUSTER_UNITS, -1, labels)
