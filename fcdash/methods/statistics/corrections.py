"""The significance level, and corrections of p values for multiple tests."""

import numpy as np

ALPHA = 0.05


def correct_fdr(p_values: np.ndarray) -> np.ndarray:
    """Compute Benjamini-Hochberg q values, without the half second of importing `scipy.stats`.

    Parameters
    ----------
    p_values : ndarray of shape (n_tests,)
        NaN counts as a test with p = 1.

    Returns
    -------
    ndarray of shape (n_tests,)
        NaN where the p value is.
    """
    order, count = np.argsort(p_values)[::-1], len(p_values)
    q_values = np.empty(count)
    q_values[order] = np.fmin.accumulate(p_values[order] * count / np.arange(count, 0, -1))
    return q_values.clip(max=1)


def correct_holm(p_values: np.ndarray) -> np.ndarray:
    """Return the 1-D `p_values` adjusted by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return adjusted.clip(max=1)
