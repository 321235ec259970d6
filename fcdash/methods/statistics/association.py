"""The strength of association between a variable and a grouping."""

import numpy as np
import pandas as pd


def compute_explained_fraction(values: np.ndarray, groups: np.ndarray) -> float:
    """Return the fraction of the variance of `values` between `groups`, less that of chance.

    Parameters
    ----------
    values : ndarray of shape (n_scans,)
        Floats with NaN for unknown, or codes with -1, whose indicators' variances are summed.
    groups : ndarray of shape (n_scans,)
        Codes, with -1 for unknown.

    Returns
    -------
    float
        The adjusted R squared; 0 if either argument is constant or no group has two scans.
    """
    is_numeric = values.dtype.kind == "f"
    is_known = (groups >= 0) & (~np.isnan(values) if is_numeric else values >= 0)
    _, groups, sizes = np.unique(groups[is_known], return_inverse=True, return_counts=True)
    values, count = values[is_known], int(is_known.sum())
    if not 1 < len(sizes) < count or not np.ptp(values):
        return 0.0
    if is_numeric:
        values = values - values.mean()
        total = values @ values
        within = total - np.sum(np.bincount(groups, values) ** 2 / sizes)
    else:
        (cell_groups, _), cell_sizes = np.unique([groups, values], axis=1, return_counts=True)
        total = count - np.sum(np.bincount(values) ** 2) / count
        within = count - np.sum(cell_sizes**2 / sizes[cell_groups])
    return float(1 - within / (count - len(sizes)) / (total / (count - 1)))


def compute_independence_p(codes: np.ndarray, groups: np.ndarray, is_ordered: bool) -> float:
    """Return the p of Pearson's chi-squared test, or for ordered codes of Kruskal and Wallis's.

    Parameters
    ----------
    codes : ndarray of shape (n_scans,)
        With -1 for unknown.
    groups : ndarray of shape (n_scans,)
    is_ordered : bool

    Returns
    -------
    float
        1 if either argument is constant.
    """
    from scipy.special import chdtrc  # importing `scipy.stats` takes a second

    counts = pd.crosstab(codes[codes >= 0], groups[codes >= 0]).to_numpy()
    if min(counts.shape) < 2:
        return 1.0
    level_sizes, group_sizes, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    if is_ordered:
        ranks = level_sizes.cumsum() - (level_sizes + total) / 2  # centred midranks
        between = np.sum((ranks @ counts) ** 2 / group_sizes)
        return float(chdtrc(len(group_sizes) - 1, (total - 1) * between / (level_sizes @ ranks**2)))
    expected = np.outer(level_sizes, group_sizes) / total
    df = (len(level_sizes) - 1) * (len(group_sizes) - 1)
    return float(chdtrc(df, np.sum((counts - expected) ** 2 / expected)))
