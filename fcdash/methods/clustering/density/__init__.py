"""Density-based clustering, extracted from one ordering of the scans.

`compute_ordering` does the work that is quadratic in the scans. `extract_clusters` then answers
any epsilon in linear time.
"""

from fcdash.methods.clustering.density.base import DensityClusterer, DensityClustering
from fcdash.methods.clustering.density.dbscan import (
    DbscanClusterer,
    EpsilonPlot,
    compute_epsilon_plot,
)
from fcdash.methods.clustering.density.hdbscan import HdbscanClusterer
from fcdash.methods.clustering.density.optics import OpticsClusterer
from fcdash.methods.clustering.density.ordering import (
    Ordering,
    compute_ordering,
    get_default_min_samples,
)

__all__ = [
    "DbscanClusterer",
    "DensityClusterer",
    "DensityClustering",
    "EpsilonPlot",
    "HdbscanClusterer",
    "OpticsClusterer",
    "Ordering",
    "compute_epsilon_plot",
    "compute_ordering",
    "get_default_min_samples",
]
