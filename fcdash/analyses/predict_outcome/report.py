"""The report of `predict_outcome`."""

from functools import partial

import pandas as pd

from fcdash.analyses.predict_outcome.parameters import OutcomeParameters
from fcdash.analyses.prediction import text, views
from fcdash.analyses.prediction.evaluation import Evaluation
from fcdash.analyses.prediction.report import report_evaluation
from fcdash.analyses.prediction.training import PREDICTED, TRUE
from fcdash.analyses.presentation import colour_by_label
from fcdash.analyses.result import Highlight, Result
from fcdash.figures.prediction import plot_predicted_against_true
from fcdash.figures.theme import Figure


def report_outcome_prediction(evaluation: Evaluation, parameters: OutcomeParameters) -> Result:
    design, metrics, baseline = evaluation.design, evaluation.metrics, evaluation.baseline_metrics
    claim = f"predicts {design.label.column}"
    result = report_evaluation(evaluation, claim, parameters.folds, parameters.checks)
    result.summary["baseline_r2"] = baseline["r2"].value if baseline else None
    result.highlights[1:1] = [
        Highlight(title, f"{metrics[name].value:{spec}}", text.format_interval(metrics[name], spec))
        for name, title, spec in (("r2", "R²", ".2f"), ("mae", "Mean absolute error", ".3g"))
    ]
    if baseline:
        r2 = f"{baseline['r2'].value:.2f}"
        result.highlights.append(Highlight("Covariates alone", r2, "R² of the unadjusted score"))
    if design.sample.covariates:
        result.notes.append(
            f"True and predicted values are {design.label.column} at the training scans' mean "
            f"{text.format_variables(design.sample.covariates)}."
        )
    result.figure_factories = {
        "predictions": partial(_plot_predictions, evaluation),
        **result.figure_factories,
    }
    result.table_factories = {
        "predictions": partial(_build_prediction_table, evaluation),
        "metrics": partial(views.build_metric_table, evaluation, {"Covariates alone": baseline}),
        **result.table_factories,
    }
    return result


def _build_prediction_table(evaluation: Evaluation) -> pd.DataFrame:
    design, scores = evaluation.design, evaluation.result.scores.mean(axis=0)
    columns = {"true": scores[:, TRUE], "predicted": scores[:, PREDICTED]}
    if design.sample.covariates:
        columns["true_unadjusted"] = design.test_targets
    return views.build_prediction_table(design, columns)


def _plot_predictions(evaluation: Evaluation) -> Figure:
    design, scores = evaluation.design, evaluation.result.scores.mean(axis=0)
    sample, title = design.test_sample, design.label.column
    if sample.covariates:
        title += ", adjusted"
    sites = colour_by_label(sample.site, sample.scans)
    true, predicted = scores[:, TRUE], scores[:, PREDICTED]
    return plot_predicted_against_true(true, predicted, sample.scans, sites, title)
