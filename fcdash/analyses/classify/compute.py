"""A classifier's evaluation, its selected features, and the non-nested protocol beside it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fcdash.analyses.classify.parameters import ClassifyParameters
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.evaluation import (
    Evaluation,
    evaluate_learners,
    evaluate_with_controls,
    find_positive_class,
)
from fcdash.analyses.prediction.preprocessing import FoldPreprocessor
from fcdash.analyses.prediction.problem import Problem, build_problem
from fcdash.analyses.prediction.training import estimate_task_bytes
from fcdash.analyses.prediction.validation import run_folds
from fcdash.methods.prediction.metrics import Estimate, Metrics, estimate_metrics
from fcdash.methods.prediction.nested import Classifier
from fcdash.methods.prediction.space import FeatureSpace
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

N_COMPARISON_PERMUTATIONS = 10


@dataclass(frozen=True)
class Classification:
    parameters: ClassifyParameters
    evaluation: Evaluation

    @cached_property
    def majority_metrics(self) -> Metrics:
        """The metrics of always predicting the largest class."""
        design = self.evaluation.design
        scores = np.eye(design.n_classes)[
            np.bincount(design.targets[design.training_rows]).argmax()
        ]
        return self.evaluation.estimate_metrics(np.tile(scores, (1, len(design.test_rows), 1)))

    @cached_property
    def margins(self) -> np.ndarray:
        """Half the lead of the positive class (of several, the true class) over the next."""
        design, scores = self.evaluation.design, self.evaluation.result.scores.mean(axis=0)
        codes = design.test_targets
        if design.n_classes == 2:
            codes = np.full(len(scores), self.evaluation.positive)
        is_class = np.eye(design.n_classes, dtype=bool)[codes]
        return (scores[is_class] - np.where(is_class, -np.inf, scores).max(axis=1)) / 2

    @cached_property
    def protocols(self) -> list[Metrics]:
        """A linear SVM's metrics: nested, non-nested, and non-nested on permuted labels."""
        evaluation, problem = self.evaluation, self.evaluation.problem
        nested, svm = evaluation, replace(self.parameters.learner, name="svm")
        if evaluation.learner != svm:
            (nested,) = evaluate_learners(problem, (svm,), evaluation.positive)
        scores, permuted_metrics = _run_non_nested(problem)
        return [nested.metrics, evaluation.estimate_metrics(scores), permuted_metrics]

    @cached_property
    def selected_features(self) -> pd.DataFrame:
        """The features among the strongest of any fold, indexed by column of the measure.

        F and the class means are descriptive, from all scans.
        """
        problem, result = self.evaluation.problem, self.evaluation.result
        targets, selected = problem.design.targets, np.flatnonzero(result.share_strongest)
        values = _select_fitted_features(problem, selected)
        (anova,) = FeatureSpace(values).compute_anovas([(np.arange(len(values)), targets)])
        columns = {
            "share_strongest": result.share_strongest[selected],
            "share_used": result.share_used[selected],
            "f": anova.f,
            "highest_in": pd.DataFrame(values).groupby(targets).mean().idxmax().to_numpy(),
        }
        table = pd.DataFrame(columns, problem.columns[selected])
        return table.sort_values(["share_strongest", "f"], ascending=False)

    @cached_property
    def null_selection_frequencies(self) -> np.ndarray:
        return _compute_null_frequencies(self.evaluation.problem, self.parameters.n_features)


def compute_classification(study: Study, parameters: ClassifyParameters) -> Classification:
    problem = build_problem(study, parameters, parameters.measure)
    positive = find_positive_class(problem.design, parameters.positive)
    evaluation = evaluate_with_controls(
        problem, parameters.learner, positive, parameters.permutations
    )
    return Classification(parameters, evaluation)


@cache_result("Describing the strongest features")
def _select_fitted_features(problem: Problem, columns: np.ndarray) -> np.ndarray:
    return problem.load_features().transform(np.arange(len(problem.design.targets)))[:, columns]


@cache_result("Running the non-nested protocol")
def _run_non_nested(problem: Problem) -> tuple[np.ndarray, Metrics]:
    """Select features with p <= 0.05 over all scans, and only then cross-validate a linear SVM.

    Returns the real labels' scores, and metrics whose draws are those of permuted labels.
    """
    designs = [problem.design, *_permute_design(problem.design, n_repeats=1)]
    rows, sample = np.arange(len(problem.design.targets)), problem.design.sample
    features = problem.load_features()
    space, svm = features.build_space(rows), Classifier(selection="all", seed=problem.design.seed)
    anovas = space.compute_anovas([(rows, design.targets) for design in designs])
    tasks = [(d, anova.select_significant()) for d, anova in zip(designs, anovas, strict=True)]
    score, task_bytes = partial(_score_selection, space, svm), estimate_task_bytes(features, [svm])
    scores = list(map_parallel(score, tasks, "Training on permutations", task_bytes))
    permuted = [
        estimate_metrics(design.targets, design_scores, sample.units, n_draws=0)
        for design, design_scores in zip(designs[1:], scores[1:], strict=True)
    ]
    draws = {name: np.array([metrics[name].value for metrics in permuted]) for name in permuted[0]}
    return scores[0], {name: Estimate(row.mean(), row) for name, row in draws.items()}


def _score_selection(
    space: FeatureSpace, svm: Classifier, task: tuple[Design, np.ndarray]
) -> np.ndarray:
    design, mask = task
    values = space.select_features(mask)
    selected = FoldPreprocessor(values, design.sample, dtype=values.dtype.name)
    return run_folds(design, selected, [svm])[0].scores


@cache_result("Selecting features by permuted labels")
def _compute_null_frequencies(problem: Problem, n_strongest: int) -> np.ndarray:
    """Return the highest selection frequencies under permuted labels, in descending order.

    Training folds overlap, so noise features are selected repeatedly too.
    """
    space = problem.load_features().build_space(np.arange(len(problem.design.targets)))
    curves = []
    for design in _permute_design(problem.design, len(problem.design.assignment)):
        anovas = space.compute_anovas([(f.train, design.targets[f.train]) for f in design.folds])
        frequencies = np.mean([anova.select_strongest(n_strongest) for anova in anovas], axis=0)
        curves.append(np.sort(frequencies)[::-1][: 3 * n_strongest])
    return np.mean(curves, axis=0)


def _permute_design(design: Design, n_repeats: int) -> list[Design]:
    permutations = design.permute_targets(N_COMPARISON_PERMUTATIONS)
    return [design.replace_targets(targets, n_repeats) for targets in permutations]
