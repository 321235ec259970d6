"""DBSCAN (Ester et al. 1996) at every epsilon, extracted from the OPTICS ordering.

A DBSCAN cluster begins at each scan whose core distance is within epsilon and whose reachability
is not. The larger of the two is an edge of the spanning tree of mutual reachability.
"""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.density.base import DensityClustering, EpsilonClusterer
from fcdash.methods.clustering.density.ordering import Ordering


@dataclass(frozen=True)
class EpsilonPlot:
    """Step i has `counts[i]` clusters for edges[i] <= epsilon < edges[i + 1]."""

    edges: np.ndarray  # from 0 to twice the knee
    counts: np.ndarray
    widest_step: int | None  # among those with two clusters or more
    k_distances: np.ndarray  # the core distances, ascending
    knee: int  # an index into k_distances

    @property
    def epsilon(self) -> float | None:
        """The midpoint of the widest step."""
        return None if self.widest_step is None else self.get_midpoint(self.widest_step)

    def get_midpoint(self, step: int) -> float:
        return float(self.edges[step] + self.edges[step + 1]) / 2

    def find_widest_step(self, cluster_count: int) -> int | None:
        """Return the widest step with `cluster_count` clusters, if there is one."""
        widths = np.where(self.counts == cluster_count, np.diff(self.edges), 0)
        return int(widths.argmax()) if widths.any() else None


@dataclass(frozen=True)
class DbscanClusterer(EpsilonClusterer):
    """Clusters are the connected core scans and their borders, numbered as in scikit-learn."""

    title = "DBSCAN"
    automatic_rule = "the middle of the widest step of the epsilon plot [density]"

    def find_clusters(self, points: np.ndarray, ordering: Ordering) -> DensityClustering:
        epsilon, rule = self.resolve_epsilon(points, ordering)
        return DensityClustering(_extract_labels(ordering, epsilon), ordering, epsilon, rule)

    def select_epsilon(self, points: np.ndarray, ordering: Ordering) -> float | None:
        return compute_epsilon_plot(ordering).epsilon

    def count_clusters(self, ordering: Ordering, epsilons: np.ndarray) -> np.ndarray:
        core_counts = np.searchsorted(np.sort(ordering.core), epsilons, "right")
        return core_counts - np.searchsorted(np.sort(ordering.merge_distances), epsilons, "right")


def compute_epsilon_plot(ordering: Ordering) -> EpsilonPlot:
    """Compute the exact number of DBSCAN clusters as a step function of epsilon.

    Parameters
    ----------
    ordering : Ordering

    Returns
    -------
    EpsilonPlot
    """
    k_distances = np.sort(ordering.core)
    knee = find_knee(k_distances)
    # Duplicate scans can put the knee at 0; the range then ends where all scans have joined.
    limit = 2 * k_distances[knee] or ordering.heights[1:].max() or 1.0
    events = np.unique(np.concatenate([[0], k_distances, ordering.merge_distances]))
    events = events[events < limit]
    counts = DbscanClusterer().count_clusters(ordering, events)
    is_change = np.diff(counts, prepend=-1) != 0
    edges, counts = np.append(events[is_change], limit), counts[is_change]
    widths = np.where(counts >= 2, np.diff(edges), 0)
    widest_step = int(widths.argmax()) if widths.any() else None
    return EpsilonPlot(edges, counts, widest_step, k_distances, knee)


def find_knee(values: np.ndarray) -> int:
    """Return the index of the monotonic curve `values` that is farthest from its chord."""
    chord = np.linspace(values[0], values[-1], len(values))
    return int(np.abs(chord - values).argmax())


def _extract_labels(ordering: Ordering, epsilon: float) -> np.ndarray:
    scan_count = len(ordering.order)
    is_core = ordering.core <= epsilon
    core_scans = ordering.order[is_core[ordering.order]]
    if not len(core_scans):
        return np.full(scan_count, -1)
    is_start = ordering.reachability[core_scans] > epsilon
    lowest_scans = np.minimum.reduceat(core_scans, np.flatnonzero(is_start))
    labels = np.full(scan_count, scan_count)
    labels[core_scans] = lowest_scans.argsort().argsort()[is_start.cumsum() - 1]
    # A border scan joins the lowest-numbered cluster that reaches it.
    scans, neighbours = np.arange(scan_count).repeat(ordering.neighbour_counts), ordering.neighbours
    is_border = (ordering.neighbour_distances <= epsilon) & is_core[neighbours] & ~is_core[scans]
    np.minimum.at(labels, scans[is_border], labels[neighbours[is_border]])
    return np.where(labels < scan_count, labels, -1)
