"""Each scan's edges, and the matrix of a scan, a group or a difference between groups."""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.connectivity.compute import (
    compute_connectivity_result,
    compute_measure_comparison,
)
from fcdash.analyses.connectivity.parameters import (
    ConnectivityParameters,
    MeasureComparisonParameters,
)
from fcdash.analyses.connectivity.report import report_connectivity, report_measure_comparison
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(ConnectivityParameters, tables=("features", "shown"))
def connectivity(study: Study, parameters: ConnectivityParameters) -> Result:
    """Measure every scan's connectivity, and show a scan, a group mean or a group difference.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_regions`, `n_features`; with adaptive windows, `median_window` and
        `share_at_max_window`. Tables: `features` (scans x edges, before Fisher z) and `shown`
        (the matrix's edges, strongest first).
    """
    return report_connectivity(compute_connectivity_result(study, parameters))


@define_analysis(MeasureComparisonParameters, tables=("likeness",))
def compare_measures(study: Study, parameters: MeasureComparisonParameters) -> Result:
    """Show several measures' matrices side by side, with the correlations between them.

    Returns
    -------
    Result
        Summary: `n_scans`, `likeness`. Table: `likeness` (measures x measures, the correlation
        over edges).
    """
    return report_measure_comparison(compute_measure_comparison(study, parameters))
