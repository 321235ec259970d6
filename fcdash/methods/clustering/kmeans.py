"""k-means by Lloyd's algorithm, on every start of every data set in a batch at once."""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.base import Batch, Clustering, PartitionClusterer, number_by_size

START_COUNT = 10
CANDIDATE_COUNT = 2  # greedy k-means++ keeps the best of this many draws for each centre
MAX_ITERATIONS = 300
TOLERANCE = 1e-5  # a centre that moves less, in units of the features' SD, moves by rounding alone
BLOCK_CELLS = 2**19  # values per block of runs, so that each iteration stays in the CPU cache


@dataclass(frozen=True)
class KMeansClusterer(PartitionClusterer):
    """The partition with the lowest within-cluster sum of squares over `START_COUNT` starts."""

    title = "k-means"

    seed: int = 0

    def cluster_batch(self, batch: Batch) -> list[Clustering]:
        labels = fit_kmeans(batch.points, min(self.k, batch.row_count), self.seed)
        return [Clustering(number_by_size(row)) for row in labels]

    def describe_method(self, clustering: Clustering) -> str:
        return f"by k-means with k = {self.k}, from {START_COUNT} k-means++ starts."


def fit_kmeans(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Cluster each data set. Its result does not depend on the other data sets.

    Parameters
    ----------
    points : ndarray of shape (data sets, rows, features)
    k : int
    seed : int

    Returns
    -------
    ndarray of shape (data sets, rows)
        Each row's cluster, from 0 to k - 1.
    """
    _, row_count, feature_count = points.shape
    # A column of ones makes a score, and a cluster's size, part of one matrix product.
    augmented = np.insert(normalise_points(points), feature_count, 1, axis=2).astype(np.float32)
    shape = k, START_COUNT, CANDIDATE_COUNT, row_count
    weights = 1 / np.random.default_rng(seed).exponential(size=shape).astype(np.float32)
    step = max(1, BLOCK_CELLS // (START_COUNT * row_count * max(k, feature_count)))
    blocks = np.split(augmented, range(step, len(points), step))
    return np.concatenate([_run_lloyd(block, _select_starts(block, weights)) for block in blocks])


def normalise_points(points: np.ndarray) -> np.ndarray:
    """Return each of (data sets, rows, features) centred, and scaled to a mean square of 1."""
    centred = points - points.mean(axis=1, keepdims=True)
    scales = np.sqrt(np.square(centred).mean(axis=(1, 2), keepdims=True))
    return centred / np.where(scales > 0, scales, 1)


def _score_rows(centres: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return (..., centres, rows) of x·c - |c|² / 2, which is largest for the nearest centre."""
    coefficients = centres.copy()
    coefficients[..., -1] = np.einsum("...f,...f->...", centres[..., :-1], centres[..., :-1]) / -2
    return coefficients @ columns


def _select_starts(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return greedy k-means++ centres, data sets x starts x k x augmented features."""
    sets, starts = np.arange(len(points))[:, None], np.arange(START_COUNT)
    columns = points.mT.copy()[:, None]
    half_norms = np.square(columns[:, :, :-1]).sum(axis=2, keepdims=True) / 2
    centres = [points[:, weights[0, :, 0].argmax(axis=1)]]
    costs = half_norms - _score_rows(centres[0][:, :, None], columns)
    for draw_weights in weights[1:]:
        # The argmax of cost over an exponential variate samples rows in proportion to cost.
        candidates = points[sets[..., None], (costs * draw_weights).argmax(axis=3)]
        costs = np.minimum(costs, half_norms - _score_rows(candidates, columns))
        best = costs.sum(axis=3).argmin(axis=2)
        centres.append(candidates[sets, starts, best])
        costs = costs[sets, starts, best][:, :, None]
    return np.stack(centres, axis=2)


def _run_lloyd(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Iterate every start to a fixed point, and return the labels of each data set's best.

    The starts of one data set share each matrix product, which is several times more efficient.
    """
    columns, centres = points.mT.copy(), starts.copy()
    is_active = np.ones(starts.shape[:2], bool)
    for _ in range(MAX_ITERATIONS):
        if not len(sets := np.flatnonzero(is_active.any(axis=1))):
            break
        # Converged starts fill up the rows of data sets with fewer active ones, and do not move.
        active_first = np.argsort(~is_active[sets], axis=1)
        runs = sets[:, None], active_first[:, : is_active.sum(axis=1).max()]
        previous, set_columns = centres[runs].swapaxes(1, 2), columns[sets]
        flat_centres = previous.reshape(len(sets), -1, points.shape[2])
        flat_scores = _score_rows(flat_centres, set_columns)
        scores = flat_scores.reshape(len(sets), starts.shape[2], -1)
        np.equal(scores, scores.max(axis=1, keepdims=True), out=scores, casting="unsafe")
        sums = (flat_scores @ set_columns.mT).reshape(previous.shape)
        sizes = sums[..., -1:]
        updated = np.where(sizes > 0, sums / np.maximum(sizes, 1), previous)
        is_active[runs] &= (np.abs(updated - previous) > TOLERANCE).any(axis=(1, 3))
        centres[runs] = updated.swapaxes(1, 2)
    scores = _score_rows(centres, columns[:, None])
    best = scores.max(axis=2).sum(axis=2, dtype=float).argmax(axis=1)
    return scores[np.arange(len(points)), best].argmax(axis=1)
