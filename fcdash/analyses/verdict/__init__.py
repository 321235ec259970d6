"""A clustering algorithm always returns something. Should this result be believed?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.parameters import ClusteringParameters
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.result import Result
from fcdash.analyses.verdict.compute import compute_verdict
from fcdash.analyses.verdict.report import report_verdict
from fcdash.study.model import Study


@define_analysis(ClusteringParameters, tables=("clusters", "stability", "confounds"))
def verdict(study: Study, parameters: ClusteringParameters) -> Result:
    """Test a clustering for structure, stability and confounds, and its purity against chance.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_people`, `n_clusters`, `n_outliers`, `n_stable`, `structure_p` (with
        `statistic`, `statistic_name`, `null_statistic` and `is_continuum`), `purity`,
        `chance_purity`, `label_p` and `strongest_confound`. Tables: `clusters` (by scan),
        `stability` (by cluster) and `confounds` (by column). Figures: `structure`, `confounds` and
        `chance`.
    """
    return note_unused_keywords(report_verdict(compute_verdict(study, parameters)), parameters)
