"""Which edges depend on a group, a score or an interaction?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.contrast.compute import compute_contrast
from fcdash.analyses.contrast.parameters import ContrastParameters
from fcdash.analyses.contrast.report import report_contrast
from fcdash.analyses.result import Result
from fcdash.study.model import Study

TABLES = "edges", "strongest", "components", "pairwise", "group_pairs"


@define_analysis(ContrastParameters, tables=TABLES)
def contrast(study: Study, parameters: ContrastParameters) -> Result:
    """Test groups, a score or an interaction on every edge, corrected by FDR, max-t or the NBS.

    Returns
    -------
    Result
        Summary: `n_significant`, `n_tested`, `n_scans`, `n_people`, `model`, `covariates`,
        `df_label`, `df_error`, `smallest_q`; with permutations, `smallest_p_fwer`. Tables: `edges`
        (each feature's `t`, `f`, `p`, `q`, `p_fwer`, `difference` or `slope`, and effect size, with
        intervals) and `strongest`; with the NBS, `components`; with three to eight groups,
        `pairwise` and `group_pairs`. `t` is the first group minus the second, or the slope.
    """
    return report_contrast(compute_contrast(study, parameters))
