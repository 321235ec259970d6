"""The distances within each of several data sets, stored as matrices or computed on demand.

Algorithms compare *keys*, which are ordered like the distances, and convert only those that they
keep. A *row number* counts through all data sets: set x rows + row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from fcdash.methods.clustering.distances import compute_distances, split_row_blocks

MAX_FACTORED_FEATURES = 32  # up to this width, computing a distance again is faster than storing it
MIN_TREE_ROWS, MAX_TREE_FEATURES = 3000, 7  # within these, a k-d tree is faster than a matrix
TREE_LEAF_SIZE = 32


class PairwiseDistances(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The number of data sets, and of rows in each."""

    def get_keys(self, sets: slice, rows: slice | np.ndarray) -> np.ndarray:
        """Return the keys from `rows` to every row, data sets x rows x all rows."""

    def select_targets(self, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from one row number per data set to its keys to `targets`.

        `targets` are row numbers, data sets x targets, and the function's result is a new array.
        With a single data set, neither has the first axis.
        """

    def convert_keys(self, keys: np.ndarray, index: int) -> np.ndarray:
        """Return the distances that `keys` stand for in data set `index`."""

    def estimate_errors(self, keys: np.ndarray) -> np.ndarray:
        """Return how far another computation of `keys`, data sets x rows, may differ from them."""
        return np.zeros_like(keys)

    def get_matrix(self, index: int) -> np.ndarray:
        """Return the rows x rows distances of data set `index`, at full precision."""

    def iterate_nearest(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield keys and their ascending columns, for blocks of rows in order of row number.

        The columns of a row include its `count` nearest. By default they are all.
        """
        set_count, row_count = self.shape
        for sets in split_row_blocks(set_count, row_count**2):
            for rows in split_row_blocks(row_count, row_count):
                keys = self.get_keys(sets, rows).reshape(-1, row_count)
                yield keys, np.broadcast_to(np.arange(row_count), keys.shape)


@dataclass(frozen=True)
class StoredDistances(PairwiseDistances):
    """The keys are the distances."""

    matrices: np.ndarray  # data sets x rows x rows

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrices.shape[:2]

    def get_keys(self, sets: slice, rows: slice | np.ndarray) -> np.ndarray:
        return self.matrices[sets, rows]

    def select_targets(self, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        rows = self.matrices.reshape(-1, self.shape[1])
        return lambda numbers: rows[numbers].take(targets)

    def convert_keys(self, keys: np.ndarray, index: int) -> np.ndarray:
        return keys

    def get_matrix(self, index: int) -> np.ndarray:
        return self.matrices[index]


@dataclass(frozen=True)
class TreeDistances(PairwiseDistances):
    """One data set of few features, searched by k-d tree. The keys are squared distances."""

    points: np.ndarray  # rows x features

    @property
    def shape(self) -> tuple[int, int]:
        return 1, len(self.points)

    def get_keys(self, sets: slice, rows: slice | np.ndarray) -> np.ndarray:
        return self._compute_keys(self.points[rows], self.points)[None]

    def select_targets(self, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        compute_keys, points = self._compute_keys, self.points[targets]
        return lambda number: compute_keys(self.points[number, None], points)[0]

    def convert_keys(self, keys: np.ndarray, index: int) -> np.ndarray:
        return np.sqrt(keys)

    def get_matrix(self, index: int) -> np.ndarray:
        return compute_distances(self.points)

    def iterate_nearest(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        from scipy.spatial import KDTree

        tree, origin = KDTree(self.points, TREE_LEAF_SIZE), np.zeros_like(self.points[:1])
        for rows in split_row_blocks(len(self.points), count):
            columns = np.sort(tree.query(self.points[rows], count)[1])
            # The tree's own distances may differ from the other keys in the last bit.
            offsets = (self.points[columns] - self.points[rows, None]).reshape(columns.size, -1)
            yield self._compute_keys(origin, offsets).reshape(columns.shape), columns

    @property
    def _compute_keys(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        from scipy.spatial.distance import cdist

        return partial(cdist, metric="sqeuclidean")


class FactoredDistances(PairwiseDistances):
    """The keys are squared distances in single precision: (-2x, 1, |x|²) times (y, |y|², 1).

    Parameters
    ----------
    points : ndarray of shape (data sets, rows, features)
    """

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        centred = points - points.mean(axis=1, keepdims=True)
        self.scales = np.abs(centred).max(axis=(1, 2)).clip(np.finfo(float).tiny)
        centred /= self.scales[:, None, None]
        norms = np.einsum("srf,srf->sr", centred, centred)[..., None]
        ones = np.ones_like(norms)
        self.sources = np.concatenate([-2 * centred, ones, norms], axis=2, dtype=np.float32)
        self.targets = np.concatenate([centred, norms, ones], axis=2, dtype=np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape[:2]

    def get_keys(self, sets: slice, rows: slice | np.ndarray) -> np.ndarray:
        return self.sources[sets, rows] @ self.targets[sets].mT

    def select_targets(self, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        width = self.sources.shape[2]
        sources = self.sources.reshape(-1, width)
        columns = self.targets.reshape(-1, width).take(targets, axis=0).mT.copy()
        return lambda numbers: np.vecmat(sources.take(numbers, axis=0), columns)

    def convert_keys(self, keys: np.ndarray, index: int) -> np.ndarray:
        distances = np.abs(keys)  # a zero may have been rounded below 0
        np.sqrt(distances, out=distances)
        distances *= float(self.scales[index])
        return distances

    def estimate_errors(self, keys: np.ndarray) -> np.ndarray:
        return 3 * np.finfo(np.float32).eps * (self.sources[..., -1] + keys)

    def get_matrix(self, index: int) -> np.ndarray:
        return compute_distances(self.points[index])


def is_searched_by_tree(shape: tuple[int, ...]) -> bool:
    """Return whether one data set of `shape`, (rows, features), needs no distance matrix."""
    row_count, feature_count = shape
    return row_count >= MIN_TREE_ROWS and feature_count <= MAX_TREE_FEATURES


def build_pairwise_distances(points: np.ndarray) -> PairwiseDistances:
    """Return the Euclidean distances of `points`, data sets x rows x features.

    A single data set, as the observed one is, has them in double precision.
    """
    set_count, row_count, feature_count = points.shape
    if set_count == 1:
        if is_searched_by_tree(points[0].shape):
            return TreeDistances(np.asarray(points[0], float))
        return StoredDistances(compute_distances(points[0])[None])
    if feature_count <= MAX_FACTORED_FEATURES:
        return FactoredDistances(points)
    matrix_type = float, (row_count, row_count)
    return StoredDistances(np.fromiter(map(compute_distances, points), matrix_type, set_count))
