"""The number of density clusters over a grid of `min_samples` and `epsilon`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import (
    cluster_embedding,
    compute_scan_distances,
    resolve_clusterer,
)
from fcdash.analyses.parameter_map.parameters import ParameterMapParameters
from fcdash.features.embedding import Embedding, compute_embedding
from fcdash.methods.clustering.density import (
    DensityClustering,
    compute_epsilon_plot,
    compute_ordering,
    get_default_min_samples,
)
from fcdash.methods.clustering.density.base import EpsilonClusterer
from fcdash.runtime.progress import track_progress
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

EPSILON_COUNT = 80
MAX_MIN_SAMPLES = 30
MAX_INTERACTIVE_SCANS = 400


@dataclass(frozen=True)
class ParameterMap:
    embedding: Embedding
    method_title: str
    clustering: DensityClustering  # at the current settings
    counts: pd.DataFrame  # min_samples x epsilon

    @property
    def matching_share(self) -> float:
        """The fraction of the grid with as many clusters as the current settings."""
        return float(np.mean(self.counts.to_numpy() == self.clustering.n_clusters))


def compute_parameter_map(study: Study, parameters: ParameterMapParameters) -> ParameterMap:
    embedding = compute_embedding(study, parameters)
    clusterer = resolve_clusterer(embedding, parameters)
    clustering = cluster_embedding(embedding, clusterer)
    assert isinstance(clusterer, EpsilonClusterer)
    assert isinstance(clustering, DensityClustering)
    counts = _count_clusters(embedding, type(clusterer)())
    return ParameterMap(embedding, clusterer.title, clustering, counts)


@cache_result(
    "Mapping the parameters",
    slow=lambda embedding, _: len(embedding.points) > MAX_INTERACTIVE_SCANS,
)
def _count_clusters(embedding: Embedding, clusterer: EpsilonClusterer) -> pd.DataFrame:
    distances, scan_count = compute_scan_distances(embedding), len(embedding.points)
    ordering = compute_ordering(distances, get_default_min_samples(scan_count))
    grid = np.linspace(0, compute_epsilon_plot(ordering).edges[-1], EPSILON_COUNT + 1)[1:]
    # Rounded, so that a click on the map sets exactly the epsilon that was counted.
    epsilons = np.array([float(f"{epsilon:.4g}") for epsilon in grid])
    sizes = range(2, min(MAX_MIN_SAMPLES, max(scan_count // 2, 3)) + 1)
    rows = [
        clusterer.count_clusters(compute_ordering(distances, min_samples), epsilons)
        for min_samples in track_progress(sizes, "Mapping the parameters", len(sizes))
    ]
    return pd.DataFrame(rows, pd.Index(sizes, name="min_samples"), epsilons)
