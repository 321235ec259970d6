"""The separation index: how far a valley of the reachability plot lies below its peaks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Separation:
    """One entry per cluster. Clusters are numbered from the left of the plot."""

    indices: np.ndarray  # NaN for a valley at zero
    starts: np.ndarray  # the valley's first position in the plot
    stops: np.ndarray  # one past its last

    @property
    def mean(self) -> float | None:
        return None if np.isnan(self.indices).any() else float(self.indices.mean())


def find_valleys(
    heights: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Locate the clusters in the reachability plot.

    Parameters
    ----------
    heights, labels : ndarray of shape (scans,)
        The reachability and the cluster at each position of the plot.

    Returns
    -------
    starts, stops : ndarray of shape (clusters,)
    peaks : ndarray of shape (clusters - 1,)
        The greatest height between neighbouring clusters.
    """
    clustered = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[clustered])
    starts = clustered[sizes.cumsum() - sizes]
    stops = starts + sizes
    gaps = zip(stops[:-1], starts[1:], strict=True)
    return starts, stops, np.array([heights[first : last + 1].max() for first, last in gaps])


def compute_separation(heights: np.ndarray, labels: np.ndarray) -> Separation | None:
    """Divide each valley's mean bounding peak by its mean height.

    Parameters
    ----------
    heights, labels : ndarray of shape (scans,)
        The reachability and the cluster at each position of the plot.

    Returns
    -------
    Separation or None
        None with fewer than two clusters.
    """
    if labels.max() < 1:
        return None
    starts, stops, peaks = find_valleys(heights, labels)
    mean_peaks = (np.append(peaks[0], peaks) + np.append(peaks, peaks[-1])) / 2
    # A valley's first height is the peak before it, and the plot's last height is excluded.
    interiors = [heights[:-1][start + 1 : stop] for start, stop in zip(starts, stops, strict=True)]
    mean_heights = [interior.mean() if interior.any() else np.nan for interior in interiors]
    return Separation(mean_peaks / mean_heights, starts, stops)
