"""Standardised mean differences between two groups (Yang and Dalton 2012)."""

from collections.abc import Sequence

import numpy as np


def compute_continuous_smd(mean_1: float, sd_1: float, mean_2: float, sd_2: float) -> float:
    """Return the absolute difference of two means over the root mean square of their SDs.

    Parameters
    ----------
    mean_1, sd_1, mean_2, sd_2 : float
        Each group's mean and standard deviation, in the same unit.

    Returns
    -------
    float
        Infinite for unequal constants, and NaN if an SD is NaN.
    """
    difference, pooled_sd = abs(mean_1 - mean_2), np.sqrt((sd_1**2 + sd_2**2) / 2)
    if pooled_sd == 0:
        return np.inf if difference else 0.0
    return float(difference / pooled_sd)


def compute_categorical_smd(counts_1: Sequence[int], counts_2: Sequence[int]) -> float:
    """Return the Mahalanobis distance of two groups' proportions under their mean covariance.

    Parameters
    ----------
    counts_1, counts_2 : sequence of int, shape (n_levels,)
        Each group's count in each level.

    Returns
    -------
    float
        Infinite if no level occurs in both groups.
    """
    shares_1, shares_2 = (np.divide(counts, sum(counts)) for counts in (counts_1, counts_2))
    if not shares_1 @ shares_2:
        return np.inf
    covariance = sum(np.diag(p) - np.outer(p, p) for p in (shares_1, shares_2)) / 2
    difference = shares_1 - shares_2
    return float(np.sqrt(difference @ np.linalg.pinv(covariance, 1e-10) @ difference))
