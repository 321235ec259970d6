"""Nested cross-validation of features, of the baseline and of permuted labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fcdash.analyses.prediction.confounds import find_counterpart, list_baseline_variables
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.preprocessing import FoldPreprocessor, remove_covariates
from fcdash.analyses.prediction.problem import Problem
from fcdash.analyses.prediction.training import PREDICTED, TRUE, Learner, predict_targets
from fcdash.features.variables import Variable
from fcdash.methods.prediction.folds import Fold, pool_scores
from fcdash.methods.prediction.metrics import compute_auc, estimate_regression_metrics
from fcdash.methods.prediction.nested import Classifier, FoldPrediction
from fcdash.methods.prediction.regression import Regressor
from fcdash.methods.statistics.permutations import PermutationScheme, compute_permutation_p
from fcdash.runtime.stages import cache_partial_results, cache_result


@dataclass(frozen=True)
class CrossValidationResult:
    scores: np.ndarray  # repeats x test scans x (classes, or PREDICTED and TRUE)
    hyperparameters: np.ndarray  # per fold
    feature_counts: np.ndarray  # per fold
    share_used: np.ndarray  # per feature, the share of folds whose model received it
    share_strongest: np.ndarray  # per feature, the share of folds that ranked it among the top


@dataclass(frozen=True)
class PermutationTest:
    """The statistic of the real labels and of each permutation, on the same folds."""

    observed: float
    null: np.ndarray
    scheme: PermutationScheme

    @property
    def p(self) -> float:
        return compute_permutation_p(self.observed, self.null)


@cache_result("Cross-validating")
def cross_validate(problem: Problem, learners: tuple[Learner, ...]) -> list[CrossValidationResult]:
    features = problem.load_features()
    if problem.design.is_regression:  # ridge alone shares one decomposition among its folds
        return [run_folds(problem.design, features, [learner])[0] for learner in learners]
    return run_folds(problem.design, features, learners)


@cache_partial_results("Cross-validating")
def cross_validate_with_controls(
    problem: Problem, learner: Learner
) -> Iterator[dict[str, CrossValidationResult]]:
    """Yield all that an answer needs after the first repeat, and again after the others.

    The keys are "main" and, where they apply, "counterpart" and "baseline".
    """
    design = problem.design
    runs = {"main": (design, problem.load_features(), learner)}
    if counterpart := find_counterpart(design):
        features = replace(problem, design=counterpart).load_features()
        runs["counterpart"] = counterpart, features, learner
    if variables := list_baseline_variables(design):
        runs["baseline"] = _prepare_baseline(design, variables)
    predictions: dict[str, list[FoldPrediction]] = {name: [] for name in runs}
    for is_first in [True, False][: len(design.assignment)]:
        for name, (run_design, features, run_learner) in runs.items():
            folds = [fold for fold in run_design.folds if (fold.repeat == 0) == is_first]
            predictions[name] += _predict_labels(run_design, features, folds, [run_learner])[0]
        yield {name: _summarise_folds(runs[name][0], predictions[name]) for name in runs}


@cache_result("Permuting labels")
def run_permutation_test(problem: Problem, learner: Learner, count: int) -> PermutationTest:
    """Repeat the nested procedure for `count` permutations, on folds that ignore the label.

    Folds stratified by the real label would favour it over its permutations.
    """
    design, scheme = problem.design, problem.design.permutation_scheme
    design = replace(design, assignment=design.assign_folds(np.zeros(len(design.targets), int), 1))
    targets = design.targets[np.newaxis]
    if design.is_determined_by_site and scheme == PermutationScheme.ACROSS_SITES:
        scheme = PermutationScheme.WITH_SITE  # site under another name permutes into itself
    else:
        targets = np.vstack([targets, _permute_targets(design, count)])
    scores: list[list[np.ndarray]] = [[] for _ in targets]
    features, label = problem.load_features(), "Training on permutations"
    for _, row, prediction in predict_targets(
        design, features, design.folds, targets, [learner], label
    ):
        scores[row].append(prediction.scores)
    observed, *null = (
        _compute_statistic(row, pool_scores(design.folds, fold_scores)[0])
        for row, fold_scores in zip(targets, scores, strict=True)
    )
    return PermutationTest(observed, np.array(null or [observed] * count), scheme)


@cache_result()
def run_holdout_test(design: Design, scores: np.ndarray, count: int) -> PermutationTest:
    """Permute the held-out labels against their fixed predictions."""
    sample, targets = design.test_sample, design.test_targets
    permutations = sample.permute_indices(targets, count, design.make_permutation_rng())
    null = []
    for rows in permutations:
        permuted_scores = scores.copy()
        if design.is_regression:
            permuted_scores[:, TRUE] = scores[rows, TRUE]
        null.append(_compute_statistic(targets[rows], permuted_scores))
    scheme = sample.get_permutation_scheme(targets)
    return PermutationTest(_compute_statistic(targets, scores), np.array(null), scheme)


def run_folds(
    design: Design, features: FoldPreprocessor, learners: Sequence[Learner]
) -> list[CrossValidationResult]:
    predictions = _predict_labels(design, features, design.folds, learners)
    return [_summarise_folds(design, learner_predictions) for learner_predictions in predictions]


def _prepare_baseline(
    design: Design, variables: list[Variable]
) -> tuple[Design, FoldPreprocessor, Learner]:
    """Set up a linear model of the unadjusted targets on `variables` alone."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    columns = [
        variable.codes[:, None] == np.unique(variable.codes[variable.codes >= 0])
        if variable.values is None
        else variable.values
        for variable in variables
    ]
    design = design.replace_covariates(())
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    pipeline = make_pipeline(imputer, StandardScaler())
    features = FoldPreprocessor(np.column_stack(columns).astype(float), design.sample, pipeline)
    if design.is_regression:
        return design, features, Regressor("least_squares")
    return design, features, Classifier(selection="all", seed=design.seed)


def _predict_labels(
    design: Design, features: FoldPreprocessor, folds: list[Fold], learners: Sequence[Learner]
) -> list[list[FoldPrediction]]:
    predictions: list[list[FoldPrediction]] = [[] for _ in learners]
    targets, label = design.targets[np.newaxis], "Training on folds"
    for index, _, fold in predict_targets(design, features, folds, targets, learners, label):
        predictions[index].append(fold)
    return predictions


def _summarise_folds(design: Design, predictions: list[FoldPrediction]) -> CrossValidationResult:
    """Pool the `predictions` of the design's first folds."""
    return CrossValidationResult(
        scores=pool_scores(design.folds[: len(predictions)], (fold.scores for fold in predictions)),
        hyperparameters=np.array([fold.hyperparameter for fold in predictions]),
        feature_counts=np.array([fold.is_used.sum() for fold in predictions]),
        share_used=np.mean([fold.is_used for fold in predictions], axis=0),
        share_strongest=np.mean([fold.is_strongest for fold in predictions], axis=0),
    )


def _permute_targets(design: Design, count: int) -> np.ndarray:
    """Permute class labels, or an outcome's residuals on the covariates (Freedman-Lane)."""
    if not design.is_regression:
        return design.permute_targets(count)
    sample, targets = design.sample, design.targets
    residuals = remove_covariates(targets[:, None], sample, np.arange(len(targets)))[:, 0]
    donors = sample.permute_indices(targets, count, design.make_permutation_rng())
    return targets - residuals + residuals[donors]


def _compute_statistic(targets: np.ndarray, scores: np.ndarray) -> float:
    if targets.dtype.kind != "f":
        return compute_auc(targets, scores)
    true, predicted = scores[np.newaxis, :, TRUE], scores[np.newaxis, :, PREDICTED]
    units = np.zeros(len(targets), int)
    return estimate_regression_metrics(true, predicted, units, n_draws=0)["r"].value
