"""Which scans are most similar, and which labels do the branches of their dendrogram follow?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.hierarchy.compute import compute_hierarchy
from fcdash.analyses.hierarchy.parameters import HierarchyParameters
from fcdash.analyses.hierarchy.report import report_hierarchy
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(HierarchyParameters, tables=("clusters", "ari"))
def hierarchy(study: Study, parameters: HierarchyParameters) -> Result:
    """Cluster scans hierarchically, and score every cut against labels and their permutations.

    Returns
    -------
    Result
        Summary: `n_scans`, `k`, `label`, and at that cut the label's `ari`, the 99th percentile of
        its permutation null (`null_99`) and `p`; `adjusted_ari` and `adjusted_p` where a confound
        could produce or hide the agreement; `eta_squared` for a continuous label. Tables:
        `clusters` (a row per scan) and `ari` (a row per label and k).
    """
    return report_hierarchy(study, compute_hierarchy(study, parameters))
