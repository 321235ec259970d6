"""k-means on windows x edges: Euclidean with means, or city-block with medians."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Distance = Literal["euclidean", "cityblock"]

N_RESTARTS = 10  # k-means++ initialisations on the sketch
SKETCH_WINDOWS, SKETCH_EDGES, SKETCH_COMPONENTS = 1500, 1200, 16
POWER_ITERATIONS, SKETCH_ITERATIONS = 3, 15
MAX_ITERATIONS = 100
SPAN_ROUNDS = 2
RANK_TOLERANCE = 1e-8  # of the largest eigenvalue; a smaller one would amplify float32 rounding
# The windows nearest a boundary are reassigned between two passes, and the nearest of those again.
BOUNDARY_FRACTIONS = 0.08, 0.15
MEDIAN_TOLERANCE = 1e-3  # k-medians stops when at most this fraction of windows changes state
MEDIAN_BLOCK_EDGES = 64
MAX_BATCH_VALUES = 2**20
MAX_BLOCK_VALUES = 2**16  # small enough for the CPU cache


@dataclass(frozen=True)
class Partition:
    centroids: np.ndarray  # (k, n_edges)
    states: np.ndarray  # (n_windows,)


class CentroidInitializer:
    """Initial centroids from the best of several k-means runs on a low-rank sketch.

    A single window is mostly sampling noise, which misleads k-means++. The leading principal
    components of a subsample are less noisy, and restarts on them are cheap.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_edges)
    rng : numpy.random.Generator
    among : ndarray of int, optional
        Indices of the windows to sample the sketch from; by default all.
    """

    def __init__(
        self, windows: np.ndarray, rng: np.random.Generator, among: np.ndarray | None = None
    ) -> None:
        rows = np.arange(len(windows)) if among is None else among
        self._windows, self._rows = windows, rows[_sample_indices(len(rows), SKETCH_WINDOWS, rng)]
        edges = _sample_indices(windows.shape[1], SKETCH_EDGES, rng)
        sketch = np.array([windows[row].take(edges) for row in self._rows])
        sketch -= sketch.mean(axis=0)
        axes = rng.standard_normal((sketch.shape[1], SKETCH_COMPONENTS), np.float32)
        for _ in range(POWER_ITERATIONS):
            axes = np.linalg.qr(sketch.T @ (sketch @ axes)).Q
        self._points = sketch @ axes
        self._seed = int(rng.integers(2**32))

    def make_centroids(self, ks: Sequence[int]) -> list[np.ndarray]:
        """Return initial centroids of shape (k, n_edges) for each k, in one pass."""
        partitions = [
            encode_membership(partition_points(self._points, k, self._seed), k) for k in ks
        ]
        membership = np.vstack(partitions)
        sums = sum_weighted_rows(membership, self._rows, self._windows)
        means = _compute_means(sums, membership.sum(axis=-1), self._windows[:1])
        return split_by_set(means, partitions)


def partition_points(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return the states, of shape (n_points,), of the best of `N_RESTARTS` short k-means runs."""
    centres = _sample_kmeans_plus_plus(points, k, np.random.default_rng([seed, k]))
    # With a column of ones, one product gives the costs, and another the sums and counts.
    extended = np.column_stack([points, np.ones(len(points), np.float32)])
    columns, width = extended.T.copy(), extended.shape[1]
    for _ in range(SKETCH_ITERATIONS + 1):
        coefficients = np.concatenate([-2 * centres, np.vecdot(centres, centres)[..., None]], -1)
        costs = (coefficients.reshape(-1, width) @ columns).reshape(N_RESTARTS, k, -1)
        is_nearest = (costs == costs.min(axis=1, keepdims=True)).astype(np.float32)
        sums = (is_nearest.reshape(-1, len(points)) @ extended).reshape(N_RESTARTS, k, width)
        previous, centres = centres, _compute_means(sums[..., :-1], sums[..., -1], centres)
        if np.array_equal(centres, previous):
            break
    return costs[costs.min(axis=1).sum(axis=1).argmin()].argmin(axis=0)


def fit_means(windows: np.ndarray, initial_sets: Sequence[np.ndarray]) -> list[Partition]:
    """Run Lloyd's algorithm to a fixed point from each set of initial centroids.

    Memory bandwidth dominates the cost, so the runs share each pass over `windows`.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_edges)
    initial_sets : sequence of ndarray of shape (k, n_edges)
        `k` may differ between sets.

    Returns
    -------
    list of Partition
    """

    def compute_set_costs(centroid_sets: Sequence[np.ndarray]) -> list[np.ndarray]:
        return split_by_set(_compute_costs(windows, np.vstack(centroid_sets)), centroid_sets)

    memberships = [
        encode_membership(costs.argmin(axis=0), len(costs))
        for costs in compute_set_costs(initial_sets)
    ]
    set_sums = split_by_set(np.vstack(memberships) @ windows, initial_sets)
    runs = [
        _LloydRun(windows, centroids, membership, sums)
        for centroids, membership, sums in zip(initial_sets, memberships, set_sums, strict=True)
    ]
    active = runs
    for _ in range(MAX_ITERATIONS):
        set_costs = compute_set_costs([run.centroids for run in active])
        active = [run for run, costs in zip(active, set_costs, strict=True) if run.update(costs)]
        if not active:
            break
    return [Partition(run.centroids, run.states) for run in runs]


def fit_means_in_span(windows: np.ndarray, initial_sets: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Approximate the centroids of `fit_means` in `2 * SPAN_ROUNDS` passes over the windows.

    Each round runs Lloyd's algorithm to convergence on the windows' projections onto the span of
    all centroids so far, and then averages the full windows of each state. The span contains the
    current centroids, so no round raises the cost. The parameters are those of `fit_means`.

    Returns
    -------
    list of ndarray of shape (k, n_edges)
    """
    centroid_sets, spanning, products = list(initial_sets), [], []
    for _ in range(SPAN_ROUNDS):
        spanning.append(centroids := np.vstack(centroid_sets))
        products.append(windows @ centroids.T)
        vectors = np.vstack(spanning, dtype=float)
        gram = vectors @ vectors.T
        eigenvalues, axes = np.linalg.eigh(gram)
        is_kept = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
        whitening = axes[:, is_kept] / np.sqrt(eigenvalues[is_kept])
        points = (np.hstack(products) @ whitening).astype(np.float32)
        centres = (gram[-len(centroids) :] @ whitening).astype(np.float32)
        partitions = fit_means(points, split_by_set(centres, initial_sets))
        membership = np.vstack([encode_membership(p.states, len(p.centroids)) for p in partitions])
        means = _compute_means(membership @ windows, membership.sum(axis=1), centroids)
        centroid_sets = split_by_set(means, initial_sets)
    return centroid_sets


class _LloydRun:
    """One run of Lloyd's algorithm, with sums updated only for the windows that change state."""

    def __init__(
        self, windows: np.ndarray, centroids: np.ndarray, membership: np.ndarray, sums: np.ndarray
    ) -> None:
        self._windows, self._sums = windows, sums.astype(float)
        self.states, self._counts = membership.argmax(axis=0), membership.sum(axis=1, dtype=float)
        self.centroids = _compute_means(self._sums, self._counts, centroids)

    def update(self, costs: np.ndarray) -> bool:
        """Reassign all windows, then iterate on those near a boundary. False once converged."""
        return self._update_rows(np.arange(len(self.states)), costs, BOUNDARY_FRACTIONS)

    def _update_rows(self, rows: np.ndarray, costs: np.ndarray, fractions: Sequence[float]) -> bool:
        if not self._reassign(rows, costs):
            return False
        if fractions:
            lowest, second_lowest = np.sort(costs, axis=0)[:2]
            margins = second_lowest - lowest
            rows = rows[margins <= np.quantile(margins, fractions[0])]
            windows = self._windows[rows]
            inner_fractions = fractions[1:] if windows.size > MAX_BATCH_VALUES else ()
            for _ in range(MAX_ITERATIONS):
                costs = _compute_costs(windows, self.centroids)
                if not self._update_rows(rows, costs, inner_fractions):
                    break
        return True

    def _reassign(self, rows: np.ndarray, costs: np.ndarray) -> bool:
        k, nearest = len(costs), costs.argmin(axis=0)
        has_changed = nearest != self.states[rows]
        if not has_changed.any():
            return False
        rows, nearest = rows[has_changed], nearest[has_changed]
        change = encode_membership(nearest, k) - encode_membership(self.states[rows], k)
        self._sums += sum_weighted_rows(change, rows, self._windows)
        self.states[rows] = nearest
        self._counts += change.sum(axis=1)
        self.centroids = _compute_means(self._sums, self._counts, self.centroids)
        return True


def fit_medians(windows: np.ndarray, centroids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Run k-medians under the city-block distance.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_edges)
    centroids : ndarray of shape (k, n_edges)
        Initial centroids.
    rows : ndarray of int
        Indices of the windows to cluster.

    Returns
    -------
    ndarray of shape (k, n_edges)
    """
    centroids, states = centroids.copy(), np.full(len(rows), -1)
    batches = split_batches(rows, windows.shape[1])
    for _ in range(MAX_ITERATIONS):
        distances = [compute_distances(windows[batch], centroids, "cityblock") for batch in batches]
        previous_states, states = states, np.hstack(distances).argmin(axis=0)
        has_changed = states != previous_states
        affected_states = np.r_[previous_states[has_changed], states[has_changed]]
        for state in np.intersect1d(affected_states, states):
            centroids[state] = compute_edge_medians(windows, rows[states == state])
        if has_changed.mean() <= MEDIAN_TOLERANCE:
            break
    return centroids


def compute_edge_medians(windows: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `np.median(windows[rows], axis=0)`; NumPy vectorises a partition at one index only."""
    medians = np.empty(windows.shape[1], windows.dtype)
    upper, lower_count = len(rows) // 2, (len(rows) + 1) // 2
    for start in range(0, len(medians), MEDIAN_BLOCK_EDGES):
        edges = slice(start, start + MEDIAN_BLOCK_EDGES)
        (block := windows[rows, edges].T.copy()).partition(upper)
        medians[edges] = (block[:, :lower_count].max(axis=1) + block[:, upper]) / 2
    return medians


def compute_distances(windows: np.ndarray, centroids: np.ndarray, distance: Distance) -> np.ndarray:
    """Compute the distance from every centroid to every window.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_edges)
    centroids : ndarray of shape (k, n_edges)
    distance : {"euclidean", "cityblock"}
        Euclidean distances are squared.

    Returns
    -------
    ndarray of shape (k, n_windows)
    """
    if distance == "euclidean":
        return _compute_costs(windows, centroids) + np.einsum("we,we->w", windows, windows)
    # |x - c| = x + c - 2 min(x, c) needs one elementwise pass instead of two.
    ones = np.ones(windows.shape[1], windows.dtype)
    minimum_sums = np.empty((len(centroids), len(windows)), windows.dtype)
    block_size = max(1, MAX_BLOCK_VALUES // windows.shape[1])
    for start in range(0, len(windows), block_size):
        block = slice(start, start + block_size)
        minimum_sums[:, block] = [np.minimum(windows[block], row) @ ones for row in centroids]
    return windows @ ones + (centroids @ ones)[:, None] - 2 * minimum_sums


def split_batches(rows: np.ndarray, n_edges: int) -> list[np.ndarray]:
    """Split window indices into batches of at most `MAX_BATCH_VALUES` values."""
    batch_size = max(1, MAX_BATCH_VALUES // n_edges)
    return np.split(rows, range(batch_size, len(rows), batch_size))


def split_by_set(stacked: np.ndarray, centroid_sets: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Split an array with one row per centroid of `np.vstack(centroid_sets)` into its sets."""
    return np.split(stacked, np.cumsum([len(centroids) for centroids in centroid_sets])[:-1])


def _compute_costs(windows: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return squared distances minus each window's squared norm, shape (k, n_windows)."""
    return (centroids**2).sum(axis=-1, keepdims=True) - 2 * (centroids @ windows.T)


def sum_weighted_rows(weights: np.ndarray, rows: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return `weights @ windows[rows]`, copying one batch of rows at a time."""
    if np.array_equal(rows, np.arange(len(windows))):
        return weights @ windows
    size = max(1, MAX_BATCH_VALUES // windows.shape[1])
    sums = np.zeros((len(weights), windows.shape[1]), windows.dtype)
    for start in range(0, len(rows), size):
        sums += weights[:, start : start + size] @ windows[rows[start : start + size]]
    return sums


def encode_membership(states: np.ndarray, k: int) -> np.ndarray:
    """Return the membership of each state, as k x windows."""
    return (states[..., None, :] == np.arange(k)[:, None]).astype(np.float32)


def _compute_means(sums: np.ndarray, counts: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Divide `sums` by `counts`; an empty cluster gets its row of `fallback`."""
    counts = counts[..., None]
    return np.where(counts > 0, sums / np.maximum(counts, 1), fallback).astype(fallback.dtype)


def _sample_kmeans_plus_plus(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Draw k-means++ centres of shape (N_RESTARTS, k, n_dimensions)."""
    indices = [rng.integers(len(points), size=N_RESTARTS)]
    nearest = np.full((N_RESTARTS, len(points)), np.inf)
    for _ in range(1, k):
        nearest = np.minimum(nearest, compute_distances(points, points[indices[-1]], "euclidean"))
        indices.append((nearest / rng.exponential(size=nearest.shape)).argmax(axis=1))
    return points[np.transpose(indices)]


def _sample_indices(n_items: int, max_count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(n_items, min(n_items, max_count), replace=False))
