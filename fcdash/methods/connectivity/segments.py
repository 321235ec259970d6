"""Equal volume counts, for estimators whose bias depends on the number of valid volumes."""

import math

import numpy as np

from fcdash.methods.connectivity.static import get_valid_mask

SHORT_FRACTION = 0.5  # of the median count, under which a scan is far shorter than the rest
MAX_EXCLUDED_FRACTION = 0.1  # of the scans
UNCOVERED_FRACTION = 0.05  # of a segment; a remainder this short does not get a segment of its own


def select_volume_count(counts: np.ndarray) -> int:
    """Choose the common count: that of the shortest scan, once the few far shorter are excluded.

    Parameters
    ----------
    counts : ndarray of shape (n_scans,)
        Each scan's number of valid volumes.

    Returns
    -------
    int
    """
    decile = np.quantile(counts, MAX_EXCLUDED_FRACTION, method="lower")
    return int(counts[counts >= min(SHORT_FRACTION * np.median(counts), decile)].min())


def split_valid_volumes(series: np.ndarray, volume_count: int | None) -> list[np.ndarray]:
    """Cover the valid volumes with the fewest evenly spaced segments of `volume_count`.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        A censored volume is NaN.
    volume_count : int or None
        At most the number of valid volumes; None gives one segment with all of them.

    Returns
    -------
    list of ndarray of shape (volume_count, n_regions)
    """
    valid = series[get_valid_mask(series)]
    length = volume_count or len(valid)
    segment_count = math.ceil(len(valid) / length - UNCOVERED_FRACTION)
    starts = np.linspace(0, len(valid) - length, segment_count).round().astype(int)
    return [valid[start : start + length] for start in starts]
