"""Does a subset of states tell the groups apart better than all states or static connectivity?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.classify_states.compute import (
    compute_state_classification,
    compute_static_scores,
    prepare_scans,
)
from fcdash.analyses.classify_states.parameters import SubsetParameters
from fcdash.analyses.classify_states.report import (
    report_state_classification,
    report_static_preview,
)
from fcdash.analyses.result import Result
from fcdash.runtime.stages import call_with_preview
from fcdash.study.model import Study


@define_analysis(
    SubsetParameters, tables=("scores", "orders", "balanced_accuracy", "chosen", "centroids")
)
def classify_states(study: Study, parameters: SubsetParameters) -> Result:
    """Classify scans by static connectivity, by all states and by the best subset of states.

    Returns
    -------
    Result
        The summary has ``balanced_accuracy_static``, ``balanced_accuracy_all_states`` and
        ``balanced_accuracy_subset``, the same for ``accuracy``, and ``as_published``. The tables
        are ``scores``, ``orders``, ``balanced_accuracy``, ``chosen`` and ``centroids``.
    """
    scans, design = prepare_scans(study, parameters)
    return call_with_preview(
        lambda: report_state_classification(
            study, compute_state_classification(study, scans, design, parameters)
        ),
        lambda: report_static_preview(
            design, compute_static_scores(study, design, parameters.orders)
        ),
    )
