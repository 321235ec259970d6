"""Dynamic connectivity: the variance of each edge's correlation over sliding windows."""

import numpy as np

from fcdash.errors import InputError, Keyword
from fcdash.methods.connectivity.static import (
    compute_pearson,
    get_valid_mask,
    interpolate_censored,
)
from fcdash.methods.connectivity.strips import Windows, iter_correlation_strips, join_strips

MIN_WINDOW_LENGTH, MAX_WINDOW_LENGTH = 10, 40  # default limits of an adaptive window, in volumes
MIN_VALID_FRACTION = 0.8  # of a window's volumes
MIN_WINDOWS = 20  # a scan with fewer is excluded from windowed analyses
ADF_CRITICAL_T = -1.95  # Dickey-Fuller at 5%, no constant


def find_windows(
    series: np.ndarray,
    length: int | None = None,
    min_length: int = MIN_WINDOW_LENGTH,
    max_length: int = MAX_WINDOW_LENGTH,
) -> Windows:
    """Find the usable windows, at a step of one volume.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
    length : int, optional
        Volumes per window. By default each window's length is adaptive.
    min_length, max_length : int
        Limits of an adaptive window, in volumes.

    Returns
    -------
    Windows
        Without those in which under 80% of the volumes are valid or a region is constant.
    """
    ends = np.arange(length or max_length, len(series) + 1)
    if length:
        lengths = np.full(len(ends), length)
    else:
        lengths = compute_adaptive_lengths(series, min_length, max_length)
    is_valid = get_valid_mask(series)
    n_valid_before = np.concatenate([[0], np.cumsum(is_valid)])
    start, stop = n_valid_before[ends - lengths], n_valid_before[ends]
    is_usable = stop - start >= MIN_VALID_FRACTION * lengths
    valid = series[is_valid]
    if (is_repeated := valid[1:] == valid[:-1]).any():
        n_changes = np.pad(np.cumsum(~is_repeated, axis=0), ((1, 0), (0, 0)))
        varies = n_changes[stop[is_usable] - 1] > n_changes[start[is_usable]]
        is_usable[is_usable] = varies.all(axis=1)
    return Windows(ends[is_usable], lengths[is_usable])


def compute_adaptive_lengths(
    series: np.ndarray, min_length: int = MIN_WINDOW_LENGTH, max_length: int = MAX_WINDOW_LENGTH
) -> np.ndarray:
    """Find, for each end volume, the shortest window in which every region is stationary.

    Equal to ``adfuller(window, 1, "n", None)`` on every region of the demeaned scan. The regression
    requires six sums of products, which are differences of cumulative sums. Each round tests one
    length of an end on all regions (the middle one, then the shortest that remains), and then every
    length on the least stationary region, which rules out most of them.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
    min_length, max_length : int
        Limits of a window, in volumes.

    Returns
    -------
    ndarray of shape (n_volumes - max_length + 1,)
        The lengths of the windows that end at volumes `max_length` to n_volumes.
    """
    n_ends = len(series) - max_length + 1
    if n_ends < 1:
        return np.empty(0, int)
    cumulative = _accumulate_adf_products(interpolate_censored(series))
    flat, n_regions = cumulative.reshape(6, -1), cumulative.shape[2]
    candidates = np.arange(min_length, max_length)
    thresholds = ADF_CRITICAL_T**2 / (candidates - 4 + ADF_CRITICAL_T**2)
    lengths, pending = np.full(n_ends, max_length), np.arange(n_ends if len(candidates) else 0)
    is_possible = np.ones((len(pending), len(candidates)), bool)
    indices = np.full(len(pending), len(candidates) // 2)
    while len(pending):
        ends = pending + max_length
        sums = cumulative.take(ends - 2, axis=1)
        sums -= cumulative.take(ends - candidates[indices], axis=1)
        statistics = _compute_adf_statistic(sums)
        worst, rows = statistics.argmax(axis=1), np.arange(len(pending))
        is_stationary = statistics[rows, worst] < -thresholds[indices]
        lengths[pending[is_stationary]] = candidates[indices[is_stationary]]

        volumes = ends - np.append(2, candidates)[:, None]
        sums = flat.take(volumes * n_regions + worst, axis=1)
        is_possible &= -thresholds > _compute_adf_statistic(sums[:, :1] - sums[:, 1:]).T
        is_possible[rows, indices] = False
        is_possible &= candidates < lengths[pending, None]
        is_pending = is_possible.any(axis=1)
        pending, is_possible = pending[is_pending], is_possible[is_pending]
        indices = is_possible.argmax(axis=1)
    return lengths


def _accumulate_adf_products(series: np.ndarray) -> np.ndarray:
    """Return the cumulative sums of the regression's products, as 6 x (volumes - 1) x regions.

    Summing pairs of regions as complex numbers is twice as fast, so an odd region is repeated.
    """
    series = np.hstack([series, series[:, : series.shape[1] % 2]])
    centred = series - series.mean(axis=0)
    steps = np.diff(centred, axis=0)
    step, level, lag = steps[1:], centred[1:-1], steps[:-1]
    factors = (step, step), (level, level), (lag, lag), (step, level), (step, lag), (level, lag)
    cumulative = np.zeros((6, len(step) + 1, series.shape[1]))
    for products, (first, second) in zip(cumulative[:, 1:], factors, strict=True):
        np.multiply(first, second, out=products)
    return np.cumsum(pairs := cumulative.view(complex), axis=1, out=pairs).view(float)


def _compute_adf_statistic(sums: np.ndarray) -> np.ndarray:
    """Return the signed square of the partial correlation of step and level; overwrites `sums`.

    With t the ADF statistic of a window of n volumes, that is t |t| / (n - 4 + t^2).
    """
    step2, level2, lag2, step_level, step_lag, level_lag = sums
    step_level *= lag2
    step_level -= step_lag * level_lag
    for variance, covariance in (level2, level_lag), (step2, step_lag):
        variance *= lag2
        variance -= np.square(covariance, out=covariance)
    level2 *= step2
    step_level *= np.abs(step_level, out=step2)
    with np.errstate(all="ignore"):  # a constant region gives NaN, which fails every comparison
        return np.divide(step_level, np.abs(level2, out=level2), out=step_level)


def compute_windowed_variance(series: np.ndarray, windows: Windows) -> np.ndarray:
    """Compute each edge's sample variance of r over `windows`, to about six digits.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
    windows : Windows

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    n_windows, n_regions = len(windows), series.shape[1]
    if n_windows < 2:
        raise InputError(t"A variance requires at least two windows. Lower {Keyword('window')}.")
    order = np.argsort(windows.lengths)  # so that each block holds windows of similar length
    windows = Windows(windows.ends[order], windows.lengths[order])
    origins, totals = list[np.ndarray](), list[np.ndarray]()
    ones = np.ones(n_windows, np.float32)
    for rows, strip, values in iter_correlation_strips(series, windows):
        if not rows.start:
            origins.append(values[0].copy())
            totals.append(np.zeros((2, values.shape[1]), np.float32))
        values -= origins[strip]  # avoids catastrophic cancellation in float32
        totals[strip][0] += ones[rows] @ values
        totals[strip][1] += ones[rows] @ np.square(values, out=values)
    sums, squares = join_strips(totals, n_regions).astype(float)
    return (squares - sums**2 / n_windows).clip(0) / (n_windows - 1)


def compute_edge_course(
    series: np.ndarray, windows: Windows, first: int, second: int
) -> np.ndarray:
    """Compute the correlation of two regions in each window.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
    windows : Windows
    first, second : int
        Region indices.

    Returns
    -------
    ndarray of shape (n_windows,)
    """
    pair = series[:, [first, second]]
    spans = zip(windows.ends - windows.lengths, windows.ends, strict=True)
    return np.array([compute_pearson(pair[start:end])[0] for start, end in spans])
