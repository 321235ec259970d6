"""Whether the density falls between neighbouring clusters.

A flat or triangular cloud splits better than a bell-shaped null, yet has no clusters. Smoothed with
a Gaussian kernel, no log-concave density is lower midway between two points than at both.
"""

import numpy as np

from fcdash.methods.clustering.base import renumber_labels
from fcdash.methods.clustering.distances import compute_distances, compute_group_means

AXIAL_BANDWIDTH = 0.12  # the kernel's SD, as a fraction of the distance between the two centroids
LATERAL_SCALE = 1.5  # the kernel falls to 1 / e at this multiple of the mean squared offset


def compute_gap_p(points: np.ndarray, labels: np.ndarray, min_size: int) -> float:
    """Compare the kernel density midway between clusters with that at the sparser centroid.

    Parameters
    ----------
    points : ndarray of shape (rows, features)
    labels : ndarray of shape (rows,)
        Each row's cluster from 0, or -1.
    min_size : int
        A cluster of fewer rows has no centroid.

    Returns
    -------
    float
        The one-sided p of the difference, summed over each cluster and its nearest, by the
        normal approximation; 1 with fewer than two clusters.
    """
    from scipy.special import ndtr

    labels = renumber_labels(labels)
    centroids, sizes = compute_group_means(points, labels)
    if len(clusters := np.flatnonzero(sizes >= min_size)) < 2:
        return 1.0
    distances = compute_distances(centroids[clusters])
    nearest = np.where(distances > 0, distances, np.inf).argmin(axis=1)
    pairs = {tuple(sorted(pair)) for pair in zip(clusters, clusters[nearest], strict=True)}
    difference = variance = 0.0
    for first, second in sorted(pairs):
        if not (axis := centroids[second] - centroids[first]).any():
            continue
        contrast = _contrast_kernels(
            points - centroids[first], axis, (labels == first) | (labels == second)
        )
        difference, variance = difference + contrast.sum(), variance + len(points) * contrast.var()
    return float(ndtr(-difference / np.sqrt(variance))) if variance else 1.0


def _contrast_kernels(offsets: np.ndarray, axis: np.ndarray, is_member: np.ndarray) -> np.ndarray:
    """Return each row's kernel weight at the sparser end of `axis`, less that at its midpoint."""
    positions = offsets @ axis / (axis @ axis)
    lateral = (np.vecdot(offsets, offsets) / (axis @ axis) - positions**2).clip(1e-12)
    axial = (positions - np.array([[0], [0.5], [1]])) / AXIAL_BANDWIDTH
    start, midpoint, end = np.exp(
        -(axial**2) / 2 - lateral / (LATERAL_SCALE * lateral[is_member].mean())
    )
    return min(start, end, key=np.sum) - midpoint
