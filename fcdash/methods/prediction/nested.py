"""Nested cross-validation: tune a classifier on each fold's training scans, then predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from fcdash.methods.prediction.estimators import Estimator, LinearEstimator, TreeEstimator
from fcdash.methods.prediction.folds import Fold, build_inner_folds
from fcdash.methods.prediction.kernels import MIN_SHARED_FRACTION
from fcdash.methods.prediction.learners import (
    DualSolver,
    SharedKernel,
    TrainingSet,
    fit_linear_classifiers,
    fit_trees,
    solve_least_squares,
    vote_neighbours,
)
from fcdash.methods.prediction.metrics import compute_auc
from fcdash.methods.prediction.space import Anova, FeatureSpace
from fcdash.methods.prediction.svm import solve_svms

ClassifierName = Literal["svm", "knn", "tree", "bagged", "ridge"]
Selection = Literal["auto", "all", "significant", "strongest"]

COSTS = (0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class Classifier:
    """An algorithm and its hyperparameter grid."""

    name: ClassifierName = "svm"
    selection: Selection = "auto"
    n_strongest: int = 100
    seed: int = 0

    @property
    def is_tree(self) -> bool:
        return self.name in ("tree", "bagged")

    @property
    def selections(self) -> tuple[Selection, ...]:
        if self.selection != "auto":
            return (self.selection,)
        # A tree splits on a few strong features, and searching all of them takes minutes.
        return ("strongest",) if self.is_tree else ("all", "significant")

    @property
    def costs(self) -> tuple[float, ...]:
        return COSTS if self.name in ("svm", "ridge") else (1.0,)

    @property
    def is_tuned(self) -> bool:
        return len(self.selections) * len(self.costs) > 1

    def get_solver(self, is_final: bool) -> DualSolver:
        if self.name == "ridge":
            return solve_least_squares
        return partial(solve_svms, is_final=is_final)


@dataclass(frozen=True)
class FoldPrediction:
    scores: np.ndarray  # test scans x classes; the highest is the prediction
    hyperparameter: float  # a classifier's cost, or a regression's penalty
    is_used: np.ndarray  # per feature, whether the model received it
    is_strongest: np.ndarray  # per feature, whether it is among the highest F in training


@dataclass(frozen=True)
class _Fit:
    """A model to train, and the scans that it scores."""

    training: TrainingSet
    mask: np.ndarray  # of the features
    test: np.ndarray
    scope: np.ndarray  # the scans whose kernel it shares with other fits, if it has all features


def classify_folds(
    space: FeatureSpace,
    folds: Sequence[Fold],
    train_labels: Sequence[np.ndarray],
    units: np.ndarray,
    n_classes: int,
    classifier: Classifier,
) -> list[FoldPrediction]:
    """Tune and fit `classifier` on each fold's training scans, and score its test scans.

    The folds are solved together, which is fastest if their training sets mostly overlap.

    Parameters
    ----------
    space : FeatureSpace
    folds : sequence of Fold
    train_labels : sequence of ndarray of shape (n_train,)
        For each fold, the only labels that its model receives.
    units : ndarray of shape (n_scans,)
        Independent units, which the inner folds keep together.
    n_classes : int
    classifier : Classifier

    Returns
    -------
    list of FoldPrediction
        A class that is absent from training is never predicted.
    """
    classes, labels = zip(*(np.unique(x, return_inverse=True) for x in train_labels), strict=True)
    subsets = [(fold.train, codes) for fold, codes in zip(folds, labels, strict=True)]
    scorer, scopes = _Scorer(space, classifier), _find_scopes([fold.train for fold in folds])
    anovas, choices = (
        space.compute_anovas(subsets),
        _tune_classifier(scorer, subsets, scopes, units),
    )
    fits = []
    for index, (selection, cost) in enumerate(choices):
        mask = _select_features(anovas[index], selection, classifier)
        fits.append(
            _Fit(TrainingSet(*subsets[index], [cost]), mask, folds[index].test, scopes[index])
        )
    paths = scorer.score_scans([fit for fit in fits if fit.training.labels.any()], is_final=True)
    predictions = []
    for fit, present, anova in zip(fits, classes, anovas, strict=True):
        class_scores = next(paths)[0] if len(present) > 1 else np.ones((len(fit.test), 1))
        scores = np.full((len(fit.test), n_classes), min(-1.0, class_scores.min() - 1))
        scores[:, present] = class_scores
        strongest = anova.select_strongest(classifier.n_strongest)
        predictions.append(FoldPrediction(scores, fit.training.costs[0], fit.mask, strongest))
    return predictions


def predict_fold(
    space: FeatureSpace,
    fold: Fold,
    train_labels: np.ndarray,
    units: np.ndarray,
    n_classes: int,
    classifier: Classifier,
) -> FoldPrediction:
    """Return `classify_folds` of a single fold."""
    return classify_folds(space, [fold], [train_labels], units, n_classes, classifier)[0]


def fit_classifier(
    space: FeatureSpace, labels: np.ndarray, units: np.ndarray, classifier: Classifier
) -> Estimator:
    """Tune and fit a linear or tree `classifier` on all rows, as `predict_fold` does on a fold.

    Parameters
    ----------
    space : FeatureSpace
    labels, units : ndarray of shape (n_scans,)
    classifier : Classifier

    Returns
    -------
    LinearEstimator or TreeEstimator
    """
    rows = np.arange(len(labels))
    ((selection, cost),) = _tune_classifier(
        _Scorer(space, classifier), [(rows, labels)], [rows], units
    )
    mask = _select_features(space.compute_anovas([(rows, labels)])[0], selection, classifier)
    if classifier.is_tree:
        features, is_bagged = space.select_features(mask), classifier.name == "bagged"
        trees = fit_trees(features, labels, is_bagged, classifier.seed)
        return TreeEstimator.from_sklearn(trees, np.flatnonzero(mask), space.origin)
    shared, solve = (
        SharedKernel(space.select_kernel(mask), rows, mask.sum()),
        classifier.get_solver(is_final=True),
    )
    (fit,) = fit_linear_classifiers(shared, [TrainingSet(rows, labels, [cost])], solve)
    weights = (space.compute_sums(fit.coefficients[0]) * mask).T.astype(float)
    mean = space.origin + space.transposed.mean(axis=1, dtype=float)
    return LinearEstimator(weights, fit.scores[0].mean(axis=0) - mean @ weights)


def _find_scopes(training_sets: list[np.ndarray]) -> list[np.ndarray]:
    """Return the union of the training sets for each, unless they are cheaper to solve apart."""
    union = np.unique(np.concatenate(training_sets))
    if min(map(len, training_sets)) < MIN_SHARED_FRACTION * len(union):
        return training_sets
    return [union] * len(training_sets)


def _tune_classifier(
    scorer: _Scorer,
    subsets: Sequence[tuple[np.ndarray, np.ndarray]],
    scopes: Sequence[np.ndarray],
    units: np.ndarray,
) -> list[tuple[Selection, float]]:
    """Return the selection and cost of the highest inner AUC in each subset; of ties, the first."""
    classifier = scorer.classifier
    aucs = np.zeros((len(subsets), len(classifier.selections), len(classifier.costs)))
    splits = [
        (index, rows[inner.train], labels[inner.train], rows[inner.test], labels[inner.test])
        for index, (rows, labels) in enumerate(subsets if classifier.is_tuned else [])
        for inner in build_inner_folds(labels, units[rows], classifier.seed)
    ]
    perfect_sums = np.bincount([split[0] for split in splits], minlength=len(subsets))
    for selection, costs in _list_stages(classifier):
        # No later candidate can beat a perfect score.
        splits = [split for split in splits if aucs[split[0]].max() < perfect_sums[split[0]]]
        masks = [np.ones(scorer.space.n_features, bool)] * len(splits)
        if splits and selection != "all":
            anovas = scorer.space.compute_anovas([split[1:3] for split in splits])
            masks = [_select_features(anova, selection, classifier) for anova in anovas]
        fits = [
            _Fit(TrainingSet(train, labels, classifier.costs[costs]), mask, test, scopes[index])
            for (index, train, labels, test, _), mask in zip(splits, masks, strict=True)
        ]
        paths = scorer.score_scans(fits, is_final=False)
        for (index, *_, test_labels), path in zip(splits, paths, strict=True):
            aucs[index, classifier.selections.index(selection), costs] += [
                compute_auc(test_labels, scores) for scores in path
            ]
    grid = [(selection, cost) for selection in classifier.selections for cost in classifier.costs]
    return [grid[best] for best in aucs.reshape(len(subsets), -1).round(9).argmax(axis=1)]


def _list_stages(classifier: Classifier) -> Iterator[tuple[Selection, slice]]:
    """Yield the grid in order, as selections with the costs that are solved together."""
    for selection in classifier.selections:
        if selection == "all" and len(classifier.costs) > 1:  # the stages share a kernel
            yield from [(selection, slice(1)), (selection, slice(1, None))]
        else:
            yield selection, slice(None)


def _select_features(anova: Anova, selection: Selection, classifier: Classifier) -> np.ndarray:
    if selection == "all":
        return np.ones(len(anova.f), dtype=bool)
    if selection == "significant":
        return anova.select_significant()
    return anova.select_strongest(classifier.n_strongest)


@dataclass
class _Scorer:
    space: FeatureSpace
    classifier: Classifier
    kernels: dict[bytes, SharedKernel] = field(default_factory=dict)  # by scope

    def score_scans(self, fits: Sequence[_Fit], is_final: bool) -> Iterator[np.ndarray]:
        """Yield the scores of each fit, of shape (n_costs, n_test, n_classes)."""
        classifier, space = self.classifier, self.space
        if classifier.name in ("svm", "ridge"):
            yield from self._score_linear_fits(fits, classifier.get_solver(is_final))
            return
        for fit in fits:
            if classifier.is_tree:
                features, training = space.select_features(fit.mask), fit.training
                trees = fit_trees(
                    features[training.rows],
                    training.labels,
                    classifier.name == "bagged",
                    classifier.seed,
                )
                yield trees.predict_proba(features[fit.test])[np.newaxis]
            else:
                yield vote_neighbours(space.select_kernel(fit.mask), fit.training, fit.test)[None]

    def _score_linear_fits(self, fits: Sequence[_Fit], solve: DualSolver) -> list[np.ndarray]:
        groups: dict[bytes | int, list[int]] = {}
        for index, fit in enumerate(fits):
            groups.setdefault(fit.scope.tobytes() if fit.mask.all() else index, []).append(index)
        scores = {}
        for key, indices in groups.items():
            first = fits[indices[0]]
            n_features = int(first.mask.sum())
            if isinstance(key, bytes):
                shared = self.kernels.setdefault(
                    key, SharedKernel(self.space.kernel, first.scope, n_features)
                )
            else:
                shared = SharedKernel(
                    self.space.select_kernel(first.mask), first.training.rows, n_features
                )
            results = fit_linear_classifiers(shared, [fits[i].training for i in indices], solve)
            for index, result in zip(indices, results, strict=True):
                scores[index] = result.scores[:, fits[index].test]
        return [scores[index] for index in range(len(fits))]
