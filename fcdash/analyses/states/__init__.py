"""Which patterns of connectivity recur, and do groups occupy them differently?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.result import Result
from fcdash.analyses.states.compute import compute_states
from fcdash.analyses.states.parameters import StateParameters
from fcdash.analyses.states.report import report_states
from fcdash.study.model import Study

TABLES = "metrics", "centroids", "sequences", "surrogate_metrics", "elbow", "tests"


@define_analysis(StateParameters, tables=TABLES)
def states(study: Study, parameters: StateParameters) -> Result:
    """Find recurring states of windowed connectivity, and compare how groups move among them.

    Returns
    -------
    Result
        Summary: `k`, `elbow`, `shares`, and `explained` and `transition_rate` beside their
        surrogate values; with a label, `n_tested`, `n_significant`, `n_beyond_surrogates`,
        `n_scans_tested` and `adjusted_for`.
        Tables: `metrics`, `surrogate_metrics` and `sequences` (a row per scan), `centroids`
        (Pearson r), `elbow`, and with a label `tests` (a row per metric).
    """
    return report_states(study, compute_states(study, parameters))
