"""Can a classifier tell the groups apart in participants whom it was not trained on?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.classify.compute import compute_classification
from fcdash.analyses.classify.parameters import ClassifyParameters, ComparisonParameters
from fcdash.analyses.classify.report import report_classification
from fcdash.analyses.prediction.comparison import compute_comparison
from fcdash.analyses.prediction.comparison_report import report_comparison
from fcdash.analyses.prediction.views import TABLE_NAMES
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(ClassifyParameters, tables=(*TABLE_NAMES, "roc", "edges", "protocols"))
def classify(study: Study, parameters: ClassifyParameters) -> Result:
    """Cross-validate a classifier by person, fitting everything on training folds alone.

    Returns
    -------
    Result
        The summary has ``auc``, ``accuracy``, ``balanced_accuracy``, ``sensitivity``,
        ``specificity``, ``precision``, ``fpr`` and their ``intervals``, with
        ``majority_accuracy``, ``demographics_auc``, ``adjusted_auc`` and ``permutation_p``. The
        tables are ``predictions``, ``fold_predictions``, ``metrics``, ``roc``, ``folds``,
        ``sites``, ``patterns``, ``network_patterns``, ``learning_curve``, ``edges`` and
        ``protocols``. `Result.save_model` writes the model for `apply_model`.
    """
    return report_classification(study, compute_classification(study, parameters))


@define_analysis(ComparisonParameters, tables=("accuracy", "comparison"))
def compare_classifiers(study: Study, parameters: ComparisonParameters) -> Result:
    """Score each classifier on each measure. Differences are from `measure`, person by person.

    Returns
    -------
    Result
        The summary has ``auc`` by measure and classifier, and ``auc_site_left_out`` by measure.
        The tables are ``accuracy`` and ``comparison``.
    """
    comparison = compute_comparison(
        study, parameters, parameters.against, parameters.learners, parameters.positive
    )
    return report_comparison(study, comparison, parameters.folds)
