"""Long memory, and fractal and nonfractal connectivity (You et al. 2012).

A region is modelled as short-memory activity passed through (1 - B)^-d. Nonfractal connectivity
is the correlation of that activity; fractal connectivity is the limit of the wavelet correlation
at coarse scales. The Hurst exponent is d + 1/2.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fcdash.errors import InputError, Keyword
from fcdash.methods.connectivity.band import (
    FULL_BAND,
    Butterworth,
    compute_dct_power,
    get_dct_frequencies,
)
from fcdash.methods.connectivity.static import (
    compute_pearson,
    get_edge_regions,
    get_valid_mask,
    interpolate_censored,
)

type Band = tuple[float, float]  # cycles per volume

DEFAULT_WAVELET = "sym4"
D_RANGE = (-0.5, 1.5)
D_GRID = np.linspace(*D_RANGE, 401)
COSINES_PER_BLOCK = 256
TAPERED_PERIODS = 0.4  # of a high-pass cut-off, at each end of the scan


@dataclass(frozen=True)
class MemoryEstimate:
    """The long memory of one scan."""

    d: np.ndarray  # (n_regions,)
    levels: np.ndarray  # wavelet levels in the band; level j spans periods of 2^j to 2^(j+1)
    variance: np.ndarray  # (n_levels, n_regions): mean power of the standardised region


def count_levels(n_volumes: int) -> int:
    """Return the number of wavelet levels in a scan; level j reaches down to 2^-(j+1) cycles."""
    return n_volumes.bit_length() - 3


def has_enough_scales(n_volumes: int, band: Band, wavelet: str) -> bool:
    """Return whether `band` contains the two wavelet levels that an estimate of d requires."""
    return len(_build_filter_bank(n_volumes, band, wavelet)[0]) >= 2


def estimate_memory(
    series: np.ndarray,
    band: Band = FULL_BAND,
    wavelet: str = DEFAULT_WAVELET,
    filters: Sequence[Butterworth] = (),
) -> MemoryEstimate:
    """Estimate each region's memory parameter d by wavelet maximum likelihood.

    The model spectrum is passed through the filters and the interpolation of censored volumes, so
    that neither is taken for memory. After a high-pass filter the scan's ends are tapered, since
    its transients there depend on an unknown padding.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
    band : (float, float)
        The frequencies to use, in cycles per volume.
    wavelet : str
        A PyWavelets name.
    filters : sequence of Butterworth
        Those that the series went through. Without any, an ideal filter to `band` is assumed.

    Returns
    -------
    MemoryEstimate
    """
    if not has_enough_scales(len(series), band, wavelet):
        raise InputError(
            t"{len(series)} volumes in a band of {band[0]:.3g} to {band[1]:.3g} cycles per volume "
            t"span fewer than two wavelet scales, too few to estimate long memory. "
            t"Widen {Keyword('band')}, or choose another {Keyword('measure')}."
        )
    levels, gains, _ = _build_filter_bank(len(series), band, wavelet)
    counts, taper = gains.sum(axis=1), _make_edge_taper(len(series), filters)
    expected = _compute_expected_power(
        get_valid_mask(series).tobytes(), band, wavelet, tuple(filters)
    )
    tapered = series if taper is None else (series - np.nanmean(series, axis=0)) * taper
    power = gains @ compute_dct_power(tapered)
    cost = counts.sum() * np.log((1 / expected) @ power) + (np.log(expected) @ counts)[:, None]

    # A parabola through the grid's minimum and its neighbours refines the estimate.
    best = cost.argmin(axis=0).clip(1, len(D_GRID) - 2)
    left, centre, right = np.take_along_axis(cost, best + np.array([[-1], [0], [1]]), axis=0)
    vertex = (left - right) / (2 * np.maximum(left - 2 * centre + right, 1e-12))
    d = D_GRID[best] + vertex * (D_GRID[1] - D_GRID[0])
    if filters:
        d -= _compute_likelihood_bias(expected, counts)
    return MemoryEstimate(d.clip(*D_RANGE), levels, power / counts[:, None])


def compute_nonfractal(
    series: np.ndarray,
    band: Band = FULL_BAND,
    wavelet: str = DEFAULT_WAVELET,
    filters: Sequence[Butterworth] = (),
) -> np.ndarray:
    """Compute the correlations that remain once each region's long memory is removed.

    Parameters
    ----------
    series, band, wavelet, filters
        As in `estimate_memory`.

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    d = estimate_memory(series, band, wavelet, filters).d
    return compute_pearson(remove_long_memory(series, d, band))


def compute_fractal(
    series: np.ndarray,
    band: Band = FULL_BAND,
    wavelet: str = DEFAULT_WAVELET,
    filters: Sequence[Butterworth] = (),
) -> np.ndarray:
    """Compute the limit of the wavelet correlations at coarse scales.

    Parameters
    ----------
    series, band, wavelet, filters
        As in `estimate_memory`.

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    d = estimate_memory(series, band, wavelet, filters).d
    nonfractal = compute_pearson(remove_long_memory(series, d, band))
    return (nonfractal * compute_fractal_factor(d)).clip(-1, 1)


def compute_fractal_factor(d: np.ndarray) -> np.ndarray:
    """Compute the ratio of fractal to nonfractal connectivity.

    Parameters
    ----------
    d : ndarray of shape (n_regions,)

    Returns
    -------
    ndarray of shape (n_edges,)
        1 where both regions have the same d.
    """
    from scipy.special import exprel

    def integrate_octave(s: np.ndarray) -> np.ndarray:  # (1 - 2^(s-1)) / (1 - s), up to a constant
        return exprel((s - 1) * np.log(2))

    first, second = get_edge_regions(len(d))
    scale = np.sqrt(integrate_octave(2 * d))
    phase = np.cos(np.pi / 2 * (d[first] - d[second]))
    return phase * integrate_octave(d[first] + d[second]) / (scale[first] * scale[second])


def remove_long_memory(series: np.ndarray, d: np.ndarray, band: Band = FULL_BAND) -> np.ndarray:
    """Fractionally difference each region inside `band`, after mirroring the series.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
    d : ndarray of shape (n_regions,)
    band : (float, float)
        In cycles per volume.

    Returns
    -------
    ndarray of shape (n_volumes, n_regions)
        Censored volumes stay NaN.
    """
    from scipy.fft import irfft, rfft

    n_volumes = len(series)
    interpolated = interpolate_censored(series)
    spectrum = rfft(np.concatenate([interpolated, interpolated[::-1]]), axis=0)
    bins = np.flatnonzero(_get_band_mask(n_volumes, band)) + 1
    filtered = np.zeros_like(spectrum)
    log_difference = np.log(1 - np.exp(-1j * np.pi * bins / n_volumes))
    filtered[bins] = spectrum[bins] * np.exp(np.outer(log_difference, d))
    activity = irfft(filtered, axis=0)[:n_volumes]
    activity[~get_valid_mask(series)] = np.nan
    return activity


def add_long_memory(activity: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Fractionally integrate each region from a zero initial state, for simulations.

    Parameters
    ----------
    activity : ndarray of shape (n_volumes, n_regions)
    d : ndarray of shape (n_regions,)

    Returns
    -------
    ndarray of shape (n_volumes, n_regions)
    """
    lags = np.arange(1, len(activity))[:, None]
    response = np.cumprod(np.vstack([np.ones_like(d), (lags - 1 + d) / lags]), axis=0)
    spectra = np.fft.rfft([activity, response], 2 * len(activity), axis=1)
    return np.fft.irfft(spectra.prod(axis=0), axis=0)[: len(activity)]


def _get_band_mask(n_volumes: int, band: Band) -> np.ndarray:
    frequencies = get_dct_frequencies(n_volumes)
    return (frequencies >= band[0] - 1e-12) & (frequencies <= band[1] + 1e-12)


def _make_edge_taper(n_volumes: int, filters: Sequence[Butterworth]) -> np.ndarray | None:
    """Return weights of shape (n_volumes, 1); None without a high-pass filter."""
    if not (cutoff := max((butterworth.low for butterworth in filters), default=0)):
        return None
    distances = np.minimum(np.arange(n_volumes), np.arange(n_volumes)[::-1]) + 0.5
    ramp_length = min(TAPERED_PERIODS / cutoff, n_volumes / 4)
    return np.sin(np.pi / 2 * (distances / ramp_length).clip(max=1))[:, None]


@lru_cache(maxsize=8)
def _compute_expected_power(
    valid_mask: bytes, band: Band, wavelet: str, filters: tuple[Butterworth, ...]
) -> np.ndarray:
    """Return each level's mean power, up to a factor, for each d of D_GRID."""
    is_valid = np.frombuffer(valid_mask, bool)
    n_volumes = len(is_valid)
    _, gains, spectra = _build_filter_bank(n_volumes, band, wavelet)
    transfer = _pass_through_time_domain(gains, is_valid, _make_edge_taper(n_volumes, filters))
    for butterworth in filters:
        transfer = transfer * butterworth.compute_gain(get_dct_frequencies(n_volumes))
    if not filters:
        transfer = transfer * _get_band_mask(n_volumes, band)
    return spectra @ transfer.T / gains.sum(axis=1)


def _compute_likelihood_bias(expected: np.ndarray, counts: np.ndarray) -> float:
    """Return the first-order bias of d, as of the slope in a gamma regression with a log link.

    It matters in a filter's narrow band, whose coarse levels have very few coefficients.
    """
    slopes = np.gradient(np.log(expected), D_GRID, axis=0)[len(D_GRID) // 2]
    slopes -= np.average(slopes, weights=counts)
    return -(counts @ slopes**3) / (counts @ slopes**2) ** 2


def _pass_through_time_domain(
    gains: np.ndarray, is_valid: np.ndarray, taper: np.ndarray | None
) -> np.ndarray:
    """Return each level's response to each frequency, after the taper and gap interpolation.

    With D the DCT matrix and B those two steps, that is `gains` times the squares of D B D'.
    """
    from scipy.fft import dct, idct

    if is_valid.all() and taper is None:
        return gains
    n_volumes, responses = len(is_valid), []
    weights = np.where(is_valid[:, None], 1.0 if taper is None else taper, np.nan)
    for start in range(1, n_volumes, COSINES_PER_BLOCK):
        n_cosines = min(COSINES_PER_BLOCK, n_volumes - start)
        cosines = weights * idct(np.eye(n_volumes, n_cosines, -start), axis=0, norm="ortho")
        responses.append(gains @ dct(interpolate_censored(cosines), axis=0, norm="ortho")[1:] ** 2)
    return np.hstack(responses)


@lru_cache(maxsize=8)
def _build_filter_bank(n_volumes: int, band: Band, wavelet: str) -> tuple[np.ndarray, ...]:
    """Return the levels, their squared gains per frequency, and the spectra of D_GRID."""
    import pywt

    filters = pywt.Wavelet(wavelet)
    omega = 2 * np.pi * get_dct_frequencies(n_volumes)

    def compute_gain(taps: list[float], level: int) -> np.ndarray:
        phases = np.outer(omega * 2 ** (level - 1), np.arange(len(taps)))
        return np.abs(np.exp(-1j * phases) @ taps) ** 2 / 2

    levels = np.arange(1, count_levels(n_volumes) + 1)
    gains = np.empty((len(levels), len(omega)))
    low_pass_gain = _get_band_mask(n_volumes, band).astype(float)
    for level in levels.tolist():
        gains[level - 1] = low_pass_gain * compute_gain(filters.dec_hi, level)
        low_pass_gain = low_pass_gain * compute_gain(filters.dec_lo, level)
    is_usable = gains.sum(axis=1) >= 1
    gains = gains[is_usable]
    spectra = (2 * np.sin(omega / 2)) ** (-2 * D_GRID[:, None])
    return levels[is_usable], gains, spectra
