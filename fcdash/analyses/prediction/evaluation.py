"""One learner's test scores, beside the checks that could explain them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fcdash.analyses.prediction.confounds import find_counterpart, list_baseline_variables
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.parameters import FoldParameters
from fcdash.analyses.prediction.patterns import Patterns, compute_patterns
from fcdash.analyses.prediction.problem import Problem
from fcdash.analyses.prediction.training import PREDICTED, TRUE, Learner
from fcdash.analyses.prediction.validation import (
    CrossValidationResult,
    PermutationTest,
    cross_validate,
    cross_validate_with_controls,
    run_holdout_test,
    run_permutation_test,
)
from fcdash.errors import InputError, make_choice_error
from fcdash.features.variables import Variable
from fcdash.methods.prediction.metrics import (
    INTERVAL_INFLATION,
    Estimate,
    Metrics,
    estimate_metrics,
    estimate_regression_metrics,
)
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.runtime.stages import cache_result

CONTROL_NAMES = frozenset(
    ["control", "controls", "ctrl", "con", "healthy", "hc", "nc", "cn", "td", "tc", "no", "0"]
)
TRAINING_FRACTIONS = 0.2, 0.4, 0.6, 0.8
N_CURVE_REPEATS = 2
MIN_CORRELATION_UNITS = 5


@dataclass(frozen=True)
class SiteScore:
    """One site as scored by a model trained on the others."""

    site: str
    n_scans: int
    metrics: Metrics
    limitation: str = ""  # why `metrics` has the accuracy or the error alone


@dataclass(frozen=True)
class Evaluation:
    """Every property that needs another cross-validation is computed on first use."""

    problem: Problem
    learner: Learner
    result: CrossValidationResult
    positive: int = 0  # the class that sensitivity refers to
    n_permutations: int = 0
    controls: dict[str, CrossValidationResult] = field(default_factory=dict)

    @property
    def design(self) -> Design:
        return self.problem.design

    @cached_property
    def metrics(self) -> Metrics:
        return self.estimate_metrics(self.result.scores)

    @property
    def score(self) -> Estimate:
        """The AUC, or a regression's r."""
        return self.metrics[self.design.metric]

    @property
    def is_above_chance(self) -> bool:
        """The answer of the permutation test if there is one, and otherwise of the interval."""
        if test := self.permutation_test:
            return test.p <= ALPHA and self.score.value > self.design.chance
        return self.score.interval[0] > self.design.chance

    @property
    def is_finding(self) -> bool:
        """Whether the score is above chance, and no confound or circular label explains it."""
        if self.problem.is_circular or self.design.is_determined_by_site:
            return False
        return (self.adjusted is None or self.adjusted.is_above_chance) and self.is_above_chance

    @cached_property
    def baseline_variables(self) -> list[Variable]:
        return list_baseline_variables(self.design)

    @property
    def baseline_scores(self) -> np.ndarray:
        return self.controls["baseline"].scores

    @cached_property
    def baseline_metrics(self) -> Metrics | None:
        return self.estimate_metrics(self.baseline_scores) if "baseline" in self.controls else None

    @property
    def adjusted(self) -> Evaluation | None:
        """An unadjusted classifier again, without the confounds that predict the label."""
        return None if self.design.sample.covariates else self._counterpart

    @property
    def unadjusted(self) -> Evaluation | None:
        """The evaluation without covariate removal, if this one has it."""
        return self._counterpart if self.design.sample.covariates else None

    @cached_property
    def _counterpart(self) -> Evaluation | None:
        if (design := find_counterpart(self.design)) is None:
            return None
        if (result := self.controls.get("counterpart")) is None:
            return self._evaluate(design)
        return Evaluation(replace(self.problem, design=design), self.learner, result, self.positive)

    @cached_property
    def permutation_test(self) -> PermutationTest | None:
        if not self.n_permutations or self.problem.is_circular:
            return None
        if self.design.split == "holdout":
            return run_holdout_test(self.design, self.result.scores[0], self.n_permutations)
        return run_permutation_test(self.problem, self.learner, self.n_permutations)

    @cached_property
    def site_obstacle(self) -> str:
        """Why leave-one-site-out is impossible; empty if it is possible."""
        try:
            self.design.split_by_site()
        except InputError as error:
            return str(error)
        return ""

    @cached_property
    def across_sites(self) -> Evaluation:
        """The evaluation under leave-one-site-out."""
        return self if self.design.split == "site" else self._evaluate(self.design.split_by_site())

    @cached_property
    def within_sites(self) -> Evaluation:
        """The evaluation on new participants of the training sites."""
        if self.design.split != "site":
            return self
        defaults = FoldParameters()
        assert isinstance(defaults.folds, int)
        return self._evaluate(self.design.split_training_scans(defaults.folds, defaults.repeats))

    @cached_property
    def site_scores(self) -> list[SiteScore]:
        design, all_scores = self.across_sites.design, self.across_sites.result.scores
        assert design.sample.site is not None
        names, site_scores = [*design.sample.site.names, "Unknown site"], []
        for fold in design.folds:
            targets, units = design.targets[fold.test], design.sample.units[fold.test]
            scores, limitation = all_scores[:, fold.test], _find_limitation(design, fold.test)
            if not limitation:
                metrics = _estimate_metrics(targets, scores, units, self.positive, design.seed)
            elif design.is_regression:
                error = abs(scores[..., PREDICTED] - scores[..., TRUE]).mean()
                metrics = {"mae": Estimate(error, np.array([np.nan]))}
            else:
                accuracy = (scores.argmax(axis=2) == targets).mean()
                metrics = {"accuracy": Estimate(accuracy, np.array([np.nan]))}
            site_scores.append(SiteScore(names[fold.number], len(targets), metrics, limitation))
        return site_scores

    @cached_property
    def learning_curve(self) -> list[Evaluation]:
        """The evaluations with growing shares of each training set, ending with this one."""
        design = replace(self.design, assignment=self.design.assignment[:N_CURVE_REPEATS])
        designs = [replace(design, training_fraction=share) for share in TRAINING_FRACTIONS]
        return [*map(self._evaluate, designs), self]

    @cached_property
    def patterns(self) -> Patterns:
        """The activation patterns of the outcome, or of the positive class."""
        return compute_patterns(self.problem, self.learner)[self.positive]

    def estimate_metrics(self, scores: np.ndarray) -> Metrics:
        """Return the metrics of any scores of this design; they are paired with `metrics`."""
        design = self.design
        inflation = 1 if design.split == "holdout" else INTERVAL_INFLATION
        targets, units = design.test_targets, design.test_sample.units
        return _estimate_metrics(targets, scores, units, self.positive, design.seed, inflation)

    def _evaluate(self, design: Design) -> Evaluation:
        problem = replace(self.problem, design=design)
        return evaluate_learners(problem, (self.learner,), self.positive)[0]


def evaluate_with_controls(
    problem: Problem, learner: Learner, positive: int, n_permutations: int
) -> Evaluation:
    """Return the evaluation with its baseline and counterpart; on a page, first of one repeat."""
    controls = dict(cross_validate_with_controls(problem, learner))
    return Evaluation(problem, learner, controls.pop("main"), positive, n_permutations, controls)


def evaluate_learners(
    problem: Problem, learners: tuple[Learner, ...], positive: int
) -> list[Evaluation]:
    return [
        Evaluation(problem, learner, result, positive)
        for learner, result in zip(learners, cross_validate(problem, learners), strict=True)
    ]


def find_positive_class(design: Design, name: str | None) -> int:
    """Return the index of the class `name`; by default, of the first that is not the controls."""
    names = [class_name.casefold() for class_name in design.class_names]
    if name is None:
        return next((code for code, key in enumerate(names) if key not in CONTROL_NAMES), 0)
    if name.casefold() not in names:
        raise make_choice_error("positive", name, design.class_names)
    return names.index(name.casefold())


def _find_limitation(design: Design, rows: np.ndarray) -> str:
    """Return why the scans at `rows` have no AUC or r; empty if they have."""
    n_values = len(np.unique(design.targets[rows]))
    if not design.is_regression:
        if n_values == design.n_classes:
            return ""
        return "one class" if n_values == 1 else "lacks a class"
    if len(np.unique(design.sample.units[rows])) < MIN_CORRELATION_UNITS:
        return f"under {MIN_CORRELATION_UNITS} participants"
    return "one value" if n_values == 1 else ""


@cache_result()
def _estimate_metrics(
    targets: np.ndarray,
    scores: np.ndarray,
    units: np.ndarray,
    positive: int,
    seed: int,
    inflation: float = INTERVAL_INFLATION,
) -> Metrics:
    if targets.dtype.kind != "f":
        return estimate_metrics(targets, scores, units, positive, seed, inflation=inflation)
    true, predicted = scores[..., TRUE], scores[..., PREDICTED]
    return estimate_regression_metrics(true, predicted, units, seed, inflation=inflation)
