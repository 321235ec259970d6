"""Detrending, temporal filtering and confound regression of one scan, through nilearn."""

import warnings
from collections.abc import Mapping
from fnmatch import fnmatchcase

import numpy as np

from fcdash.errors import InputError

MIN_VOLUMES = 10
MIN_FREQUENCIES = 5  # the degrees of freedom that a filter must leave
FILTER_ORDER = 5


def select_regressors(confounds: Mapping[str, np.ndarray], patterns: tuple[str, ...]) -> np.ndarray:
    """Return the `confounds` whose names match `patterns`, as volumes x regressors."""
    selected = set()
    for pattern in patterns:
        matches = {name for name in confounds if fnmatchcase(name.casefold(), pattern.casefold())}
        if not matches:
            raise InputError(f"its confounds file has no column {pattern!r}")
        selected |= matches
    regressors = np.column_stack([confounds[name] for name in confounds if name in selected])
    # A derivative has no value in the first row.
    regressors[0] = np.where(np.isnan(regressors[0]), regressors[1], regressors[0])
    return regressors


def remove_noise(
    series: np.ndarray,
    censored: np.ndarray,
    regressors: np.ndarray | None,
    *,
    detrend: bool,
    high_pass: float | None,
    low_pass: float | None,
    tr: float | None,
) -> np.ndarray:
    """Return the volumes that are not `censored`, cleaned. Censored values affect no result."""
    from nilearn.signal import clean

    kept = np.flatnonzero(~censored)
    if regressors is not None and not np.isfinite(regressors[kept]).all():
        raise InputError("its confounds have missing values after the first row")
    has_filter = bool(high_pass or low_pass)
    if has_filter:
        _check_filter(high_pass, low_pass, tr, len(series))
    elif detrend and censored.any():  # nilearn would close the gaps, which distorts the trend
        detrend, time = False, np.arange(len(series))[:, None]
        regressors = time if regressors is None else np.hstack([time, regressors])
    if regressors is not None and regressors.shape[1] > len(kept) - MIN_VOLUMES:
        raise InputError(f"{regressors.shape[1]} confounds are too many for {len(kept)} volumes")
    try:
        with warnings.catch_warnings(action="ignore"):
            return clean(
                _interpolate_gaps(series - series[kept].mean(axis=0), kept),
                detrend=detrend,
                standardize=None,
                sample_mask=kept - kept[0] if kept[-1] - kept[0] >= len(kept) else None,
                confounds=None if regressors is None else _interpolate_gaps(regressors, kept),
                filter="butterworth" if has_filter else False,
                low_pass=low_pass,
                high_pass=high_pass,
                t_r=tr,
                butterworth__order=FILTER_ORDER,
                butterworth__copy=True,  # in place, nilearn filters one region at a time
            )
    except ValueError:
        raise InputError(f"too short to filter, with {len(series)} volumes") from None


def _interpolate_gaps(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return the rows from the first `kept` to the last, the others filled by a cubic spline.

    nilearn 0.14 means to do this, but inverts an integer mask and so misses some volumes.
    """
    from scipy.interpolate import CubicSpline

    filled = values[kept[0] : kept[-1] + 1].astype(float)
    if len(gaps := np.setdiff1d(np.arange(kept[0], kept[-1]), kept)):
        filled[gaps - kept[0]] = CubicSpline(kept, values[kept])(gaps)
    return filled


def _check_filter(
    high_pass: float | None, low_pass: float | None, tr: float | None, volume_count: int
) -> None:
    if tr is None:
        raise InputError("filtering needs the repetition time; set tr")
    nyquist = 0.5 / tr
    if max(high_pass or 0, low_pass or 0) >= nyquist:
        raise InputError(f"with a TR of {tr:g} s a filter must be below {nyquist:.3g} Hz")
    low, high = high_pass or 0, low_pass or nyquist
    min_width = nyquist * MIN_FREQUENCIES / volume_count
    if high - low < min_width:
        raise InputError(
            f"high_pass and low_pass leave a band of {low:g} to {high:g} Hz, and {volume_count} "
            f"volumes at a TR of {tr:g} s need one at least {min_width:.2g} Hz wide"
        )
