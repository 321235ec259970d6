"""The assignment of every window of a scan to its nearest centroid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcdash.methods.connectivity.static import count_regions
from fcdash.methods.connectivity.strips import list_strip_edges
from fcdash.methods.states.kmeans import Distance, compute_distances, split_batches, split_by_set
from fcdash.methods.states.windows import (
    ESTIMATE_UNIT,
    MAX_ESTIMATE_ERROR,
    compute_window_edges,
    iter_estimated_strips,
    iter_fisher_z_strips,
)

COLUMN_MULTIPLE = 8  # BLAS is slower, and rounds differently, in a remainder of columns
UNDECIDED = -1
MAX_SCREENED_SETS = 2  # with more, most windows are undecided in one of them


@dataclass(frozen=True)
class Assignment:
    """The windows of one scan under each set of centroids."""

    states: np.ndarray  # (n_assigned_sets, n_windows)
    cost: np.ndarray  # (n_sets,): summed distance from the windows to their centroids


class WindowAssigner:
    """Assigns a scan's windows to the nearest centroid of each of several sets.

    Parameters
    ----------
    centroid_sets : sequence of ndarray of shape (k, n_edges)
    distance : {"euclidean", "cityblock"}
    cost_only_sets : sequence of ndarray of shape (k, n_edges)
        Further sets, which get a cost but no states.
    cost_step : int
        Costs are summed over every `cost_step`-th window. Under the Euclidean distance, the others
        are screened by an estimate, and computed in full only if it leaves their state in doubt.
    """

    def __init__(
        self,
        centroid_sets: Sequence[np.ndarray],
        distance: Distance,
        cost_only_sets: Sequence[np.ndarray] = (),
        cost_step: int = 1,
    ) -> None:
        self._sets, self._assigned_count = [*centroid_sets, *cost_only_sets], len(centroid_sets)
        self._distance, self._cost_step = distance, cost_step
        self._centroids = np.vstack(self._sets, dtype=np.float32)
        self._squared_norms = np.vecdot(self._centroids, self._centroids)
        self._strip_edges = list_strip_edges(count_regions(self._centroids.shape[1]))
        self._quarters = [(edges >= 0) / np.float32(4) for edges in self._strip_edges]
        self._weights = self._build_strip_weights(self._centroids)

    def __call__(self, series: np.ndarray, starts: np.ndarray, length: int) -> Assignment:
        """Assign the windows that `compute_window_edges` takes these arguments for."""
        states = np.full((self._assigned_count, len(starts)), UNDECIDED, np.int8)
        is_summed = np.arange(len(starts)) % self._cost_step == 0
        if self._assigned_count <= MAX_SCREENED_SETS and not is_summed.all():
            states[:, ~is_summed] = self._screen_windows(series, starts[~is_summed], length)
        rows = np.flatnonzero((states == UNDECIDED).any(axis=0))
        set_costs = split_by_set(self._compute_distances(series, starts[rows], length), self._sets)
        states[:, rows] = [costs.argmin(axis=0) for costs in set_costs[: self._assigned_count]]
        totals = [costs.min(axis=0)[is_summed[rows]].sum(dtype=float) for costs in set_costs]
        return Assignment(states, np.array(totals))

    @cached_property
    def _difference_weights(self) -> list[np.ndarray]:
        """Within a set only differences matter, so its first centroid needs no column."""
        differences = [each[1:] - each[0] for each in self._sets[: self._assigned_count]]
        return self._build_strip_weights(np.vstack(differences, dtype=np.float32))

    @cached_property
    def _min_leads(self) -> list[np.ndarray]:
        """For each set, the k x k greatest errors of an estimated difference in cost."""
        return [
            MAX_ESTIMATE_ERROR * compute_distances(centroids, centroids, "cityblock").clip(0)
            for centroids in self._sets[: self._assigned_count]
        ]

    def _build_strip_weights(self, centroids: np.ndarray) -> list[np.ndarray]:
        """Return the centroids' edges for each strip; index -1, the padding, gets zeros."""
        weights = np.pad(centroids.T, [(0, 1), (0, -len(centroids) % COLUMN_MULTIPLE)])
        return [weights[edges] for edges in self._strip_edges]

    def _screen_windows(self, series: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
        """Return sets x windows of states from estimated edges, or `UNDECIDED`."""
        if self._distance == "cityblock":  # exact, but without the sets that only need a cost
            assigned_sets = self._sets[: self._assigned_count]
            distances = _compute_cityblock(series, starts, length, np.vstack(assigned_sets))
            return np.array([x.argmin(axis=0) for x in split_by_set(distances, assigned_sets)])
        products = np.zeros((len(starts), self._difference_weights[0].shape[1]))
        for rows, strip, values in iter_estimated_strips(series, starts, length):
            products[rows] += values @ self._difference_weights[strip]
        states, all_norms = [], split_by_set(self._squared_norms, self._sets)
        for norms, min_leads in zip(all_norms, self._min_leads, strict=False):
            costs = np.tile(norms.astype(float), (len(starts), 1))
            costs[:, 1:] += ESTIMATE_UNIT * products[:, : len(norms) - 1]
            products = products[:, len(norms) - 1 :]
            nearest = costs.argmin(axis=1)
            is_close = costs - costs.min(axis=1, keepdims=True) <= min_leads[nearest]
            states.append(np.where(is_close.sum(axis=1) > 1, UNDECIDED, nearest))
        return np.array(states)

    def _compute_distances(self, series: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
        """Return centroids x windows of `compute_distances`."""
        if self._distance == "cityblock":
            return _compute_cityblock(series, starts, length, self._centroids)
        sums = np.zeros((len(starts), self._weights[0].shape[1]))
        for rows, strip, values in iter_fisher_z_strips(series, starts, length):
            sums[rows] += values @ self._weights[strip]
            sums[rows] += (np.square(values, out=values) @ self._quarters[strip])[:, None]
        return (sums[:, : len(self._centroids)] + self._squared_norms).T


def _compute_cityblock(
    series: np.ndarray, starts: np.ndarray, length: int, centroids: np.ndarray
) -> np.ndarray:
    batches = split_batches(starts, centroids.shape[1])
    windows = (compute_window_edges(series, batch, length) for batch in batches)
    return np.hstack([compute_distances(edges, centroids, "cityblock") for edges in windows])
