"""What the algorithms that cut an ordering at a distance epsilon have in common."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from fcdash.methods.clustering.base import Batch, Clusterer, Clustering
from fcdash.methods.clustering.density.ordering import (
    Ordering,
    compute_ordering,
    compute_orderings,
    get_default_min_samples,
)
from fcdash.methods.clustering.density.separation import Separation
from fcdash.methods.clustering.distances import assign_to_centroids, compute_group_means
from fcdash.methods.clustering.pairwise import build_pairwise_distances

type EpsilonRule = Literal["manual", "automatic", "single_cluster"]


@dataclass(frozen=True)
class DensityClustering(Clustering):
    ordering: Ordering
    epsilon: float | None = None  # set manually, it reproduces the labels; None without a cut
    epsilon_rule: EpsilonRule | None = None
    separation: Separation | None = None

    @property
    def separation_index(self) -> float | None:
        return self.separation.mean if self.separation else None


@dataclass(frozen=True)
class DensityClusterer(Clusterer):
    """The base of algorithms that extract clusters from an `Ordering`.

    Parameters
    ----------
    min_samples : int, optional
        The size of a core neighbourhood, its centre included. By default it follows the row count.
    assign_outliers : bool
        Whether each outlier joins the cluster with the nearest mean.
    """

    min_samples: int | None = None
    assign_outliers: bool = False

    @property
    def uses_links(self) -> bool:
        """Whether `find_clusters` reads the ordering's neighbours or predecessors."""
        return True

    @abstractmethod
    def find_clusters(self, points: np.ndarray, ordering: Ordering) -> DensityClustering:
        """Return the clusters of `points` (rows x features), with outliers unassigned."""

    @abstractmethod
    def describe_extraction(self, clustering: DensityClustering) -> str:
        """Return a noun phrase for the rule that produced `clustering`."""

    def extract_clusters(self, points: np.ndarray, ordering: Ordering) -> DensityClustering:
        """Return the clusters of `points` (rows x features), whose distances gave `ordering`."""
        clustering = self.find_clusters(points, ordering)
        if self.assign_outliers:
            return replace(clustering, labels=assign_outliers(points, clustering.labels))
        return clustering

    def cluster_batch(self, batch: Batch) -> list[DensityClustering]:
        min_samples = self.get_min_samples(batch.row_count)
        orderings = compute_orderings(batch.distances, min_samples, self.uses_links)
        return list(map(self.extract_clusters, batch.points, orderings, strict=True))

    def get_min_samples(self, row_count: int) -> int:
        return min(self.min_samples or get_default_min_samples(row_count), row_count)

    def can_split(self, row_count: int) -> bool:
        return row_count >= 2 * self.get_min_samples(row_count)

    def scale_min_samples(self, fraction: float) -> Self:
        if self.min_samples is None:
            return self
        return replace(self, min_samples=max(2, round(self.min_samples * fraction)))

    def describe_method(self, clustering: Clustering) -> str:
        assert isinstance(clustering, DensityClustering)
        text = (
            f"on Euclidean distances with {self.title} [{self.title.lower()}], with a minimum of "
            f"{clustering.ordering.min_samples} samples and {self.describe_extraction(clustering)}."
        )
        if self.assign_outliers:
            text += " Outliers were assigned to their nearest cluster."
        return text


@dataclass(frozen=True)
class EpsilonClusterer(DensityClusterer):
    """The base of algorithms that cut the ordering at one distance.

    Parameters
    ----------
    epsilon : float, optional
        The distance, in the units of the features. By default `select_epsilon` chooses it.
    epsilon_quantile : float, optional
        Overrides `epsilon` with this quantile of each data set's reachability.
    """

    automatic_rule: ClassVar[str]  # describes `select_epsilon` in the methods text

    epsilon: float | None = None
    epsilon_quantile: float | None = None

    @abstractmethod
    def select_epsilon(self, points: np.ndarray, ordering: Ordering) -> float | None:
        """Return the automatic epsilon, or None if no epsilon gives two clusters."""

    @abstractmethod
    def count_clusters(self, ordering: Ordering, epsilons: np.ndarray) -> np.ndarray:
        """Return the number of clusters at each of `epsilons`."""

    def resolve_epsilon(self, points: np.ndarray, ordering: Ordering) -> tuple[float, EpsilonRule]:
        """Return the epsilon for these data, and the rule that chose it."""
        if self.epsilon_quantile is not None:
            return float(np.quantile(ordering.heights[1:], self.epsilon_quantile)), "manual"
        if self.epsilon is not None:
            return self.epsilon, "manual"
        if (epsilon := self.select_epsilon(points, ordering)) is not None:
            return epsilon, "automatic"
        return float(ordering.heights[1:].max()), "single_cluster"

    def to_automatic(self) -> Self:
        return replace(self, epsilon=None, epsilon_quantile=None)

    def adapt_to_null_data(self, points: np.ndarray) -> tuple[Self, ...]:
        """Convert a manual epsilon to a quantile of reachability.

        The user chose it after seeing the data, so null data may use its automatic epsilon too.
        """
        if self.epsilon is None:
            return (self,)
        distances = build_pairwise_distances(points[None])
        ordering = compute_ordering(distances, self.get_min_samples(len(points)))
        quantile = float(np.mean(ordering.heights[1:] <= self.epsilon))
        return replace(self, epsilon_quantile=quantile), self.to_automatic()

    def describe_extraction(self, clustering: DensityClustering) -> str:
        rules: dict[str | None, str] = {
            "manual": "set manually",
            "automatic": self.automatic_rule,
            "single_cluster": "the distance at which all scans join, as none gave two clusters",
        }
        return f"epsilon = {clustering.epsilon:.4g} ({rules[clustering.epsilon_rule]})"


def assign_outliers(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Assign each outlier to the cluster with the nearest mean.

    Parameters
    ----------
    points : ndarray of shape (rows, features)
    labels : ndarray of shape (rows,)

    Returns
    -------
    ndarray of shape (rows,)
        Unchanged if there is no cluster.
    """
    if labels.max() < 0:
        return labels
    means, _ = compute_group_means(points, labels)
    is_outlier, assigned = labels < 0, labels.copy()
    assigned[is_outlier] = assign_to_centroids(points[is_outlier] - means[0], means - means[0])
    return assigned
