"""Linear models of a continuous outcome, fitted on training scans and applied to all scans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fcdash.methods.prediction.cpm import fit_cpm
from fcdash.methods.prediction.ridge import fit_primal_ridge, fit_ridge
from fcdash.methods.prediction.space import FeatureSpace, is_tall

RegressorName = Literal["ridge", "cpm"]


@dataclass(frozen=True)
class Regressor:
    name: RegressorName | Literal["least_squares"] = "ridge"


@dataclass(frozen=True)
class RegressionFit:
    projections: np.ndarray  # all scans x targets: the predictions, apart from the intercept
    penalties: np.ndarray  # per target; NaN for a model without one
    is_used: np.ndarray  # targets x features


def regress_folds(
    space: FeatureSpace,
    training_sets: Sequence[np.ndarray],
    targets: np.ndarray,
    covariates: np.ndarray,
    units: np.ndarray,
    regressor: Regressor,
    map_tasks: Callable = map,
) -> list[RegressionFit]:
    """Fit `regressor` to every target on each training set.

    Parameters
    ----------
    space : FeatureSpace
    training_sets : sequence of ndarray of int
    targets : ndarray of shape (n_scans, n_targets)
        Each fit depends on its training rows alone.
    covariates : ndarray of shape (n_scans, n_covariates)
        Ridge removes them itself; other models require that they were removed beforehand.
    units : ndarray of shape (n_scans,)
    regressor : Regressor
    map_tasks : callable
        As in `fit_ridge`.

    Returns
    -------
    list of RegressionFit
    """
    is_used = np.broadcast_to(True, (targets.shape[1], space.n_features))
    if regressor.name == "ridge" and not is_tall(space.n_scans, space.n_features):
        ridge_fits = fit_ridge(space.gram, covariates, targets, units, training_sets, map_tasks)
        return [
            RegressionFit(space.gram[train].T @ fit.coefficients, fit.penalties, is_used)
            for train, fit in zip(training_sets, ridge_fits, strict=True)
        ]
    features, fits = space.select_features(slice(None)), []
    for train in training_sets:
        weights, penalties = fit_weights(
            features[train], targets[train], covariates[train], units[train], regressor
        )
        is_used = (weights.T != 0) | (regressor.name == "ridge")
        fits.append(RegressionFit(features @ weights, penalties, is_used))
    return fits


def fit_weights(
    features: np.ndarray,
    targets: np.ndarray,
    covariates: np.ndarray,
    units: np.ndarray,
    regressor: Regressor,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `regressor` on all rows.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    targets, covariates, units, regressor
        As in `regress_folds`.

    Returns
    -------
    weights : ndarray of shape (n_features, n_targets)
    penalties : ndarray of shape (n_targets,)
        NaN for a model without one.
    """
    no_penalties = np.full(targets.shape[1], np.nan)
    if regressor.name == "cpm":
        rank = np.linalg.matrix_rank(covariates - covariates.mean(axis=0)) if covariates.size else 0
        return fit_cpm(features, targets, int(rank)), no_penalties
    centred = features - features.mean(axis=0)
    if regressor.name == "least_squares":
        return np.linalg.lstsq(centred, targets, rcond=1e-10)[0], no_penalties
    if len(features) > features.shape[1]:
        return fit_primal_ridge(centred, covariates, targets, units)
    (fit,) = fit_ridge(centred @ centred.T, covariates, targets, units, [np.arange(len(units))])
    return centred.T @ fit.coefficients, fit.penalties
