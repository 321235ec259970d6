"""The clustering algorithms, by the value of the `method` keyword."""

from dataclasses import replace
from functools import cache
from inspect import signature
from typing import Any

from fcdash.errors import make_choice_error
from fcdash.methods.clustering.base import Clusterer, PartitionClusterer
from fcdash.methods.clustering.density import DbscanClusterer, HdbscanClusterer, OpticsClusterer
from fcdash.methods.clustering.gaussian_mixture import GaussianMixtureClusterer
from fcdash.methods.clustering.kmeans import KMeansClusterer
from fcdash.methods.clustering.ward import HierarchicalClusterer

MAX_SEARCHED_K = 8

CLUSTERERS: dict[str, type[Clusterer]] = {
    "kmeans": KMeansClusterer,
    "gmm": GaussianMixtureClusterer,
    "ward": HierarchicalClusterer,
    "hdbscan": HdbscanClusterer,
    "optics": OpticsClusterer,
    "dbscan": DbscanClusterer,
}


@cache
def list_keywords(method: str) -> tuple[str, ...]:
    """List the keywords that `method` uses; raise ParameterError if it is not registered."""
    if method not in CLUSTERERS:
        raise make_choice_error("method", method, CLUSTERERS)
    return tuple(signature(CLUSTERERS[method]).parameters)


def build_clusterer(method: str, **keywords: Any) -> Clusterer:
    """Return a registered algorithm with its settings.

    Parameters
    ----------
    method : str
        A key of `CLUSTERERS`.
    **keywords
        An analysis's keywords, of which the algorithm takes those that it uses.

    Returns
    -------
    Clusterer
    """
    settings = {name: keywords[name] for name in list_keywords(method) if name in keywords}
    return CLUSTERERS[method](**settings)


def list_candidates(clusterer: Clusterer, max_k: int = MAX_SEARCHED_K) -> list[Clusterer]:
    """List `clusterer` with each k from 2 to `max_k`, or alone if it takes no k."""
    if isinstance(clusterer, PartitionClusterer):
        return [replace(clusterer, k=k) for k in range(2, max_k + 1)]
    return [clusterer]
