"""The interface of every clustering algorithm, and the batches in which they run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from fcdash.methods.clustering.pairwise import (
    MAX_FACTORED_FEATURES,
    PairwiseDistances,
    build_pairwise_distances,
)

# A batch has enough data sets to amortise each NumPy call, within these limits.
MAX_BATCH_ROWS = 2**17
MAX_BATCH_DISTANCES = 2**22  # where they are stored
MAX_BATCH_SIZE = 20  # so that 199 null data sets occupy several cores, and report progress
BYTES_PER_BATCH_ROW = 1000


@dataclass(frozen=True)
class Clustering:
    """A partition of rows. An algorithm may subclass it to add what it has computed."""

    labels: np.ndarray  # each row's cluster from 0, or -1 for an outlier

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def n_outliers(self) -> int:
        return int((self.labels < 0).sum())

    @property
    def separation_index(self) -> float | None:
        return None


@dataclass(frozen=True)
class Batch:
    """Data sets of one shape, whose distances are prepared once, on first use."""

    points: np.ndarray  # data sets x rows x features
    intermediates: dict[Any, Any] = field(default_factory=dict)  # shared by runs that differ in k

    @property
    def row_count(self) -> int:
        return self.points.shape[1]

    @cached_property
    def distances(self) -> PairwiseDistances:
        return build_pairwise_distances(self.points)


class Clusterer(Protocol):
    """A clustering algorithm with its settings, which can be repeated on other data.

    An implementation is a frozen dataclass whose fields are named after the analysis keywords that
    it uses, and is listed in `registry.CLUSTERERS`. It defines `title`, `cluster_batch`,
    `can_split` and `describe_method`; subclassing this protocol supplies the rest.
    """

    title: ClassVar[str]
    matrix_count: ClassVar[int] = 0  # how many distance matrices it needs for one data set

    def cluster_batch(self, batch: Batch) -> Sequence[Clustering]:
        """Return the clustering of each data set in `batch`."""

    def can_split(self, row_count: int) -> bool:
        """Return whether `row_count` rows are enough to test these clusters."""

    def describe_method(self, clustering: Clustering) -> str:
        """Return methods text that completes "The scans were clustered ..."."""

    @property
    def key(self) -> str:
        """The identity of the algorithm and its settings in cache keys."""
        return repr(self)

    def scale_min_samples(self, fraction: float) -> Self:
        """Return the equivalent settings for this `fraction` of the rows."""
        return self

    def to_automatic(self) -> Self:
        """Return the settings without any manual threshold in the units of the data."""
        return self

    def adapt_to_null_data(self, points: np.ndarray) -> tuple[Self, ...]:
        """Return the settings to try on null data, given the observed rows x features."""
        return (self,)


@dataclass(frozen=True)
class PartitionClusterer(Clusterer):
    """The base of algorithms that are told the number of clusters, `k`."""

    k: int

    def can_split(self, row_count: int) -> bool:
        return row_count >= 2 * self.k


def number_by_size(labels: np.ndarray) -> np.ndarray:
    """Return the non-negative `labels` renumbered from 0, the largest cluster first."""
    return np.argsort(-np.bincount(labels), kind="stable").argsort()[labels]


def renumber_labels(labels: np.ndarray) -> np.ndarray:
    """Close any gaps in the cluster numbers; outliers stay -1."""
    return np.where(labels < 0, -1, np.searchsorted(np.unique(labels[labels >= 0]), labels))


def cluster_points(points: np.ndarray, clusterer: Clusterer) -> Clustering:
    """Cluster one data set.

    Parameters
    ----------
    points : ndarray of shape (rows, features)
    clusterer : Clusterer

    Returns
    -------
    Clustering
    """
    return clusterer.cluster_batch(Batch(points[None]))[0]


def split_batches(
    set_count: int, shape: tuple[int, ...], max_size: int = MAX_BATCH_SIZE
) -> list[range]:
    """Return the indices of the data sets to cluster together; `shape` is (rows, features)."""
    row_count, feature_count = shape
    size = MAX_BATCH_ROWS // row_count
    if feature_count > MAX_FACTORED_FEATURES:
        size = MAX_BATCH_DISTANCES // row_count**2
    count = math.ceil(set_count / min(max(size, 1), max_size))
    return [range(set_count * i // count, set_count * (i + 1) // count) for i in range(count)]


def estimate_batch_bytes(shape: tuple[int, ...], clusterer: Clusterer) -> int:
    """Return the memory that `clusterer` needs for one batch; `shape` is (rows, features)."""
    row_count, feature_count = shape
    matrix_count = max(clusterer.matrix_count, feature_count > MAX_FACTORED_FEATURES)
    return 8 * row_count**2 * matrix_count + BYTES_PER_BATCH_ROW * MAX_BATCH_ROWS
