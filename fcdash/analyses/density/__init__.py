"""Do the scans fall into dense clusters, and do those follow a label?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.density.comparison import report_density_comparison
from fcdash.analyses.density.compute import (
    COMPARED_KEYWORDS,
    compute_density,
    compute_density_comparison,
)
from fcdash.analyses.density.parameters import DensityComparisonParameters, DensityParameters
from fcdash.analyses.density.report import report_density
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(DensityParameters, tables=("clusters", "groups"))
def density(study: Study, parameters: DensityParameters) -> Result:
    """Cluster scans with OPTICS or DBSCAN, and score the clusters against a label.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_clusters`, `n_outliers`, `min_samples`, `epsilon`,
        `separation_index`, `purity`, `chance_purity`, `ari` and `label_p`; with
        ``features="label"`` also `label_free_purity`. Tables: `clusters` (by scan; -1 is an
        outlier) and `groups`. Figures: `reachability`, `map`, `epsilon` and `k_distance`.
    """
    result = report_density(compute_density(study, parameters), parameters.colour)
    return note_unused_keywords(result, parameters)


@define_analysis(DensityComparisonParameters, tables=("comparison",))
def compare_density(study: Study, parameters: DensityComparisonParameters) -> Result:
    """Run both methods on two measures. Each chooses its own epsilon.

    Returns
    -------
    Result
        Summary: `n_scans`, and the summary of `density` under names such as "DBSCAN, Pearson".
        Table: `comparison`. Figures: `epsilon_1` and `reachability_1`, and `_2` for the second
        measure.
    """
    computed = compute_density_comparison(study, parameters)
    result = report_density_comparison(computed, parameters.colour)
    return note_unused_keywords(result, parameters, COMPARED_KEYWORDS)
