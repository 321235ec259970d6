"""HDBSCAN (Campello et al. 2013), from the spanning tree that the OPTICS ordering holds."""

from dataclasses import dataclass, field

import numpy as np

from fcdash.methods.clustering.density.base import DensityClusterer, DensityClustering
from fcdash.methods.clustering.density.ordering import Ordering

MIN_DISTANCE = 1e-300  # gives duplicate scans a finite density


@dataclass(frozen=True)
class HdbscanClusterer(DensityClusterer):
    """The clusters with the most excess of mass; `min_samples` is also their minimum size."""

    title = "HDBSCAN"

    def find_clusters(self, points: np.ndarray, ordering: Ordering) -> DensityClustering:
        clusters = _select_clusters(ordering)
        labels = np.full(len(points), -1 if clusters else 0)
        for label, scans in enumerate(sorted(clusters, key=min)):
            labels[scans] = label
        return DensityClustering(labels, ordering)

    def describe_extraction(self, clustering: DensityClustering) -> str:
        return "clusters of at least that size, selected by excess of mass"


@dataclass(slots=True)
class _Component:
    """Connected scans, which are a cluster of the condensed tree once there are `min_samples`."""

    scans: list[int]
    density_sum: float = 0  # over scans, the density (1 / distance) at which each leaves it
    selected: list[list[int]] = field(default_factory=list)  # the best clusters inside it
    selected_stability: float = 0

    def close_cluster(self, density: float) -> None:
        """Select this cluster, which splits off at `density`, unless its parts are more stable."""
        stability = self.density_sum - density * len(self.scans)
        if stability >= self.selected_stability:
            self.selected, self.selected_stability = [self.scans.copy()], stability


def _select_clusters(ordering: Ordering) -> list[list[int]]:
    """Merge the spanning tree's edges in ascending order, and return the selected clusters."""
    distances, min_size = ordering.merge_distances, ordering.min_samples
    scans = np.argsort(distances, kind="stable")[:-1]  # the first scan of the ordering has no edge
    densities = 1 / np.maximum(distances[scans], MIN_DISTANCE)
    components = [_Component([scan]) for scan in range(len(distances))]
    edges = scans.tolist(), ordering.predecessor[scans].tolist(), densities.tolist()
    for scan, predecessor, density in zip(*edges, strict=True):
        smaller, larger = components[scan], components[predecessor]
        if len(smaller.scans) > len(larger.scans):
            smaller, larger = larger, smaller
        merged_size = len(smaller.scans) + len(larger.scans)
        if len(smaller.scans) >= min_size:
            smaller.close_cluster(density)
            larger.close_cluster(density)
            larger.selected += smaller.selected
            larger.selected_stability += smaller.selected_stability
            larger.density_sum = density * merged_size
        elif len(larger.scans) >= min_size:
            larger.density_sum += density * len(smaller.scans)
        else:
            larger.density_sum = density * merged_size
        larger.scans += smaller.scans
        for member in smaller.scans:
            components[member] = larger
    return components[0].selected
