"""What does a saved model predict for these scans?"""

from fcdash.analyses.apply_model.compute import compute_application
from fcdash.analyses.apply_model.parameters import ApplyParameters
from fcdash.analyses.apply_model.report import report_application
from fcdash.analyses.base import define_analysis
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(ApplyParameters, tables=("predictions", "metrics", "sites"))
def apply_model(study: Study, parameters: ApplyParameters) -> Result:
    """Apply a saved classifier, regression or clustering to a study of the same atlas.

    Returns
    -------
    Result
        The summary has ``kind``, ``n_far`` (scans far from the training data) and, where the
        labels are known, the model's metrics with their ``intervals``. The tables are
        ``predictions``, ``metrics`` and ``sites``.
    """
    return report_application(compute_application(study, parameters))
