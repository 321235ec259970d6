"""Which scans are short, censored, moving or unlike the rest?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.quality.compute import compute_quality
from fcdash.analyses.quality.parameters import QualityParameters
from fcdash.analyses.quality.report import report_quality
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(QualityParameters, tables=("quality", "by_group"))
def quality(study: Study, parameters: QualityParameters) -> Result:
    """List each scan's length, censoring, motion, missing regions, duplicates and similarity.

    Returns
    -------
    Result
        Summary: `n_scans`, `median_similarity`, `unusual` (scan names), `n_duplicates`. Tables:
        `quality` (one row per scan) and `by_group`.
    """
    return report_quality(study, compute_quality(study, parameters))
