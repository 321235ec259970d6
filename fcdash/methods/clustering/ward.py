"""Agglomerative clustering, cut into k clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.base import Batch, Clustering, PartitionClusterer
from fcdash.methods.clustering.distances import MAX_CDIST_COLUMNS
from fcdash.methods.clustering.linkage import build_tree


@dataclass(frozen=True)
class HierarchicalClusterer(PartitionClusterer):
    """Ward's method, or another of SciPy's linkages.

    Parameters
    ----------
    linkage : {"ward", "average", "complete"}
    """

    title = "Ward"
    matrix_count = 2

    linkage: str = "ward"

    def cluster_batch(self, batch: Batch) -> list[Clustering]:
        key = "trees", self.linkage
        if key not in batch.intermediates:
            batch.intermediates[key] = [build_tree(d, self.linkage) for d in _iter_distances(batch)]
        k = min(self.k, batch.row_count)
        return [Clustering(tree.cut(k)) for tree in batch.intermediates[key]]

    def describe_method(self, clustering: Clustering) -> str:
        linkage = "Ward's linkage" if self.linkage == "ward" else f"{self.linkage} linkage"
        return (
            f"hierarchically with {linkage} on Euclidean distances, and the tree was cut into "
            f"{self.k} clusters."
        )


def _iter_distances(batch: Batch) -> Iterator[np.ndarray]:
    """Yield each data set's distances; of few features, only the pairs, which halves the memory."""
    from scipy.spatial.distance import pdist

    if batch.points.shape[2] <= MAX_CDIST_COLUMNS:
        return map(pdist, batch.points)
    return map(batch.distances.get_matrix, range(len(batch.points)))
