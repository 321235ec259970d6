"""Activation patterns (Haufe et al., 2014): the features' covariance with a model's output."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.preprocessing import FoldPreprocessor
from fcdash.analyses.prediction.problem import Problem
from fcdash.analyses.prediction.training import (
    PREDICTED,
    Learner,
    batch_folds,
    estimate_task_bytes,
    predict_folds,
)
from fcdash.methods.prediction.folds import Fold
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_result

N_PATTERN_FOLDS = 10


@dataclass(frozen=True)
class Patterns:
    """Each fold's pattern, in feature units per standard deviation of the model's output."""

    values: np.ndarray  # folds x features

    def average_groups(self, groups: np.ndarray) -> Patterns:
        """Return the mean pattern within each of the sorted `groups` of features."""
        return Patterns(pd.DataFrame(self.values.T).groupby(groups).mean().to_numpy().T)

    def summarise_folds(self) -> pd.DataFrame:
        """Return each mean, the share of folds with its sign, and its jackknife z score.

        Training sets overlap, so signs agree on noise too; the jackknife allows for the overlap.
        """
        mean = self.values.mean(axis=0)
        standard_error = self.values.std(axis=0) * np.sqrt(len(self.values) - 1)
        columns = {
            "pattern": mean,
            "stability": (self.values * mean > 0).mean(axis=0),
            "z": mean / np.where(standard_error > 0, standard_error, np.inf),
        }
        return pd.DataFrame(columns)


@cache_result("Computing activation patterns")
def compute_patterns(problem: Problem, learner: Learner) -> list[Patterns]:
    """Return the patterns of each class, or of the outcome, over folds of the training scans."""
    design = problem.design.split_training_scans(N_PATTERN_FOLDS, n_repeats=1)
    features = replace(problem, design=design).load_features()
    compute = partial(_compute_fold_patterns, design, features, learner)
    task_bytes = estimate_task_bytes(features, [learner])
    fold_groups = batch_folds(design, features, design.folds, [learner])
    batches = map_parallel(compute, fold_groups, "Training on folds", task_bytes)
    return [Patterns(values) for values in np.concatenate(list(batches)).swapaxes(0, 1)]


def _compute_fold_patterns(
    design: Design, features: FoldPreprocessor, learner: Learner, folds: list[Fold]
) -> np.ndarray:
    """Return folds x outputs x features. For a linear model, cov(X, X @ w) equals cov(X) @ w.

    A regression's output is orthogonal to the covariates, so the space need not be adjusted.
    """
    space, in_sample = features.select_space(folds), [replace(f, test=f.train) for f in folds]
    targets = design.targets[np.newaxis]
    predictions = predict_folds(design, features, space, in_sample, targets, learner)
    n_outputs = 1 if design.is_regression else design.n_classes
    weights = np.zeros((len(folds), n_outputs, space.n_scans))
    for fold, fold_weights, (prediction,) in zip(folds, weights, predictions, strict=True):
        scores = prediction.scores[:, [PREDICTED]] if design.is_regression else prediction.scores
        scale = np.where(np.ptp(scores, axis=0) > 0, scores.std(axis=0), np.inf)
        fold_weights[:, fold.train] = ((scores - scores.mean(axis=0)) / scale).T / len(fold.train)
    sums = space.compute_sums(weights.reshape(-1, space.n_scans))
    return sums.reshape(len(folds), n_outputs, -1).astype(float)
