"""The association of clusters with a participants column, tested by permutation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.base import renumber_labels
from fcdash.methods.clustering.distances import compute_group_means, split_row_blocks
from fcdash.methods.clustering.scores import compute_ari_from_tables, compute_contingency_table
from fcdash.methods.statistics.permutations import compute_permutation_p


@dataclass(frozen=True)
class Association:
    effect_size: str  # the statistic's name; each has a maximum of 1
    effect: float
    chance: float  # its mean over the permutations
    p: float


def compute_association(
    values: np.ndarray,
    labels: np.ndarray,
    permute: Callable[[np.ndarray, np.ndarray], np.ndarray],
    *,
    is_person: bool = False,
    is_relative: bool = False,
) -> Association | None:
    """Test one column against the clusters. Outliers and missing values are excluded.

    Parameters
    ----------
    values : ndarray of shape (scans,)
        Integer codes (-1 is missing) or floats (NaN is missing).
    labels : ndarray of shape (scans,)
        Each scan's cluster, or -1.
    permute : callable
        Takes the mask of tested scans and their values, and returns permutations x tested scans.
    is_person : bool
        Use the ARI: any real grouping keeps a person's scans together, so V² would be 1.
    is_relative : bool
        Divide η² by its maximum for these cluster sizes, which is under 0.5 for a 15% cluster.

    Returns
    -------
    Association or None
        None if the column or the clusters do not vary among the tested scans.
    """
    is_numeric = values.dtype.kind == "f"
    is_tested = (labels >= 0) & (~np.isnan(values) if is_numeric else values >= 0)
    _, codes, counts = np.unique(values[is_tested], return_inverse=True, return_counts=True)
    clusters = np.unique(labels[is_tested], return_inverse=True)[1]
    if len(counts) < 2 or not clusters.any() or not (is_numeric or counts.max() > 1):
        return None
    # Ranks limit the influence of one extreme value.
    column: np.ndarray = (counts.cumsum() - counts / 2)[codes] if is_numeric else codes
    if is_numeric and is_relative:
        name, compute_effects = "η² of ranks / maximum", _compute_relative_eta_squared
    elif is_numeric:
        name, compute_effects = "η² of ranks", _compute_eta_squared
    elif is_person:
        name, compute_effects = "ARI", _compute_ari
    else:
        name, compute_effects = "Cramér's V²", _compute_cramers_v_squared
    permuted = permute(is_tested, column)
    blocks = split_row_blocks(*permuted.shape)
    null = np.concatenate([compute_effects(permuted[rows], clusters) for rows in blocks])
    effect = float(compute_effects(column[None], clusters)[0])
    return Association(name, effect, float(null.mean()), compute_permutation_p(effect, null))


def compute_explained_variance(values: np.ndarray, design: np.ndarray) -> tuple[float, float]:
    """Regress every feature on a design.

    Parameters
    ----------
    values : ndarray of shape (scans, features)
    design : ndarray of shape (scans, columns)
        Without an intercept.

    Returns
    -------
    explained, chance : float
        The fraction of the total variance explained, and its expectation for an unrelated design.
    """
    from scipy.linalg import orth

    basis, centred = orth(design - design.mean(axis=0)), values - values.mean(axis=0)
    total = np.square(centred).sum(dtype=float)
    explained = np.square(basis.T.astype(centred.dtype) @ centred).sum(dtype=float)
    return float(explained / (total or 1)), basis.shape[1] / (len(values) - 1)


def compute_uniform_share(values: np.ndarray, labels: np.ndarray) -> float:
    """Return how much of the difference between clusters is one shift of all features.

    Parameters
    ----------
    values : ndarray of shape (scans, features)
    labels : ndarray of shape (scans,)
        Each scan's cluster, or -1.

    Returns
    -------
    float
        The fraction of the between-cluster sum of squares that the mean over features carries.
    """
    means, sizes = compute_group_means(values, renumber_labels(labels))
    means -= np.average(means, axis=0, weights=sizes)
    return float(sizes @ means.mean(axis=1) ** 2 / (sizes @ (means**2).mean(axis=1) or 1))


def _compute_eta_squared(columns: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=1, keepdims=True)
    means, sizes = compute_group_means(centred.T, clusters)
    total = np.vecdot(centred, centred)
    return sizes @ means**2 / np.where(total > 0, total, 1)


def _compute_relative_eta_squared(columns: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    maximum = _compute_eta_squared(np.argsort(np.argsort(clusters))[None], clusters)
    return _compute_eta_squared(columns, clusters) / maximum


def _compute_cramers_v_squared(columns: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    tables = compute_contingency_table(columns, clusters)[..., :-1]
    margins = tables.sum(axis=2, keepdims=True) * tables.sum(axis=1, keepdims=True)
    phi_squared = (tables**2 / np.maximum(margins, 1)).sum(axis=(1, 2)) - 1
    return phi_squared / max(min(tables.shape[1:]) - 1, 1)


def _compute_ari(columns: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    return compute_ari_from_tables(compute_contingency_table(columns, clusters))
