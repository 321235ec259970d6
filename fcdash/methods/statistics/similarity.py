"""The similarity of each scan to the other scans, and robust limits for outliers."""

import numpy as np

OUTLIER_THRESHOLD_SD = 3.5  # robust standard deviations
MAD_TO_SD = 1.4826
MIN_SCANS = 8  # fewer give no usable estimate of the spread


def compute_similarity_to_mean(values: np.ndarray) -> np.ndarray:
    """Correlate each row with the mean of the other rows.

    Parameters
    ----------
    values : ndarray of shape (n_scans, n_features)

    Returns
    -------
    ndarray of shape (n_scans,)
        NaN where the correlation is undefined.
    """
    total = values.sum(axis=0, dtype=float)
    similarity = np.full(len(values), np.nan)
    for index, row in enumerate(values):
        centred, other_rows = row - row.mean(), total - row
        other_rows -= other_rows.mean()
        if (scale := np.linalg.norm(centred) * np.linalg.norm(other_rows)) > 0:
            similarity[index] = centred @ other_rows / scale
    return similarity


def compute_median_and_sd(values: np.ndarray) -> tuple[float, float]:
    """Return the median of the 1-D `values`, and their SD from the median absolute deviation."""
    median = float(np.median(values))
    return median, MAD_TO_SD * float(np.median(np.abs(values - median)))


def find_low_outliers(values: np.ndarray) -> np.ndarray:
    """Flag values more than OUTLIER_THRESHOLD_SD robust standard deviations below the median.

    Parameters
    ----------
    values : ndarray of shape (n_scans,)

    Returns
    -------
    bool ndarray of shape (n_scans,)
    """
    finite = values[np.isfinite(values)]
    if len(finite) < MIN_SCANS:
        return np.zeros(len(values), bool)
    median, robust_sd = compute_median_and_sd(finite)
    return values < median - OUTLIER_THRESHOLD_SD * robust_sd - 1e-9
