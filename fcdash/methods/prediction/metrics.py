"""Prediction metrics, with intervals from a bootstrap over independent units.

Scores have shape (n_repeats, n_scans, n_classes), and the class with the highest score is the
prediction. Each metric is computed per repeat and then averaged.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fcdash.methods.prediction.folds import compute_class_membership, find_rarest_classes

N_BOOTSTRAP_DRAWS = 1000

# Resampling cross-validated predictions captures each unit's role as a test case but not its role
# in training, which doubles the variance when the effect is weak.
INTERVAL_INFLATION = np.sqrt(2)

type Metrics = dict[str, Estimate]


@dataclass(frozen=True)
class Estimate:
    """A metric and its bootstrap draws. Estimates from one seed are paired, and can be subtracted.

    Attributes
    ----------
    value : float
    draws : ndarray of shape (n_draws,)
    n_units : int
        For a proportion, the number of units behind it; otherwise 0.
    """

    value: float
    draws: np.ndarray
    n_units: int = 0

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        low, high = np.quantile(self.draws, [0.025, 0.975])
        if self.n_units:
            # A perfect score has no bootstrap variance, so apply the exact binomial limit.
            limit = 0.025 ** (1 / self.n_units)
            low, high = np.clip([min(low, limit), max(high, 1 - limit)], 0, 1)
        return float(low), float(high)

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.draws - other.draws)


def estimate_metrics(
    labels: np.ndarray,
    scores: np.ndarray,
    units: np.ndarray,
    positive: int = 1,
    seed: int = 0,
    n_draws: int = N_BOOTSTRAP_DRAWS,
    inflation: float = INTERVAL_INFLATION,
) -> Metrics:
    """Estimate the classification metrics.

    Parameters
    ----------
    labels : ndarray of shape (n_scans,)
    scores : ndarray of shape (n_repeats, n_scans, n_classes)
    units : ndarray of shape (n_scans,)
    positive : int
        The positive one of two classes. With more, each is positive in turn (the macro mean).
    seed, n_draws : int
        Of the bootstrap.
    inflation : float
        Widens the intervals; 1 for scans that were never trained on.

    Returns
    -------
    dict of Estimate
        accuracy, balanced_accuracy, auc, sensitivity, specificity, precision and fpr.
    """
    weights = _draw_bootstrap_weights(labels, units, n_draws, seed)
    weights = weights.T.astype(np.float32, order="C")  # counts under 2^24 are exact
    repeats = [_compute_metrics(labels, repeat, weights, positive) for repeat in scores]
    unit_counts = dict.fromkeys(repeats[0], len(np.unique(units)))
    if scores.shape[-1] == 2:
        n_cases, n_controls = (len(np.unique(units[labels == c])) for c in (positive, 1 - positive))
        unit_counts |= {"sensitivity": n_cases, "precision": n_cases}
        unit_counts |= {"specificity": n_controls, "fpr": n_controls}
    return {
        name: _average_repeats([repeat[name] for repeat in repeats], inflation, n_units)
        for name, n_units in unit_counts.items()
    }


def estimate_regression_metrics(
    true: np.ndarray,
    predicted: np.ndarray,
    units: np.ndarray,
    seed: int = 0,
    n_draws: int = N_BOOTSTRAP_DRAWS,
    inflation: float = INTERVAL_INFLATION,
) -> Metrics:
    """Estimate Pearson's r, the out-of-sample R² and the mean absolute error.

    Parameters
    ----------
    true, predicted : ndarray of shape (n_repeats, n_scans)
    units, seed, n_draws, inflation
        As in `estimate_metrics`.

    Returns
    -------
    dict of Estimate
        r, r2 and mae. Where a variance is zero, r or r2 is 0.
    """
    weights = _draw_bootstrap_weights(np.zeros(len(units), int), units, n_draws, seed)
    weights /= weights.sum(axis=1, keepdims=True)
    errors = (predicted - true).T
    x, y = ((values - values.mean(axis=1, keepdims=True)).T for values in (true, predicted))
    x_mean, y_mean = weights @ x, weights @ y
    x_variance, y_variance = weights @ x**2 - x_mean**2, weights @ y**2 - y_mean**2
    floor = 1e-12 * (x**2).mean() + np.finfo(float).tiny
    has_variance = x_variance > floor
    scale = np.sqrt(np.where(has_variance & (y_variance > floor), x_variance * y_variance, np.inf))
    error_ratio = weights @ errors**2 / np.where(has_variance, x_variance, np.inf)
    draws = {
        "r": (weights @ (x * y) - x_mean * y_mean) / scale,
        "r2": has_variance - error_ratio,
        "mae": weights @ abs(errors),
    }
    limits = {"r": (-1, 1), "r2": (-np.inf, 1), "mae": (0, np.inf)}
    estimates = {name: _average_repeats(list(d.T), inflation) for name, d in draws.items()}
    return {name: Estimate(e.value, e.draws.clip(*limits[name])) for name, e in estimates.items()}


def compute_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """Compute the area under the ROC curve, each class against the rest.

    Parameters
    ----------
    labels : ndarray of shape (n_scans,)
    scores : ndarray of shape (n_scans, n_classes)

    Returns
    -------
    float
        0.5 if only one class is present.
    """
    classes = np.flatnonzero(np.bincount(labels))
    if len(classes) < 2:
        return 0.5
    areas = []
    for code in classes[1:] if scores.shape[1] == 2 else classes:
        positives, negatives = scores[labels == code, code], np.sort(scores[labels != code, code])
        ranks = negatives.searchsorted(positives, "left") + negatives.searchsorted(
            positives, "right"
        )
        areas.append(ranks.sum() / (2 * len(positives) * len(negatives)))
    return float(sum(areas) / len(areas))


def compute_confusion_matrix(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Count scans by true and predicted class, averaged over repeats.

    Parameters
    ----------
    labels : ndarray of shape (n_scans,)
    scores : ndarray of shape (n_repeats, n_scans, n_classes)

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
    """
    n_classes = scores.shape[-1]
    cells = (labels * n_classes + scores.argmax(axis=-1)).ravel()
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, -1) / len(scores)


def compute_roc_curve(
    labels: np.ndarray, scores: np.ndarray, positive: int
) -> tuple[np.ndarray, np.ndarray]:
    """Average the ROC curves of the repeats at fixed false positive rates.

    Parameters
    ----------
    labels : ndarray of shape (n_scans,)
    scores : ndarray of shape (n_repeats, n_scans, n_classes)
    positive : int
        The positive one of two classes. With more, their curves are averaged too.

    Returns
    -------
    fpr, tpr : ndarray of shape (202,)
    """
    from sklearn.metrics import roc_curve

    grid = np.linspace(0, 1, 201)
    curves = [
        np.interp(grid, *roc_curve(labels == code, repeat[:, code])[:2])
        for code in _list_scored_classes(scores, positive)
        for repeat in scores
    ]
    return np.r_[0, grid], np.r_[0, np.mean(curves, axis=0)]


def _list_scored_classes(scores: np.ndarray, positive: int) -> list[int]:
    return [positive] if scores.shape[-1] == 2 else list(range(scores.shape[-1]))


def _average_repeats(repeats: list[np.ndarray], inflation: float, n_units: int = 0) -> Estimate:
    means = np.mean(repeats, axis=0)
    return Estimate(float(means[0]), means[0] + inflation * (means[1:] - means[0]), n_units)


def _draw_bootstrap_weights(
    labels: np.ndarray, units: np.ndarray, n_draws: int, seed: int
) -> np.ndarray:
    """Return a row of ones, then each scan's multiplicity in bootstrap samples within classes."""
    units = np.unique(units, return_inverse=True)[1]
    membership = compute_class_membership(labels, units)
    counts = _draw_unit_counts(membership.tobytes(), membership.shape[1], n_draws, seed)
    return counts.take(units, axis=1).astype(float)


@lru_cache(maxsize=1)  # a score and its baselines share their draws
def _draw_unit_counts(packed: bytes, n_classes: int, n_draws: int, seed: int) -> np.ndarray:
    membership = np.frombuffer(packed, bool).reshape(-1, n_classes)
    strata = find_rarest_classes(membership)
    rng = np.random.default_rng(seed)
    counts = np.ones((1 + n_draws, len(membership)), np.uint8)
    for stratum in np.unique(strata):
        size = int((strata == stratum).sum())
        counts[1:, strata == stratum] = rng.multinomial(size, np.full(size, 1 / size), n_draws)
    has_every_class = ((counts > 0) @ membership).all(axis=1)  # fails only if a unit's label varies
    return counts[has_every_class]


def _compute_metrics(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray, positive: int
) -> dict[str, np.ndarray]:
    """Return one repeat's metrics under each column of `weights`, which are scans x draws."""
    classes = np.arange(scores.shape[1])
    is_true = labels[:, None] == classes
    is_predicted = scores.argmax(axis=1)[:, None] == classes
    indicators = np.hstack([is_true & is_predicted, is_true, is_predicted], dtype=weights.dtype)
    n_correct, n_true, n_predicted = np.hsplit((weights.T @ indicators).astype(float), 3)
    total = n_true.sum(axis=1, keepdims=True)
    scored = _list_scored_classes(scores, positive)
    fpr = ((n_predicted - n_correct) / (total - n_true))[:, scored].mean(axis=1)
    areas = [_compute_weighted_auc(is_true[:, c], scores[:, c], weights) for c in scored]
    return {
        "accuracy": (n_correct / total).sum(axis=1),
        "balanced_accuracy": (n_correct / n_true).mean(axis=1),
        "auc": np.mean(areas, axis=0),
        "sensitivity": (n_correct / n_true)[:, scored].mean(axis=1),
        "specificity": 1 - fpr,
        "precision": (n_correct / np.maximum(n_predicted, 1))[:, scored].mean(axis=1),
        "fpr": fpr,
    }


def _compute_weighted_auc(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weighted share of correctly ordered positive-negative pairs; ties count half."""
    negatives = np.flatnonzero(~is_positive)
    negatives = negatives[scores[negatives].argsort()]
    cumulative = np.zeros((len(negatives) + 1, weights.shape[1]), weights.dtype)
    for index, row in enumerate(negatives):  # `cumsum` is not vectorised across the draws
        np.add(cumulative[index], weights[row], out=cumulative[index + 1])
    below, below_or_tied = (
        cumulative[scores[negatives].searchsorted(scores[is_positive], side)]
        for side in ("left", "right")
    )
    positive_weights = weights[is_positive]
    pair_weight = positive_weights.sum(axis=0, dtype=float) * cumulative[-1]
    return (positive_weights * (below + below_or_tied)).sum(axis=0, dtype=float) / (2 * pair_weight)
