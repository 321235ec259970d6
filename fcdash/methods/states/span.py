"""Windows that are few beside their edges: k-means on their inner products, and their span."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fcdash.methods.states.kmeans import (
    MAX_ITERATIONS,
    POWER_ITERATIONS,
    SKETCH_COMPONENTS,
    encode_membership,
    partition_points,
)
from fcdash.methods.states.windows import WindowSample

MIN_EDGES_PER_WINDOW = 4  # below this ratio the Gram matrix costs more time than it saves
RANK_TOLERANCE = 1e-5  # of the mean squared norm; a window with a smaller residual is a duplicate


def add_gram(sample: WindowSample) -> WindowSample:
    """Return `sample` with its Gram matrix, if it has `MIN_EDGES_PER_WINDOW` edges per window."""
    windows = sample.windows
    if windows.shape[1] < MIN_EDGES_PER_WINDOW * len(windows):
        return sample
    return replace(sample, gram=windows @ windows.T)


def project_to_span(
    sample: WindowSample,
) -> tuple[WindowSample, Callable[[np.ndarray], np.ndarray]]:
    """Reduce the edges to coordinates that preserve inner products with any mean of the windows.

    Centroids are such means, so regression on centroids is unchanged.

    Parameters
    ----------
    sample : WindowSample
        Without a Gram matrix, nothing is reduced.

    Returns
    -------
    projected : WindowSample
    project : callable
        Maps other rows from (n_rows, n_edges) to (n_rows, rank), in float32. Unreduced rows become
        float64: with few edges, centroids are collinear and regression amplifies rounding.
    """
    from scipy.linalg import lapack, solve_triangular

    if (gram := sample.gram) is None:
        return sample, partial(np.asarray, dtype=float)
    tolerance = RANK_TOLERANCE * gram.diagonal().mean()
    factor, pivots, rank, _ = lapack.dpstrf(gram, tolerance, lower=True)
    factor, order = np.tril(factor[:, :rank]), pivots - 1

    def project(rows: np.ndarray) -> np.ndarray:
        products = (sample.windows @ rows.T)[order[:rank]]
        return solve_triangular(factor[:rank], products, lower=True).T.astype(np.float32)

    return replace(sample, windows=factor.astype(np.float32)[order.argsort()]), project


def fit_kernel_means(
    gram: np.ndarray, ks: Sequence[int], rng: np.random.Generator
) -> list[np.ndarray]:
    """Run Euclidean k-means to a fixed point, from a start like `CentroidInitializer`'s.

    Parameters
    ----------
    gram : ndarray of shape (n_windows, n_windows)
    ks : sequence of int
    rng : numpy.random.Generator

    Returns
    -------
    list of ndarray of shape (n_windows,)
        For each k, every window's state.
    """
    axes = rng.standard_normal((len(gram), SKETCH_COMPONENTS), np.float32)
    for _ in range(POWER_ITERATIONS + 1):
        basis = np.linalg.qr(axes).Q
        axes = gram @ (basis - basis.mean(axis=0))
        axes -= axes.mean(axis=0)
    variances, rotation = np.linalg.eigh(basis.T @ axes)
    points, seed = basis @ (rotation * np.sqrt(variances.clip(0))), int(rng.integers(2**32))
    return [_refine_states(gram, partition_points(points, k, seed), k) for k in ks]


def _refine_states(gram: np.ndarray, states: np.ndarray, k: int) -> np.ndarray:
    """Run Lloyd's algorithm, in which an iteration reads only the rows that change state."""
    membership = encode_membership(states, k)
    sums = (membership @ gram).astype(float)
    for _ in range(MAX_ITERATIONS):
        counts = membership.sum(axis=1, keepdims=True).clip(1)
        norms = np.vecdot(sums, membership)[:, None] / counts
        nearest = ((norms - 2 * sums) / counts).argmin(axis=0)
        if not len(rows := np.flatnonzero(nearest != states)):
            break
        previous, states, membership = membership, nearest, encode_membership(nearest, k)
        sums += (membership - previous)[:, rows] @ gram[rows]
    return states
