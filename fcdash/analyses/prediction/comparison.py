"""Several measures and learners on the same scans and folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import pandas as pd

from fcdash.analyses.prediction.evaluation import Evaluation, evaluate_learners, find_positive_class
from fcdash.analyses.prediction.parameters import SplitParameters
from fcdash.analyses.prediction.problem import Problem, build_problem, resolve_covariates
from fcdash.analyses.prediction.splitting import build_design
from fcdash.analyses.prediction.training import Learner
from fcdash.errors import InputError
from fcdash.features.measures import DEFAULT_MEASURES, resolve_measure_name
from fcdash.features.parameters import FeatureParameters
from fcdash.formatting import format_list
from fcdash.methods.prediction.regression import Regressor
from fcdash.study.model import Study


@dataclass(frozen=True)
class Comparison:
    evaluations: dict[str, list[Evaluation]]  # per measure, one for each learner

    @property
    def primary(self) -> dict[str, Evaluation]:
        """Each measure's evaluation of the first learner."""
        return {measure: evaluations[0] for measure, evaluations in self.evaluations.items()}


def get_default_measures(study: Study) -> list[str]:
    return list(DEFAULT_MEASURES if study.series else study.tables)


def compute_comparison(
    study: Study,
    parameters: FeatureParameters,
    against: Sequence[str] | None,
    learners: tuple[Learner, ...],
    positive: str | None = None,
) -> Comparison:
    names = parameters.measure, *(get_default_measures(study) if against is None else against)
    measures = list(dict.fromkeys(resolve_measure_name(study, name) for name in names))
    is_regression = isinstance(learners[0], Regressor)
    problems = _build_shared_problems(study, parameters, measures, is_regression)
    code = 0 if is_regression else find_positive_class(problems[0].design, positive)
    return Comparison({p.measure: evaluate_learners(p, learners, code) for p in problems})


def _build_shared_problems(
    study: Study, parameters: FeatureParameters, measures: list[str], is_regression: bool
) -> list[Problem]:
    """Return each measure's problem on the scans that all measures have."""
    problems = [build_problem(study, parameters, measure, is_regression) for measure in measures]
    scans = [problem.design.sample.scans for problem in problems]
    shared = reduce(pd.Index.intersection, scans)
    if shared.empty:
        raise InputError(f"No labelled scan has all of {format_list(measures)}. Compare fewer.")
    if all(len(measure_scans) == len(shared) for measure_scans in scans):
        return problems
    covariates = resolve_covariates(parameters.covariates, is_regression)
    split = parameters.select_fields(SplitParameters)

    def restrict_problem(problem: Problem) -> Problem:
        sample = problem.design.sample  # its mean connectivity is that of this measure
        sample = sample.exclude(~sample.scans.isin(shared), "that another measure lacks")
        design = build_design(study, sample, split, covariates, is_regression)
        return replace(problem, design=design)

    return list(map(restrict_problem, problems))
