"""Do scans group by person or by scanner, and what does harmonisation change?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.reliability.compute import compute_reliability
from fcdash.analyses.reliability.parameters import ReliabilityParameters
from fcdash.analyses.reliability.report import report_reliability
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(
    ReliabilityParameters, tables=("comparison", "icc", "feature_icc", "scanner_effects", "scans")
)
def reliability(study: Study, parameters: ReliabilityParameters) -> Result:
    """Test for scanner effects and score repeated scans, before and after harmonisation.

    Returns
    -------
    Result
        Summary: the scanner test (`scanner_f`, `scanner_p`), `n_features_differing` by scanner,
        `pooling_p` of both, `identification`, `discriminability` and median ICCs, which follow
        `harmonise`. `before` and `after` hold both sets; with `harmonise="none"`, `after` is that
        of "regress". Tables: `comparison`, `icc` (a row per person and scanner), `feature_icc`,
        `scanner_effects` (a test per feature) and `scans`.
    """
    return report_reliability(study, compute_reliability(study, parameters))
