"""Tapered sliding-window connectivity of one scan, and phase-randomised surrogates."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb, log

import numpy as np

from fcdash.methods.connectivity.static import get_valid_mask
from fcdash.methods.connectivity.strips import (
    Windows,
    iter_correlation_strips,
    join_strips,
    list_strip_edges,
)

DEFAULT_WINDOW = 22  # volumes
TAPER_SIGMA = 3.0  # volumes
ROUNDING_PER_VOLUME = 2**-23  # times the window length, a bound on the float32 error of r
MANTISSA_BITS, EXPONENT_BIAS = 23, 127  # of float32
MAX_FACTORS = 120  # mantissas, whose product is within float32's range
# A float's bits interpolate its log2 between powers of two. For x and 1 / x the errors of that are
# equal to within 0.0077; the rest allows for rounding.
ESTIMATE_UNIT = log(2) / 2 / 2**MANTISSA_BITS
MAX_ESTIMATE_ERROR = 0.008 * log(2) / 2


@dataclass(frozen=True)
class WindowSample:
    """The windows of many scans that states are fitted on."""

    windows: np.ndarray  # (n_windows, n_edges), ordered by scan
    scan: np.ndarray  # (n_windows,): index of each window's scan
    gram: np.ndarray | None = None  # (n_windows, n_windows), which makes k-means faster


def make_taper(length: int, sigma: float = TAPER_SIGMA) -> np.ndarray:
    """Return `length` weights with sum 1: a rectangle convolved with a Gaussian of SD `sigma`."""
    lags = np.subtract.outer(np.arange(length), np.arange(length))
    weights = np.exp(-0.5 * (lags / sigma) ** 2).sum(axis=1)
    return weights / weights.sum()


def compute_window_edges(series: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Compute the Fisher z of the taper-weighted correlations in each window.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        Censored volumes are NaN and get zero weight.
    starts : ndarray of shape (n_windows,)
        The first volume of each window.
    length : int
        Window length in volumes.

    Returns
    -------
    ndarray of shape (n_windows, n_edges), float32
    """
    strip_edges = list_strip_edges(series.shape[1])
    edges = np.empty((len(starts), comb(series.shape[1], 2)), np.float32)
    for rows, strip, values in iter_fisher_z_strips(series, starts, length):
        columns = np.flatnonzero(strip_edges[strip] >= 0)  # of consecutive edges
        first_edge = strip_edges[strip][columns[0]]
        edges[rows, first_edge : first_edge + len(columns)] = values.take(columns, axis=1)
    edges /= -2
    return edges


def compute_mean_window(series: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Compute the mean of `compute_window_edges` over the windows, of shape (n_edges,).

    A sum of logarithms is the logarithm of a product, and logarithms dominate the cost.
    """
    totals: dict[int, np.ndarray] = {}
    offset = 1 + ROUNDING_PER_VOLUME * length  # shrinks r by its rounding error; saves clipping
    for _, strip, ratios in _iter_strips(series, starts, length, offset):
        _convert_to_ratios(ratios, offset)
        for _ in range(2):  # four factors are within float32's range
            half = len(ratios) // 2
            ratios[:half] *= ratios[len(ratios) - half :]
            ratios = ratios[: len(ratios) - half]
        for start in range(0, len(ratios), MAX_FACTORS):
            totals[strip] = totals.get(strip, 0) + _sum_logs(ratios[start : start + MAX_FACTORS])
    return join_strips(list(totals.values()), series.shape[1]) / (-2 * len(starts))


def _sum_logs(factors: np.ndarray) -> np.ndarray:
    """Return ``log(factors).sum(axis=0)`` from their exponents and mantissas, overwriting them."""
    bits = factors.view(np.int32)
    exponents = (bits >> MANTISSA_BITS).sum(axis=0, dtype=np.int32) - EXPONENT_BIAS * len(bits)
    bits &= 2**MANTISSA_BITS - 1
    bits |= EXPONENT_BIAS << MANTISSA_BITS
    return exponents * log(2) + np.log(factors.prod(axis=0))


def iter_fisher_z_strips(
    series: np.ndarray, starts: np.ndarray, length: int
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield -2 times the Fisher z, in the strips of `iter_correlation_strips`."""
    for rows, strip, ratios in _iter_ratio_strips(series, starts, length):
        yield rows, strip, np.log(ratios, out=ratios)


def iter_estimated_strips(
    series: np.ndarray, starts: np.ndarray, length: int
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield `iter_fisher_z_strips` to within `MAX_ESTIMATE_ERROR`, in units of `ESTIMATE_UNIT`.

    Reading the logarithm from a float's bits is four times as fast as `numpy.log`.
    """
    for rows, strip, ratios in _iter_ratio_strips(series, starts, length):
        bits = (1 / ratios).view(np.int32)
        ratios[:] = np.subtract(ratios.view(np.int32), bits, out=bits)
        yield rows, strip, ratios


def _iter_ratio_strips(
    series: np.ndarray, starts: np.ndarray, length: int
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield strips of (1 - r) / (1 + r), with r clipped where rounding could take it to ±1."""
    margin = ROUNDING_PER_VOLUME * length
    for rows, strip, values in _iter_strips(series, starts, length, offset=1):
        _convert_to_ratios(values.clip(margin, 2 - margin, out=values))
        yield rows, strip, values


def _convert_to_ratios(values: np.ndarray, offset: float = 1) -> None:
    """Overwrite `values`, which are offset + r, with (offset - r) / (offset + r)."""
    np.divide(2 * offset, values, out=values)
    values -= 1


def _iter_strips(
    series: np.ndarray, starts: np.ndarray, length: int, offset: float
) -> Iterator[tuple[slice, int, np.ndarray]]:
    windows = Windows(starts + length, np.full(len(starts), length))
    return iter_correlation_strips(series, windows, make_taper(length), offset)


def choose_window_step(window_counts: np.ndarray, n_edges: int, max_bytes: float) -> int:
    """Find the smallest subsampling step at which all scans' windows fit in `max_bytes`.

    Adjacent windows share all but one volume, so subsampling loses little information.

    Parameters
    ----------
    window_counts : ndarray of shape (n_scans,)
    n_edges : int
    max_bytes : float

    Returns
    -------
    int
        At most the largest window count, which keeps one window per scan.
    """
    for step in range(1, window_counts.max()):
        if np.ceil(window_counts / step).sum() * n_edges * 4 <= max_bytes:
            return step
    return int(window_counts.max())


def make_surrogate(series: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add one random phase per frequency, shared by all regions.

    This preserves power spectra and static correlations, and removes state switching.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        Censored volumes are NaN and stay NaN; the valid volumes are treated as contiguous.
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of shape (n_volumes, n_regions)
    """
    is_valid = get_valid_mask(series)
    n_volumes = int(is_valid.sum())
    spectrum = np.fft.rfft(series[is_valid], axis=0)
    complex_terms = spectrum[1 : (n_volumes + 1) // 2]  # the DC and Nyquist terms must stay real
    complex_terms *= np.exp(2j * np.pi * rng.random((len(complex_terms), 1)))
    surrogate = series.copy()
    surrogate[is_valid] = np.fft.irfft(spectrum, n_volumes, axis=0)
    return surrogate
