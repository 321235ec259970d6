"""OPTICS (Ankerst et al. 1999): flat clusters from the reachability plot."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fcdash.methods.clustering.density.base import (
    DensityClustering,
    EpsilonClusterer,
    assign_outliers,
)
from fcdash.methods.clustering.density.ordering import Ordering
from fcdash.methods.clustering.density.separation import compute_separation, find_valleys
from fcdash.methods.clustering.indices import compute_calinski_harabasz


@dataclass(frozen=True)
class OpticsClusterer(EpsilonClusterer):
    """Clusters are the valleys of the reachability plot.

    Parameters
    ----------
    xi : float, optional
        Without an `epsilon`, delimit valleys by this minimum steepness instead of by a cut.
    """

    title = "OPTICS"
    automatic_rule = (
        "the cut with the best Calinski-Harabasz score, raised while its clusters stayed apart"
    )

    xi: float | None = None

    @property
    def uses_links(self) -> bool:
        return self.xi is not None

    def find_clusters(self, points: np.ndarray, ordering: Ordering) -> DensityClustering:
        epsilon, rule = None, None
        if self.xi is not None and self.epsilon is None:
            labels = extract_xi_clusters(ordering, self.xi)
        else:
            epsilon, rule = self.resolve_epsilon(points, ordering)
            labels = cut_reachability(ordering, epsilon)
        separation = compute_separation(ordering.heights, labels[ordering.order])
        return DensityClustering(labels, ordering, epsilon, rule, separation)

    def select_epsilon(self, points: np.ndarray, ordering: Ordering) -> float | None:
        """Return the height of the cut with the best Calinski-Harabasz score.

        A cut is raised as far as its clusters stay apart, so the only candidates are those just
        under a peak that separates two clusters.
        """
        heights, centred = ordering.heights, points - points.mean(axis=0)
        candidates = (
            cut_reachability(ordering, np.nextafter(peak, -1)) for peak in _find_peaks(ordering)
        )
        best_labels = max(
            (labels for labels in candidates if labels.max() >= 1),
            key=lambda labels: compute_calinski_harabasz(centred, assign_outliers(centred, labels)),
            default=None,
        )
        if best_labels is None:
            return None
        upper = find_valleys(heights, best_labels[ordering.order])[2].min()
        lower = heights[heights < upper].max()
        midpoint = (lower + upper) / 2
        return float(midpoint if midpoint < upper else lower)

    def count_clusters(self, ordering: Ordering, epsilons: np.ndarray) -> np.ndarray:
        return np.array([cut_reachability(ordering, epsilon).max() + 1 for epsilon in epsilons])

    def describe_extraction(self, clustering: DensityClustering) -> str:
        if clustering.epsilon is None:
            return f"clusters extracted by steepness (xi = {self.xi:g})"
        size = clustering.ordering.min_samples
        cut = super().describe_extraction(clustering)
        return f"{cut}; valleys of under {size} scans counted as outliers"


def cut_reachability(ordering: Ordering, epsilon: float) -> np.ndarray:
    """Cut the reachability plot horizontally.

    Parameters
    ----------
    ordering : Ordering
    epsilon : float
        The height of the cut, in the units of the distances.

    Returns
    -------
    ndarray of shape (scans,)
        Each scan's valley, numbered from the left; -1 in a valley of under `min_samples` scans.
    """
    valleys = (ordering.heights > epsilon).cumsum()
    is_large = np.bincount(valleys) >= ordering.min_samples
    labels = np.empty_like(valleys)
    labels[ordering.order] = np.where(is_large, is_large.cumsum() - 1, -1)[valleys]
    return labels


def extract_xi_clusters(ordering: Ordering, xi: float) -> np.ndarray:
    """Return each scan's cluster by scikit-learn's steepness rule, or -1."""
    from sklearn.cluster import cluster_optics_xi

    with np.errstate(divide="ignore"):  # duplicate scans have a reachability of 0
        return cluster_optics_xi(
            reachability=ordering.reachability,
            predecessor=ordering.predecessor,
            ordering=ordering.order,
            min_samples=ordering.min_samples,
            xi=xi,
        )[0]


def _find_peaks(ordering: Ordering) -> np.ndarray:
    """Return, in descending order, the heights with `min_samples` lower scans on each side."""
    heights, size = ordering.heights, ordering.min_samples
    if len(heights) < 2 * size:
        return np.empty(0)
    window_maxima = sliding_window_view(heights, size - 1).max(axis=1)
    indices = np.arange(size, len(heights) - size + 1)
    candidates = heights[indices]
    left_maxima, right_maxima = window_maxima[indices - size + 1], window_maxima[indices + 1]
    return np.unique(candidates[(candidates >= left_maxima) & (candidates > right_maxima)])[::-1]
