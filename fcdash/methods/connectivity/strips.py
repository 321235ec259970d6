"""The correlation matrices of sliding windows, streamed in strips that fit the CPU cache.

A strip is `STRIP_REGIONS` rows of the matrices of a block of windows, from the diagonal on. That
omits the lower triangle without a gather, except for a corner of padding.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import ceil, comb, prod

import numpy as np

from fcdash.methods.connectivity.static import get_valid_mask

STRIP_REGIONS = 24
MAX_STRIP_VALUES = 2**20
LENGTHS_PER_BLOCK = 8  # a block costs as much as its longest window, so sorted ones are split


@dataclass(frozen=True)
class Windows:
    """Window i covers the volumes ``ends[i] - lengths[i] : ends[i]``."""

    ends: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.ends)


@cache
def list_strip_edges(n_regions: int) -> list[np.ndarray]:
    """List, for each strip, each column's edge index, or -1 for padding."""
    indices = np.full((n_regions, n_regions), -1)
    indices[np.triu_indices(n_regions, 1)] = np.arange(comb(n_regions, 2))
    firsts = range(0, n_regions - 1, STRIP_REGIONS)
    return [indices[first : first + STRIP_REGIONS, first:].ravel() for first in firsts]


def join_strips(strips: list[np.ndarray], n_regions: int) -> np.ndarray:
    """Convert one array of shape (..., n_columns) per strip to edges of shape (..., n_edges)."""
    return np.concatenate(strips, axis=-1).take(_get_edge_columns(n_regions), axis=-1)


def iter_correlation_strips(
    series: np.ndarray,
    windows: Windows,
    taper: np.ndarray | float = 1.0,
    offset: float = 0.0,
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield the weighted correlations of each block of windows, strip by strip.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        Censored volumes are NaN and get zero weight.
    windows : Windows
    taper : float or ndarray of shape (window_length,)
    offset : float
        Added to every correlation within the matrix product, which saves a pass. Not negative.

    Yields
    ------
    rows : slice
        Of `windows`.
    strip : int
        An index into `list_strip_edges`.
    values : ndarray of shape (n_rows, n_columns), float32
        Overwritten by the next strip.
    """
    is_valid, n_regions = get_valid_mask(series), series.shape[1]
    centred = to_single_precision(series)
    centred[~is_valid] = 0
    lags = np.arange(-windows.lengths.max(), 0)
    volumes = (windows.ends[:, None] + lags).clip(0)
    weights = (is_valid[volumes] & (lags >= -windows.lengths[:, None])) * taper
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    block_count = ceil(len(windows) * STRIP_REGIONS * n_regions / MAX_STRIP_VALUES)
    block_count = max(block_count, ceil(np.ptp(windows.lengths) / LENGTHS_PER_BLOCK))
    block_length = ceil(len(windows) / block_count)
    buffer = np.empty(block_length * STRIP_REGIONS * n_regions, np.float32)
    for start in range(0, len(windows), block_length):
        rows = slice(start, start + block_length)
        used = rows, slice(-windows.lengths[rows].max(), None)
        block = _normalise_windows(centred, volumes[used], weights[used], offset)
        for strip, first in enumerate(range(0, n_regions - 1, STRIP_REGIONS)):
            left, right = block[..., first : first + STRIP_REGIONS].mT, block[..., first:]
            shape = len(block), left.shape[1], right.shape[2]
            if shape[1] == shape[2]:
                right = right.copy()  # otherwise NumPy takes its slower symmetric path
            values = np.matmul(left, right, out=buffer[: prod(shape)].reshape(shape))
            yield rows, strip, values.reshape(len(block), -1)


def to_single_precision(series: np.ndarray) -> np.ndarray:
    """Return a float32 copy. A float64 series first loses its baseline, which would cost digits."""
    valid = np.flatnonzero(get_valid_mask(series))
    baseline = 0 if series.dtype == np.float32 else series[valid[len(valid) // 2]]
    return np.subtract(series, baseline, out=np.empty(series.shape, np.float32))


def _normalise_windows(
    series: np.ndarray, volumes: np.ndarray, weights: np.ndarray, offset: float
) -> np.ndarray:
    """Return windows x volumes x regions: centred, weighted unit vectors, then any sqrt(offset).

    The volumes are the outermost axis in memory, so that broadcasting has long inner loops.
    """
    padded = series.take(np.column_stack([volumes, volumes[:, 0]]).T, axis=0)
    segments = padded[:-1]
    segments -= (weights[:, None] @ segments.transpose(1, 0, 2))[:, 0]
    segments *= np.sqrt(weights).T[..., None]
    squared_norms = np.einsum("twr,twr->wr", segments, segments)
    segments *= 1 / np.sqrt(squared_norms.clip(np.finfo(np.float32).tiny))
    padded[-1] = np.sqrt(offset)
    return (padded if offset else segments).transpose(1, 0, 2)


@cache
def _get_edge_columns(n_regions: int) -> np.ndarray:
    return np.flatnonzero(np.concatenate(list_strip_edges(n_regions)) >= 0)
