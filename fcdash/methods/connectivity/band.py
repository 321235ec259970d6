"""The temporal filter that a scan went through, detected from its spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fcdash.methods.connectivity.static import get_valid_mask, interpolate_censored

FULL_BAND = (0.0, 0.5)
STOP_BAND_RATIO = 0.05  # less power at the top frequencies, relative to the peak, implies a filter
MIN_VOLUMES = 20  # a shorter scan has too few frequencies for detection
MAX_ORDER = 10  # a filter this steep is treated as ideal
POWER_FLOOR = 1e-3  # relative to the peak; added before logarithms, so that stop bands weigh little
MAX_FITTED_LAGS = 600
MAX_FITTED_REGIONS = 1000  # over all scans
FIRST_FITTED_BIN = 3  # removing the mean lowers those before it
FITTED_D_RANGE = (-0.5, 1.5)
MIN_ERROR_RATIO = 2  # by which a filter must improve on the fit of a power law


@dataclass(frozen=True)
class Butterworth:
    """A zero-phase (forward and backward) Butterworth filter.

    Cut-offs are in cycles per volume; `low` = 0 is a low-pass, and `high` = 0.5 a high-pass.
    """

    low: float
    high: float
    order: int

    def compute_gain(self, frequencies: np.ndarray) -> np.ndarray:
        """Return the factor on power at `frequencies`, in cycles per volume."""
        return _compute_butterworth_gain(frequencies, self.low, min(self.high, 0.5), self.order)


def get_dct_frequencies(n_volumes: int) -> np.ndarray:
    """Return the frequencies of DCT coefficients 1 to n_volumes - 1, in cycles per volume."""
    return np.arange(1, n_volumes) / (2 * n_volumes)


def compute_dct_power(series: np.ndarray) -> np.ndarray:
    """Compute the squared orthonormal DCT-II coefficients of the standardised regions.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        Censored volumes are interpolated.

    Returns
    -------
    ndarray of shape (n_volumes - 1, n_regions)
    """
    power = _compute_dct2(interpolate_censored(series))[1:]
    power *= power
    power /= power.mean(axis=0)
    return power


def detect_pass_band(series: np.ndarray) -> tuple[float, float]:
    """Detect the pass band of a low-pass or band-pass filtered scan.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        Missing and constant regions are ignored.

    Returns
    -------
    low, high : float
        In cycles per volume; FULL_BAND if no low-pass filter is detected.
    """
    if not (series := _select_varying_regions(series)).size:
        return FULL_BAND
    power, smooth_power = _compute_mean_spectra(series)
    frequencies = get_dct_frequencies(len(series))
    # With this tilt the steepest unfiltered spectrum (d = 1.5) is flat.
    tilted = smooth_power * (2 * np.sin(np.pi * frequencies)) ** 3
    width = max(3, round(len(series) / 40))
    smoothed = np.convolve(tilted, np.full(width, 1 / width), "same")
    if smoothed[-len(smoothed) // 10 :].mean() >= STOP_BAND_RATIO * smoothed.max():
        return FULL_BAND
    high = smoothed.argmax()
    low = np.argmax(power >= np.median(power[: high + 1]) / 2)
    return float(frequencies[low]), float(frequencies[high])


def fit_butterworth(scans: Sequence[np.ndarray]) -> Butterworth | None:
    """Fit a power law times a Butterworth gain to the mean spectrum of scans filtered alike.

    A filter's transients at a scan's ends would fill its lower stop band, so the scans are tapered.
    The model spectrum receives the leakage of that taper and of the censored volumes.

    Parameters
    ----------
    scans : sequence of ndarray of shape (n_volumes, n_regions)
        Of one repetition time. Missing and constant regions are ignored.

    Returns
    -------
    Butterworth or None
        None if the scans are unfiltered, or their filter is as steep as an ideal one.
    """
    step = sum(series.shape[1] for series in scans) // MAX_FITTED_REGIONS + 1
    scans = [_select_varying_regions(series[:, ::step].copy()) for series in scans]
    scans = [series for series in scans if series.size]
    if not scans:
        return None
    products, overlaps = np.sum([*map(_compute_lag_products, scans)], axis=0)[
        :, : max(map(len, scans))
    ]
    lag_window = np.cos(np.pi / 2 * np.arange(len(products)) / MAX_FITTED_LAGS) ** 2
    # The DCT-III of an autocovariance is its spectrum at these frequencies; the DCT-II inverts it.
    frequencies = (np.arange(len(products)) + 0.5) / (2 * len(products))
    power = _compute_dct3(products * lag_window).clip(0)
    power /= power.max()
    used = slice(FIRST_FITTED_BIN, None)
    has_low_pass = np.mean([detect_pass_band(series) != FULL_BAND for series in scans]) >= 0.5
    if not has_low_pass and power[used][0] >= 0.5:
        return None

    def compute_residuals(log_scale: float, d: float, *design: float) -> np.ndarray:
        spectrum = np.sin(np.pi * frequencies) ** (-2 * d)
        if design:
            spectrum *= _compute_butterworth_gain(frequencies, *design)
        expected = _compute_dct3(_compute_dct2(spectrum) * overlaps * lag_window).clip(0)[used]
        expected *= np.exp(log_scale) / expected.max()
        return np.log((expected + POWER_FLOOR) / (power[used] + POWER_FLOOR))

    def fit_model(initial: list[float], *fixed: float) -> tuple[float, list[float]]:
        from scipy.optimize import least_squares

        high_range = (initial_high / 2, 0.5) if has_low_pass else (0.5 - 1e-9, 0.5)
        bounds = [(-5, 5), FITTED_D_RANGE, (0, initial_high / 2), high_range, (2, MAX_ORDER)]
        lower, upper = np.transpose(bounds[: len(initial)])
        start = np.clip(initial, lower, upper)
        fit = least_squares(
            lambda x: compute_residuals(*x, *fixed), start, bounds=(lower, upper), x_scale="jac"
        )
        return fit.cost, fit.x.tolist()

    initial_low = frequencies[np.argmax(power >= 0.5)]
    initial_high = frequencies[np.flatnonzero(power >= 0.1)[-1]] if has_low_pass else 0.5
    *initial, order = fit_model([0, 0.3, initial_low, initial_high, 3])[1]
    error, (_, _, low, high) = fit_model(initial, order := round(order))
    is_ideal = has_low_pass and order == MAX_ORDER
    if not has_low_pass and low < frequencies[FIRST_FITTED_BIN]:
        return None
    if is_ideal or MIN_ERROR_RATIO * error > fit_model([0, 0.3])[0]:
        return None
    return Butterworth(low, high if has_low_pass else 0.5, order)


def _compute_dct2(values: np.ndarray) -> np.ndarray:
    """Return half the DCT-II along axis 0, by Makhoul's (1980) method.

    Importing SciPy's would add a third of a second to every import of scans, in every process.
    """
    length = len(values)
    spectrum = np.fft.rfft(np.concatenate([values[::2], values[1::2][::-1]]), axis=0)
    spectrum.T[:] *= np.exp(-0.5j * np.pi / length * np.arange(len(spectrum)))
    return np.concatenate([spectrum.real, -spectrum.imag[1 : (length + 1) // 2][::-1]])


def _compute_dct3(values: np.ndarray) -> np.ndarray:
    """Return the inverse of `_compute_dct2` for a vector, up to a constant factor."""
    return np.fft.irfft(values, 4 * len(values))[1 : 2 * len(values) : 2]


def _select_varying_regions(series: np.ndarray) -> np.ndarray:
    """Drop missing and constant regions, or all regions if too few volumes are valid."""
    is_varying = np.fmax.reduce(series) > np.fmin.reduce(series)
    varying = series if is_varying.all() else series[:, is_varying]
    return (
        varying if varying.size and get_valid_mask(varying).sum() >= MIN_VOLUMES else series[:, :0]
    )


def _compute_lag_products(series: np.ndarray) -> np.ndarray:
    """Return, by lag, the summed products of the tapered, standardised scan and of its taper."""
    is_valid = get_valid_mask(series)
    taper = np.hanning(len(series) + 2)[1:-1] * is_valid
    values = np.where(is_valid[:, None], series, 0)
    values = (values - taper @ values / taper.sum()) / series[is_valid].std(axis=0)
    length = len(series) + MAX_FITTED_LAGS
    power = np.abs(np.fft.rfft(values.T * taper, length)) ** 2
    powers = [power.mean(axis=0), np.abs(np.fft.rfft(taper, length)) ** 2]
    return np.fft.irfft(powers, length)[:, :MAX_FITTED_LAGS]


def _compute_mean_spectra(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the regions' mean spectrum, with linear and with cubic interpolation.

    The corners of linear interpolation fill the stop band of a low-pass filter; a spline has none.
    """
    is_valid, power = get_valid_mask(series), compute_dct_power(series).mean(axis=1)
    if is_valid.all():
        return power, power
    from scipy.interpolate import CubicSpline

    times = np.flatnonzero(is_valid)
    spline = CubicSpline(times, series[is_valid], bc_type="clamped")
    smooth = spline(np.arange(len(series)).clip(times[0], times[-1]))
    return power, compute_dct_power(smooth).mean(axis=1)


def _compute_butterworth_gain(
    frequencies: np.ndarray, low: np.ndarray | float, high: np.ndarray | float, order: float
) -> np.ndarray:
    """Return the power gain of the bilinear band-pass design; the arguments broadcast."""
    warped, low, high = (np.tan(np.pi * np.asarray(x)) for x in (frequencies, low, high))
    prototype = (warped**2 - low * high) / (warped * (high - low))
    return (1 + (prototype**2).clip(max=1e10) ** order) ** -2.0
