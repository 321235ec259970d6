"""Does connectivity predict a continuous score in participants whom the model has not seen?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.predict_outcome.compute import compute_outcome_prediction
from fcdash.analyses.predict_outcome.parameters import (
    OutcomeParameters,
    RegressorComparisonParameters,
)
from fcdash.analyses.predict_outcome.report import report_outcome_prediction
from fcdash.analyses.prediction.comparison import compute_comparison
from fcdash.analyses.prediction.comparison_report import report_comparison
from fcdash.analyses.prediction.views import TABLE_NAMES
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(OutcomeParameters, tables=TABLE_NAMES)
def predict_outcome(study: Study, parameters: OutcomeParameters) -> Result:
    """Predict a continuous label beyond its covariates, by cross-validation or a hold-out.

    Returns
    -------
    Result
        The summary has ``r``, ``r2``, ``mae`` and their ``intervals``, all after covariate
        removal, with ``unadjusted_r``, ``baseline_r2`` (the covariates alone) and
        ``permutation_p``. The tables are ``predictions``, ``fold_predictions``, ``metrics``,
        ``folds``, ``sites``, ``patterns``, ``network_patterns`` and ``learning_curve``.
        `Result.save_model` writes the model for `apply_model`.
    """
    return report_outcome_prediction(compute_outcome_prediction(study, parameters), parameters)


@define_analysis(RegressorComparisonParameters, tables=("comparison",))
def compare_regressors(study: Study, parameters: RegressorComparisonParameters) -> Result:
    """Score each regression model on each measure, on the same scans and folds.

    Returns
    -------
    Result
        The summary has ``r`` by measure and model, and ``r_site_left_out`` by measure. The table
        is ``comparison``.
    """
    comparison = compute_comparison(study, parameters, parameters.against, parameters.learners)
    return report_comparison(study, comparison, parameters.folds)
