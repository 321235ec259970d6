"""A regression model's evaluation."""

from fcdash.analyses.predict_outcome.parameters import OutcomeParameters
from fcdash.analyses.prediction.evaluation import Evaluation, evaluate_with_controls
from fcdash.analyses.prediction.problem import build_problem
from fcdash.methods.prediction.regression import Regressor
from fcdash.study.model import Study


def compute_outcome_prediction(study: Study, parameters: OutcomeParameters) -> Evaluation:
    problem = build_problem(study, parameters, parameters.measure, is_regression=True)
    return evaluate_with_controls(problem, Regressor(parameters.model), 0, parameters.permutations)
