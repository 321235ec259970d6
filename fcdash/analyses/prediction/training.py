"""Training learners on folds, in parallel and with shared products."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

import numpy as np

from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.preprocessing import FoldPreprocessor, remove_covariates
from fcdash.features.sample import Sample
from fcdash.methods.prediction.folds import Fold
from fcdash.methods.prediction.nested import Classifier, FoldPrediction, classify_folds
from fcdash.methods.prediction.regression import Regressor, regress_folds
from fcdash.methods.prediction.space import FeatureSpace, is_tall
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.parallel import Backend, map_parallel

type Learner = Classifier | Regressor

# A regression's scores have two columns, both adjusted for the covariates.
PREDICTED, TRUE = 0, 1
FOLDS_PER_TASK = 10
CLASSIFICATIONS_PER_TASK = 10
REGRESSIONS_PER_TASK = 250
MIN_THREADED_SCANS, MIN_THREADED_VALUES = 2000, 100_000  # either makes the arrays large enough


def predict_targets(
    design: Design,
    features: FoldPreprocessor,
    folds: list[Fold],
    targets: np.ndarray,
    learners: Sequence[Learner],
    progress_label: str,
) -> Iterator[tuple[int, int, FoldPrediction]]:
    """Train each of `learners` on each row of `targets` in each of `folds`.

    Yields the learner's index, the row's index and the prediction; for each pair, in fold order.
    """
    batch_size = REGRESSIONS_PER_TASK if design.is_regression else CLASSIFICATIONS_PER_TASK
    if not features.has_shared_space:  # refitting the pipeline costs more than a long task
        batch_size = max(batch_size, min(len(targets), 1000))
    fold_groups = batch_folds(design, features, folds, learners)
    task_bytes = estimate_task_bytes(features, learners)
    starts = range(0, len(targets), batch_size)
    tasks = [(group, start) for group in fold_groups for start in starts]
    run_task = partial(_run_task, design, features, targets, learners, batch_size)
    values = features.values
    is_small = len(values) < MIN_THREADED_SCANS and values.size < MIN_THREADED_VALUES
    backend: Backend = "sequential" if is_small and not _has_trees(learners) else "threads"
    for predictions in map_parallel(run_task, tasks, progress_label, task_bytes, backend=backend):
        yield from predictions


def batch_folds(
    design: Design, features: FoldPreprocessor, folds: list[Fold], learners: Sequence[Learner]
) -> list[list[Fold]]:
    """Group the folds that are trained together, in the features' shared space."""
    if _can_share_ridge(design, features, learners):
        return [folds]
    is_separate = features.step_names or design.is_regression or _has_trees(learners)
    return [*map(list, batched(folds, 1 if is_separate else FOLDS_PER_TASK, strict=False))]


def estimate_task_bytes(features: FoldPreprocessor, learners: Sequence[Learner]) -> float:
    """Return the memory of one task, and raise InputError if even one does not fit."""
    n_scans, n_features = features.values.shape
    needs_gram = not is_tall(n_scans, n_features) or any(x.name == "knn" for x in learners)
    row_bytes = np.dtype(features.dtype).itemsize * n_scans
    gram_bytes, feature_bytes = needs_gram * row_bytes * n_scans, row_bytes * n_features
    n_copies = 1 if features.has_shared_space and needs_gram else 3
    task_bytes = 5 * gram_bytes + n_copies * feature_bytes
    check_available_memory(
        task_bytes + gram_bytes + 2 * feature_bytes,
        f"Predicting {n_scans:,} scans from {n_features:,} features",
        "Filter the study to fewer scans, or keep only some networks.",
    )
    return task_bytes


def predict_folds(
    design: Design,
    features: FoldPreprocessor,
    space: FeatureSpace,
    folds: Sequence[Fold],
    targets: np.ndarray,
    learner: Learner,
) -> list[list[FoldPrediction]]:
    """Return, for each of `folds`, the prediction from each row of `targets`."""
    sample = design.sample
    if isinstance(learner, Classifier):
        pairs = [(fold, row[fold.train]) for fold in folds for row in targets]
        results: list[FoldPrediction] = []
        for batch in batched(pairs, FOLDS_PER_TASK * CLASSIFICATIONS_PER_TASK, strict=False):
            repeated_folds, labels = zip(*batch, strict=True)
            results += classify_folds(
                space, repeated_folds, labels, sample.units, design.n_classes, learner
            )
        return [*map(list, batched(results, len(targets), strict=True))]
    rows, outcomes = np.arange(len(sample.scans)), targets.T
    if len(folds) == 1:
        rows = folds[0].train
        outcomes = remove_covariates(outcomes, sample, rows)
    training_matrix = build_nuisance_matrix(sample.take(rows), features.step_names)
    nuisance = np.zeros((len(sample.scans), training_matrix.shape[1]))
    nuisance[rows] = training_matrix
    map_tasks = partial(
        map_parallel,
        progress_label="Training on folds",
        unit_bytes=estimate_task_bytes(features, [learner]),
    )
    fits = regress_folds(
        space, [fold.train for fold in folds], outcomes, nuisance, sample.units, learner, map_tasks
    )
    predictions = []
    for fold, fit in zip(folds, fits, strict=True):
        residuals = remove_covariates(np.hstack([fit.projections, targets.T]), sample, fold.train)
        scores = residuals[fold.test].reshape(len(fold.test), 2, -1)
        scores += targets[:, fold.train].mean(axis=1)
        predictions.append(
            [
                FoldPrediction(scores[..., index], fit.penalties[index], is_used, is_used)
                for index, is_used in enumerate(fit.is_used)
            ]
        )
    return predictions


def build_nuisance_matrix(sample: Sample, step_names: Sequence[str]) -> np.ndarray:
    """Return the design columns that the pipeline removes, which ridge's inner loop must know."""
    from fcdash.features.transformers import DesignEncoder  # imports scikit-learn

    site = [sample.site] if sample.site and "harmonise" in step_names else []
    return DesignEncoder().fit([*sample.covariates, *site]).transform(sample)


def _has_trees(learners: Sequence[Learner]) -> bool:
    return any(isinstance(learner, Classifier) and learner.is_tree for learner in learners)


def _can_share_ridge(
    design: Design, features: FoldPreprocessor, learners: Sequence[Learner]
) -> bool:
    """Return whether one decomposition serves all folds.

    It cannot if a covariate is imputed in some fold: where it is missing, or where its level has
    a single training scan.
    """
    if not features.has_shared_space or is_tall(*features.values.shape):
        return False
    if any(learner != Regressor("ridge") for learner in learners):
        return False
    for covariate in design.sample.covariates:
        if (covariate.codes < 0).any():
            return False
        counts = (np.bincount(covariate.codes[fold.train]) for fold in design.folds)
        if covariate.values is None and any((count == 1).any() for count in counts):
            return False
    return True


def _run_task(
    design: Design,
    features: FoldPreprocessor,
    targets: np.ndarray,
    learners: Sequence[Learner],
    batch_size: int,
    task: tuple[list[Fold], int],
) -> list[tuple[int, int, FoldPrediction]]:
    folds, start = task
    space, batch = features.select_space(folds), targets[start : start + batch_size]
    return [
        (learner_index, target_index, prediction)
        for learner_index, learner in enumerate(learners)
        for predictions in predict_folds(design, features, space, folds, batch, learner)
        for target_index, prediction in enumerate(predictions, start)
    ]
