"""Missing regions: whether to exclude the scan or the region."""

from dataclasses import dataclass

import numpy as np

MAX_MISSING_FRACTION = 1 / 3  # of a region, a scan, or a table's row or column
MAX_EXCLUDED_SCAN_FRACTION = 0.05  # up to this many scans are excluded rather than any region


@dataclass(frozen=True)
class MissingDataTradeoff:
    """What remains for each threshold on the number of regions that a scan may lack."""

    thresholds: np.ndarray
    n_scans: np.ndarray  # per threshold
    n_regions: np.ndarray  # per threshold
    threshold: int  # the selected one
    scans: np.ndarray  # mask of those kept at the selected threshold
    regions: np.ndarray  # likewise
    missing_counts: np.ndarray  # per scan, not counting the regions that most scans lack


def select_missing_threshold(
    missing_mask: np.ndarray, max_missing: int | None = None
) -> MissingDataTradeoff:
    """Select `max_missing`, or the threshold that keeps most of the scans x regions mask."""
    is_common = missing_mask.mean(axis=0) <= 0.5
    counts = missing_mask[:, is_common].sum(axis=1)
    # A region is lost at the lowest threshold that admits a scan without it.
    lost_at = np.where(missing_mask, counts[:, None].astype(np.int32), np.iinfo(np.int32).max)
    lost_at = lost_at.min(axis=0)
    thresholds = np.unique(counts)
    n_scans = (counts <= thresholds[:, None]).sum(axis=1)
    n_regions = (is_common & (lost_at > thresholds[:, None])).sum(axis=1)
    if max_missing is not None:
        threshold = max_missing
    elif (counts > 0).mean() <= MAX_EXCLUDED_SCAN_FRACTION:
        threshold = 0
    else:
        cell_counts = n_scans * n_regions
        threshold = int(thresholds[cell_counts == cell_counts.max()][-1])
    scans, regions = counts <= threshold, is_common & (lost_at > threshold)
    return MissingDataTradeoff(thresholds, n_scans, n_regions, threshold, scans, regions, counts)
