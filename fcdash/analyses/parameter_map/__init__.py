"""How much does the number of clusters depend on `min_samples` and `epsilon`?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.parameter_map.compute import compute_parameter_map
from fcdash.analyses.parameter_map.parameters import ParameterMapParameters
from fcdash.analyses.parameter_map.report import report_parameter_map
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(ParameterMapParameters, tables=("counts",))
def parameter_map(study: Study, parameters: ParameterMapParameters) -> Result:
    """Count the clusters at every min_samples and a grid of epsilons.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_clusters` at the given settings, and the `share` of the grid with
        that many. Table: `counts`. Figure: `parameter_map`.
    """
    result = report_parameter_map(compute_parameter_map(study, parameters))
    return note_unused_keywords(result, parameters)
